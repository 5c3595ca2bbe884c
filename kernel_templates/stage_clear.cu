// Empties the table of totals and arrivals that a staged scatter_atomic.cu adds to.
#include "arithmetic.cuh"

extern "C" __global__ void __launch_bounds__(MERGE_THREADS) KERNEL(partials_argument stage) {
    u64 cell = u64(blockIdx.x) * MERGE_THREADS + threadIdx.x;
    if (cell < stage.cells) {
        ((Wide *)stage.totals)[cell] = identity();
        stage.arrivals[cell] = 0;
    }
}
