// The long groups of a pass, in the tree of 64. At level 0 a team reduces a run of entries, and at
// each further level it joins RUN results of the last. A node's result replaces that of its first
// run.
#include "formula/team.cuh"

using namespace formula;

struct TreeNode : Team {
    using Team::Team;
    i64 group_begin = 0, first = 0, last = 0; // positions
    bool is_root = false, is_active = false, stores = false;

    Count windows() const { return (Count(words.all[RANK]) + RUN - 1) / RUN; }

    Totals &partial(i64 position) const {
        u64 run_slot = u64(position) / RUN + (position == group_begin ? windows() : 0);
        return ((Totals *)call.partials)[run_slot * call.slot_items + pack];
    }

    template <class Find, class Load> Totals reduce(Find find, Load load) const {
        Totals totals = Team::reduce(find, load);
        constexpr int ROUND = sizeof(Totals) <= 32 ? 8 : sizeof(Totals) <= 128 ? 4 : 1;
        int bits = RUN_BITS * call.level,
            parts = call.level > 0 && last > first ? int((last - first - 1) >> bits) + 1 : 0;
#pragma unroll 1
        for (int done = 0; done < parts; done += ROUND) {
            Totals loaded[ROUND];
#pragma unroll
            for (int k = 0; k < ROUND; k++)
                loaded[k] = partial(first + (i64(lesser(done + k, parts - 1)) << bits));
#pragma unroll
            for (int k = 0; k < ROUND; k++)
                if (done + k < parts)
                    totals.with(loaded[k], join_totals);
        }
        if (is_active && !is_root)
            partial(first) = totals;
        return totals;
    }

    // Returns the group's length.
    i64 enter(Offset group) {
        group_begin = Offsets::get(words, group, 0);
        return Offsets::get(words, group + 1, words.all[RANK]) - group_begin;
    }

    // The last group that begins at or before a position.
    Offset group_at(i64 position, Offset groups) const {
        Offset low = 0;
        for (Offset high = groups; high - low > 1;) {
            Offset middle = low + (high - low) / 2;
            bool is_later = Offsets::get(words, middle, 0) > position;
            high = is_later ? middle : high;
            low = is_later ? low : middle;
        }
        return low;
    }

    // A long group that begins in a window covers its last position, and one that began earlier its
    // first.
    run_record find_run(Offset groups) {
        bool is_first = slot >= windows();
        i64 window = i64(slot - (is_first ? windows() : 0)) * RUN;
        Offset group = group_at(is_first ? window + RUN - 1 : window, groups);
        i64 length = enter(group), run = is_first ? 0 : (window - group_begin + RUN - 1) / RUN;
        bool exists = length > RUN && (group_begin >= window) == is_first &&
                      group_begin < window + RUN && run * RUN < length;
        return {exists ? group : -1, run};
    }

    // Returns the group of the slot's node at this level, or -1 if it has none.
    Offset take_slot(Offset groups) {
        run_record run = call.level == 0 ? find_run(groups) : call.runs[slot];
        if (call.level == 0 && pack == 0 && has_pack)
            call.runs[slot] = run;
        i64 runs = 1LL << RUN_BITS * call.level;
        i64 length = run.group < 0 || (run.number & (runs - 1)) != 0 ? 0 : enter(run.group);
        if (length <= runs)
            return -1;
        is_root = length <= runs * RUN;
        first = group_begin + run.number * RUN;
        last = lesser(group_begin + length, first + runs * RUN);
        begin = first;
        end = call.level == 0 ? last : first;
        return run.group;
    }
};

extern "C" __global__ void __launch_bounds__(FORMULA_THREADS, blocks_for(RESIDENT, FORMULA_THREADS))
    KERNEL(const __grid_constant__ program_argument call, const __grid_constant__ Words words) {
    constexpr int WARPS = FORMULA_THREADS / WARP;
    Offset lines = count_lines<Length>(words);
    if (lines == 0 || *call.longest <= 1ULL << RUN_BITS * greater(call.level, 1))
        return;
    Formula step = {words, {call}};
    for (Count warp = blockIdx.x * WARPS + warp_id(); warp * call.teams < Count(call.items);
         warp += gridDim.x * WARPS) {
        TreeNode node(call, words, warp);
        Offset group = node.has_slot ? node.take_slot(ONE_GROUP ? 1 : lines) : -1;
        Point point(call, words, node.pack);
        node.is_active = group >= 0 && node.has_pack && point.at[0] < lines;
        node.stores = node.is_active && node.is_root;
        // A thread without work still follows its warp, at a point that exists.
        point.at[0] = ONE_GROUP ? lesser(point.at[0], lines - 1) : greater(group, Offset(0));
        if (warp_ballot(node.is_active))
            step.run(point, node);
    }
}
