// Finds the last entry for each destination. Entries and keys fit in 32 bits.
#include "winner/assign.cuh"

// The key's slot. A hash table has twice as many slots as there are entries, so it never fills.
inline u32 slot_of(const winners_argument &winners, u32 key) {
    if (!winners.keys)
        return key;
    u32 mixed = key * 0x9e3779b1u;
    for (u32 slot = multiply_high((mixed ^ mixed >> 15) * 0x85ebca6bu, winners.slots);;) {
        u32 owner = load_recent(&winners.keys[slot]);
        if (owner == 0)
            owner = atomic_compare_swap(&winners.keys[slot], 0u, key + 1);
        if (owner == 0 || owner == key + 1)
            return slot;
        slot = slot + 1 < winners.slots ? slot + 1 : 0;
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, blocks_for(2048, THREADS))
    KERNEL(Operands operands, Index index, Walk<ENTRY_RANK> entries, u32 entry_count,
           winners_argument winners) {
    // From the last entry backwards: most then see that they have lost, and need no atomic.
    Share<THREADS> share = {entry_count};
    auto entry = [&](int k) { return entry_count - 1 - u32(share.item(k)); };
    Count keys[IN_FLIGHT];
    find_keys(
        operands, index, [&](int k) { return entries.locate(entry(k)); }, keys);

    u32 slots[IN_FLIGHT];
    u32 leaders[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
        Count key = keys[k];
        bool has_lost = (from_lane(key, lane_id() - 1) == key && lane_id() > 0) ||
                        (k > 0 && keys[k - 1] == key);
        bool takes_part = key != SKIPPED && (has_count ? share.has(k) : !has_lost);
        slots[k] = takes_part ? slot_of(winners, u32(key)) : ~0u;
        if (has_count && takes_part)
            atomic_add(&winners.arrivals[slots[k]], 1u);
    }
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        leaders[k] = slots[k] == ~0u ? ~0u : load_recent(&winners.entries[slots[k]]);
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        if (leaders[k] <= entry(k))
            atomic_max(&winners.entries[slots[k]], entry(k) + 1);
}
