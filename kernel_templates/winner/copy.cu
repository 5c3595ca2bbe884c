// Copies each winner's row to its destination, as a flat loop over the packs of every slot.
#include "winner/assign.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, blocks_for(1536, THREADS))
    KERNEL(Operands operands, Walk<SLICE_RANK + 1> items, Walk<ENTRY_RANK> entries,
           Walk<DESTINATION_RANK> destinations, u64 item_count, winners_argument table) {
    Share<THREADS> share = {Count(item_count)};
    At at[IN_FLIGHT];
    u32 winners[IN_FLIGHT], keys[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
        at[k] = items.locate(share.item(k));
        winners[k] = load_constant(&table.entries[at[k].key]);
        keys[k] = table.keys ? load_constant(&table.keys[at[k].key]) - 1 : u32(at[k].key);
    }
    assign_winners<ONCE>(
        operands, entries, winners, [&](int k) { return at[k] + destinations.locate(keys[k]); },
        [&](int k) { return share.has(k) && (winners[k] || !table.keys); },
        [&](int k) { return table.arrivals[at[k].key]; });
}
