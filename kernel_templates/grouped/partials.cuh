// A group's reduction between kernels.
#pragma once

#include "grouped/groups.cuh"
#include "reduce/store.cuh"

// Only sources can leave a group with fewer arrivals than entries, so only then are they stored.
struct Partials : group_partials_argument {
    Count slot(const Piece &piece, Key start, At at) const {
        return Count(partial_row(piece, start)) * Count(row_packs) + at.pack;
    }

    void store(Count slot, const Accumulator &accumulator) const {
        ((Total *)totals)[slot] = accumulator.total;
        if (has_source)
            contributions[slot] = accumulator.contributions;
#pragma unroll
        for (int i = 0; i < LANES && has_arg; i++)
            winners[u64(slot) * LANES + i] = accumulator.winners[i];
    }

    Accumulator load(Count slot) const {
        Accumulator accumulator = {((const Total *)totals)[slot],
                                   has_source ? Count(contributions[slot]) : 1};
#pragma unroll
        for (int i = 0; i < LANES && has_arg; i++)
            accumulator.winners[i] = Offset(winners[u64(slot) * LANES + i]);
        return accumulator;
    }

    // A piece above the listed levels counts its finished parts, in a byte for each level: 2^35
    // entries need four. If it has several parts it covers the whole next run of positions, so it
    // can borrow the partial row of a group that would begin there.
    u32 *counters(const Piece &piece, At at) const {
        Key next_run = piece.start + RUN;
        Count spare = slot({piece.key, next_run, next_run}, next_run, at);
        return has_source ? (u32 *)(contributions + spare) : (u32 *)((Total *)totals + spare);
    }

    void clear_counters(const Piece &piece, At at) const {
        if (piece.starts_at(LISTED_LEVELS) && piece.part_count(LISTED_LEVELS) > 1)
            *counters(piece, at) = 0;
    }

    // Call after storing a part. Whoever stored the last one can then load all the others.
    bool completes(const Piece &piece, int level, At at) const {
        u32 parts = piece.part_count(level), shift = 8 * (level - LISTED_LEVELS);
        if (parts == 1)
            return true;
        device_fence();
        u32 earlier = atomic_add(counters(piece, at), 1u << shift) >> shift & 0xff;
        device_fence();
        return earlier + 1 == parts;
    }
};
