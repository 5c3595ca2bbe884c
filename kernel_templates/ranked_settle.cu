// Settles every cell and its arg from the highest standing that scatter_atomic.cu has left for it.
#include "standing.cuh"
#include "total.cuh"

extern "C" __global__ void __launch_bounds__(MERGE_THREADS)
    KERNEL(Tensors tensors, Walk<RANK> cells, const u64 *standings, u64 cell_count,
           tallies_argument tallies) {
    Count cell = Count(blockIdx.x) * MERGE_THREADS + threadIdx.x;
    if (cell >= cell_count)
        return;
    At at = cells.locate(cell);
    Standing<Element, reduction> best(standings[cell]);
    Accumulator accumulator = begin_cell(tensors, at);
    accumulator.add(Pack{{best.value()}}, Offset(best.ordinal()));
    finish_group(tensors, tallies, at, accumulator, best.bits != 0);
}
