// Copies each winner's row to its destination, as a flat loop over the packs of every slot.
#include "pack.cuh"
#include "walk.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, blocks_for(1536, THREADS))
    KERNEL(Tensors tensors, Walk<SLICE_RANK + 1> items, Walk<ENTRY_RANK> entries,
           Walk<DESTINATION_RANK> destinations, u64 item_count, winners_argument winners) {
    Share<THREADS> share = {Count(item_count)};
    At at[IN_FLIGHT];
    u32 winner[IN_FLIGHT];
    u32 keys[IN_FLIGHT];
    Pack packs[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
        at[k] = items.locate(share.item(k));
        winner[k] = load_constant(&winners.entries[at[k].key]);
        keys[k] = winners.keys ? load_constant(&winners.keys[at[k].key]) - 1 : u32(at[k].key);
    }
    auto is_written = [&](int k) { return winner[k] || tensors.leftover != LEFTOVER_KEEP; };
    auto cell = [&](int k) { return at[k] + destinations.locate(keys[k]); };
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
        if (winner[k])
            packs[k] =
                tensors.look_up_update(at[k].updates + entries.locate(winner[k] - 1).updates);
        else if (is_written(k))
            packs[k] = tensors.leftover_pack(cell(k).data);
    }
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        if (is_written(k) && share.has(k))
            tensors.write(cell(k).out, packs[k]);
}
