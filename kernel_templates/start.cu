// Copies `data` to `out`, or fills it, ahead of a scatter that works in place.
#include "pack.cuh"
#include "walk.cuh"

extern "C" __global__ void __launch_bounds__(1024)
    KERNEL(Tensors tensors, Walk<RANK> cells, u64 cell_count) {
    At at[IN_FLIGHT];
    Pack packs[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
        at[k] = cells.locate(lesser(flat_item(k), Count(cell_count - 1)));
        packs[k] = tensors.leftover_pack(at[k].data);
    }
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        if (flat_item(k) < Count(cell_count))
            tensors.write_cached(at[k].out, packs[k]);
}
