// Empties a stage for scatter.cu to combine into, or afterwards stores every cell from it.
#include "reduce/state.cuh"

extern "C" __global__ void __launch_bounds__(MERGE_THREADS)
    KERNEL(Operands operands, Walk<RANK> cells, partials_argument stage, bool is_filled) {
    Count cell = Count(blockIdx.x) * MERGE_THREADS + threadIdx.x;
    if (cell >= stage.cells)
        return;
    State &held = ((State *)stage.states)[cell];
    if (!has_arg && !is_filled) {
        held = empty_state();
        stage.arrivals[cell] = 0;
        return;
    }
    At at = cells.locate(cell);
    State state = held;
    // A standing shows by itself that an update arrived, and other states mostly do.
    u32 arrivals = has_arg && !has_count ? 0 : stage.arrivals[cell];
    arrivals = greater(arrivals, u32(!is_identity(state.lanes[0])));
    settle_cell(operands, at, operands.own_value(at), state, arrivals);
}
