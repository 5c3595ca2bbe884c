// A scatter in place in which no two updates meet, so that each thread owns its cells.
#include "total.cuh"
#include "updates.cuh"

extern "C" __global__ void __launch_bounds__(1024)
    KERNEL(Tensors tensors, const __grid_constant__ Index index, Walk<RANK> items,
           Walk<PLACE_RANK> places, u64 item_count) {
    Count first = Count(blockIdx.x) * IN_FLIGHT * blockDim.x;
    Updates updates(tensors, index, items, places, first, Count(item_count));
    bool reads_cells = !assigns && !tensors.exclude_self;

    Pack selves[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        if (reads_cells && updates.cells[k] != NOWHERE)
            selves[k] = tensors.read_out(updates.cells[k]);
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
        if (updates.cells[k] == NOWHERE)
            continue;
        Accumulator accumulator;
        if (reads_cells)
            accumulator.add(selves[k]);
        accumulator.add(updates.packs[k]);
        tensors.write_cached(updates.cells[k], finished(tensors, accumulator.total, 1));
    }
}
