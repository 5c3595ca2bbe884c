// A scatter that is one pass of atomics, in place or into a stage.
#include "atomic/pass.cuh"

extern "C" __global__ void __launch_bounds__(ATOMIC_THREADS,
                                             blocks_for(ATOMIC_RESIDENT_THREADS, ATOMIC_THREADS))
    KERNEL(Operands operands, Index index, Walk<RANK> items, Walk<PLACE_RANK> places,
           atomic_argument atomic) {
    combine_updates<false>(operands, index, items, places, atomic);
}
