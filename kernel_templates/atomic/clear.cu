// Empties a stage, for scatter.cu to combine into.
#include "reduce/state.cuh"

extern "C" __global__ void __launch_bounds__(MERGE_THREADS) KERNEL(partials_argument stage) {
    u64 cell = u64(blockIdx.x) * MERGE_THREADS + threadIdx.x;
    if (cell < stage.cells) {
        ((State *)stage.states)[cell] = empty_state();
        stage.arrivals[cell] = 0;
    }
}
