// A scatter in place in which no two updates meet, so that each thread owns its cells.
#include "total.cuh"
#include "updates.cuh"

extern "C" __global__ void
__launch_bounds__(THREADS, blocks_for(sizeof(Pack) + sizeof(InputPack) < 20 ? 1536 : 1024, THREADS))
    KERNEL(Tensors tensors, Index index, Walk<RANK> items, Walk<PLACE_RANK> places,
           u64 item_count) {
    Updates updates(tensors, index, items, places, Share<THREADS>{Count(item_count)});
    bool reads_cells = counts_self(tensors);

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
