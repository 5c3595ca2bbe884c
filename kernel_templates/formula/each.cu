// A pass without totals. A thread takes one pack in each of `share` lines. Where only the
// device knows how many lines there are, the grid is smaller than they may be, and goes round.
#include "formula/access.cuh"

#include "formula.cuh"

using namespace formula;

extern "C" __global__ void __launch_bounds__(FORMULA_THREADS, blocks_for(RESIDENT, FORMULA_THREADS))
    KERNEL(const __grid_constant__ program_argument call, const __grid_constant__ Words words) {
    int share = Formula::adds ? call.share : 1;
    Offset lines = count_lines<Length>(words);
#pragma unroll 1
    for (u64 item = u64(blockIdx.x) * FORMULA_THREADS + threadIdx.x; item < call.items;
         item += u64(gridDim.x) * FORMULA_THREADS) {
        Point point(call, words, item);
        Formula step = {words, {call}};
        point.at[0] *= share;
        bool is_last = !Length::exists || point.at[0] >= lines;
#pragma unroll 1
        for (int i = 0; i < share && point.at[0] < lines; i++, point.at[0]++)
            step.run(point);
        if (is_last)
            return;
    }
}
