// Settles every cell from the table that a staged scatter_atomic.cu has filled.
#include "total.cuh"

extern "C" __global__ void __launch_bounds__(MERGE_THREADS)
    KERNEL(Tensors tensors, Walk<RANK> cells, partials_argument stage) {
    Count cell = Count(blockIdx.x) * MERGE_THREADS + threadIdx.x;
    if (cell >= stage.cells)
        return;
    At at = cells.locate(cell);
    settle_cell(tensors, at, own_value(tensors, at), ((const Total *)stage.totals)[cell],
                stage.arrivals[cell]);
}
