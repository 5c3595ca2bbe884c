// A pass without totals. A thread takes one pack in each of `share` lines.
#include "formula/access.cuh"

#include "formula.cuh"

using namespace formula;

extern "C" __global__ void __launch_bounds__(FORMULA_THREADS, blocks_for(RESIDENT, FORMULA_THREADS))
    KERNEL(const __grid_constant__ program_argument call, const __grid_constant__ Words words) {
    u64 item = u64(blockIdx.x) * FORMULA_THREADS + threadIdx.x;
    if (item >= call.items)
        return;
    Point point(call, words, item);
    Formula step = {words, {call}};
    int share = Formula::adds ? call.share : 1;
    Offset lines = count_lines<Length>(words);
    point.at[0] *= share;
#pragma unroll 1
    for (int i = 0; i < share && point.at[0] < lines; i++, point.at[0]++)
        step.run(point);
}
