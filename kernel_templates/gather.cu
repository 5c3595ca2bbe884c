// Any gather, as one flat loop over the packs of `out` in memory order.
#include "index.cuh"
#include "pack.cuh"

extern "C" __global__ void __launch_bounds__(1024)
    KERNEL(Tensors tensors, const __grid_constant__ Index index, Walk<RANK> items,
           Walk<PLACE_RANK> places, u64 item_count) {
    At at[IN_FLIGHT];
    Entry entries[IN_FLIGHT];
    Count place[IN_FLIGHT];
    Pack packs[IN_FLIGHT];

    // Threads past the end repeat the last item, which keeps the loads free of branches.
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
        at[k] = items.locate(lesser(flat_item(k), Count(item_count - 1)));
        entries[k] = index.load(at[k]);
    }
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        place[k] = index.resolve(entries[k], at[k]);
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        packs[k] = place[k] == SKIPPED ? tensors.fill_pack()
                                       : tensors.look_up(at[k].data + places.locate(place[k]).data);
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        if (flat_item(k) < Count(item_count))
            tensors.write(at[k].out, packs[k]);
}
