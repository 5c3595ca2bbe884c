// A scatter in place that is one pass of atomics.
#include "atomic_pass.cuh"

extern "C" __global__ void __launch_bounds__(ATOMIC_THREADS,
                                             blocks_for(ATOMIC_RESIDENT_THREADS, ATOMIC_THREADS))
    KERNEL(Tensors tensors, Index index, Walk<RANK> items, Walk<PLACE_RANK> places,
           atomic_argument atomic) {
    combine_updates<false>(tensors, index, items, places, atomic);
}
