// A pass that reduces its rows. A team of `share` neighbouring threads takes each, and the first
// stores.
#include "formula/access.cuh"

#include "formula.cuh"

using namespace formula;

struct Row {
    int columns;
    u32 team, member;
    bool stores;

    template <class Load> Totals reduce(Load load) const {
        Totals totals;
#pragma unroll 4
        for (int column = member * LANES; column < columns; column += team * LANES)
            totals.with(load(Column{column}),
                        [](auto &total, const auto &more) { total.join(more.value); });
        totals.with(Totals(), [&](auto &total, auto whole) {
#pragma unroll
            for (int i = 0; i < LANES; i++)
                whole.join(lane(total.value, i));
            for (u32 distance = team / 2; distance > 0; distance /= 2)
                whole.join(from_lane(lane(whole.value, 0), lane_id() ^ distance));
            total = whole;
        });
        return totals;
    }
};

extern "C" __global__ void __launch_bounds__(FORMULA_THREADS, blocks_for(RESIDENT, FORMULA_THREADS))
    KERNEL(const __grid_constant__ program_argument call, const __grid_constant__ Words words) {
    u32 team = call.share;
    u64 item = (u64(blockIdx.x) * FORMULA_THREADS + threadIdx.x) >> lowest_one(team);
    Point point(call, words, lesser(item, call.items - 1), false);
    Offset lines = count_lines<Length>(words);
    if (lines == 0)
        return;
    // A whole warp must exchange totals, so a team without a row repeats the last.
    Row row = {int(words.all[RANK - 1]), team, threadIdx.x & (team - 1),
               item < call.items && point.at[0] < lines};
    row.stores &= row.member == 0;
    point.at[0] = lesser(point.at[0], lines - 1);
    Formula{words, {call}}.run(point, row);
}
