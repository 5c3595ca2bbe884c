// An assign in place that needs no table, as entries compete in the rows that they are about to
// overwrite. A row's first word, its mark, holds the latest entry so far. Entries and keys fit in
// 32 bits.
#include "winner/assign.cuh"

static_assert(sizeof(WORD) >= sizeof(u32) && !has_count);

constexpr u32 BEATEN = u32(SKIPPED); // a skipped entry starts so

struct Contest {
    const Operands &operands;
    const Walk<ENTRY_RANK> &entries;
    const Walk<DESTINATION_RANK> &destinations;
    u32 entry_count;
    u32 *keys; // of each entry, until it is beaten

    u32 *mark(u32 key) const {
        return (u32 *)((Words *)operands.out + destinations.locate(key).out);
    }

    // Leaves any one of its entries in each mark. A warp sends just one, which spares hot rows.
    void enter(const Index &index) const {
        for (u32 first = blockIdx.x * THREADS; first < entry_count; first += gridDim.x * THREADS) {
            u32 entry = first + threadIdx.x;
            Count resolved[1];
            find_keys(
                operands, index,
                [&](int) { return entries.locate(lesser(entry, entry_count - 1)); }, resolved);
            u32 key = entry < entry_count ? u32(resolved[0]) : BEATEN;
            if (warp_match(key) >> lane_id() > 1)
                key = BEATEN;
            if (entry < entry_count)
                keys[entry] = key;
            if (key != BEATEN)
                store_fresh(mark(key), entry);
        }
    }

    // Each challenge beats the earlier of two entries, so only the last is left.
    void challenge() const {
        for (u32 entry = blockIdx.x * THREADS + threadIdx.x; entry < entry_count;
             entry += gridDim.x * THREADS) {
            u32 key = load_fresh(&keys[entry]);
            u32 holder = key == BEATEN ? entry : load_recent(mark(key));
            if (holder < entry)
                holder = atomic_max(mark(key), entry);
            if (holder != entry)
                store_fresh(&keys[lesser(holder, entry)], BEATEN);
        }
    }

    // An item's key numbers an entry.
    void copy_rows(const Walk<SLICE_RANK + 1> &items, Count item_count) const {
        for (Share<THREADS> share = {item_count}; share.first < item_count;
             share.first += gridDim.x * (IN_FLIGHT * THREADS)) {
            At at[IN_FLIGHT];
            u32 key[IN_FLIGHT], winners[IN_FLIGHT];
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++) {
                at[k] = items.locate(share.item(k));
                key[k] = share.has(k) ? keys[at[k].key] : BEATEN;
                winners[k] = key[k] == BEATEN ? 0 : u32(at[k].key) + 1;
            }
            assign_winners<AGAIN, true>(
                operands, entries, winners,
                [&](int k) { return at[k] + destinations.locate(key[k]); },
                [](int) { return true; }, [](int) { return 1u; });
        }
    }
};

extern "C" __global__ void __launch_bounds__(THREADS, blocks_for(MARKED_RESIDENT_THREADS, THREADS))
    KERNEL(phases_argument phases, Operands operands, Index index, Walk<ENTRY_RANK> entries,
           Walk<DESTINATION_RANK> destinations, Walk<SLICE_RANK + 1> items, u32 entry_count,
           u64 item_count, u32 *keys) {
    Contest contest = {operands, entries, destinations, entry_count, keys};
    run_phases(
        phases, [&] { contest.enter(index); }, [&] { contest.challenge(); },
        [&] { contest.copy_rows(items, Count(item_count)); });
}
