// Finishes the long groups, whose pieces an earlier kernel has reduced.
#include "grouped/join.cuh"

// Few threads have work here, so each keeps more loads in flight than usual.
constexpr int WIDTH = has_arg || sizeof(Total) > 32 ? 4 : sizeof(Total) > 16 ? 8 : 16;

extern "C" __global__ void __launch_bounds__(JOIN_THREADS, blocks_for(512, JOIN_THREADS))
    KERNEL(Operands operands, groups_argument lists, Walk<DESTINATION_RANK> destinations,
           Walk<SLICE_RANK + 1> items, Partials partials) {
    join_pieces<WIDTH>(operands, destinations, items, partials, pieces_of(lists),
                       blockIdx.x * JOIN_THREADS + threadIdx.x, gridDim.x * JOIN_THREADS);
}
