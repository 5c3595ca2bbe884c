// A pass that reduces groups. It leaves those of over RUN entries to formula/runs.cu.
#include "formula/team.cuh"

using namespace formula;

struct WholeGroup : Team {
    using Team::Team;
    bool stores = false;
};

extern "C" __global__ void __launch_bounds__(FORMULA_THREADS, blocks_for(RESIDENT, FORMULA_THREADS))
    KERNEL(const __grid_constant__ program_argument call, const __grid_constant__ Words words) {
    WholeGroup team(call, words, Count(blockIdx.x) * (FORMULA_THREADS / WARP) + warp_id());
    Offset lines = count_lines<Length>(words);
    Point point(call, words, team.pack);
    point.at[0] = ONE_GROUP ? point.at[0] : team.slot;
    if (team.has_slot && (ONE_GROUP || point.at[0] < lines)) {
        Offset begin = Offsets::get(words, team.slot, 0),
               end = Offsets::get(words, team.slot + 1, words.all[RANK]);
        if (end - begin <= RUN) {
            team.begin = begin;
            team.end = end;
            team.stores = team.has_pack && point.at[0] < lines;
        } else if (team.pack == 0 && load_recent(call.longest) < u64(end - begin)) {
            atomic_max(call.longest, u64(end - begin));
        }
    }
    if (!warp_ballot(team.stores))
        return;
    // A thread without work still follows its warp, at a point that exists.
    point.at[0] = lesser(point.at[0], lines - 1);
    Formula{words, {call}}.run(point, team);
}
