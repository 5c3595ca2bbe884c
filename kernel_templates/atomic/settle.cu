// Stores every cell from the stage that scatter.cu has filled.
#include "reduce/state.cuh"

extern "C" __global__ void __launch_bounds__(MERGE_THREADS)
    KERNEL(Operands operands, Walk<RANK> cells, partials_argument stage) {
    Count cell = Count(blockIdx.x) * MERGE_THREADS + threadIdx.x;
    if (cell >= stage.cells)
        return;
    At at = cells.locate(cell);
    State state = ((const State *)stage.states)[cell];
    // A standing shows by itself that an update arrived, and other states mostly do.
    u32 arrivals = has_arg && !has_count ? 0 : stage.arrivals[cell];
    arrivals = greater(arrivals, u32(!is_identity(state.lanes[0])));
    settle_cell(operands, at, operands.own_value(at), state, arrivals);
}
