// Copies `data` to `out`, or fills it, ahead of a scatter that works in place.
#include "pack.cuh"
#include "walk.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, blocks_for(2048, THREADS))
    KERNEL(Tensors tensors, Walk<RANK> cells, u64 cell_count) {
    Share<THREADS> share = {Count(cell_count)};
    Pack packs[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        packs[k] = tensors.leftover_pack(cells.locate(share.item(k)).data);
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        if (share.has(k))
            tensors.write_cached(cells.locate(share.item(k)).out, packs[k]);
}
