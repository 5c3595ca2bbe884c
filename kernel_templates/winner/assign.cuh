// The end of an assign, once each cell's last entry is known.
#pragma once

#include "reduce/store.cuh"

// The key of each entry at(k), or SKIPPED if it does not arrive.
template <int N, class AnyIndex, class Locate>
void find_keys(const Operands &operands, const AnyIndex &index, Locate at, Count (&keys)[N]) {
    Count sources[N];
    index.resolve_keys(keys, at);
    drop_unsourced(operands, at, keys, sources);
}

// Stores cell(k), for each k that has(k), from the entry winners[k] - 1. A cell with a winner of 0
// is stored as one that nothing reached, unless `OnlyWinners`.
template <Caching C, bool OnlyWinners = false, class Cell, class Has, class Arrivals>
void assign_winners(const Operands &operands, const Walk<ENTRY_RANK> &entries,
                    const u32 (&winners)[IN_FLIGHT], Cell cell, Has has, Arrivals arrivals) {
    auto at = [&](int k) { return cell(k) + entries.locate(winners[k] - 1); };
    auto is_written = [&](int k) {
        return winners[k] || (!OnlyWinners && operands.leftover != LEFTOVER_KEEP);
    };
    Pack packs[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
        if (winners[k])
            packs[k] = assigned(load_update<AGAIN>(operands, at(k), source_of(operands, at(k))));
        else if (is_written(k))
            packs[k] = operands.leftover_pack(cell(k));
    }
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
        if (has(k) && is_written(k))
            operands.write<C>(cell(k).out, packs[k]);
        if (has(k) && (winners[k] || !OnlyWinners))
            store_tallies(operands, cell(k), has_count ? arrivals(k) : winners[k],
                          [&](int) { return at(k).ordinal; });
    }
}
