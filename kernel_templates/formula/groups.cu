// A pass that reduces groups, in the tree of 64. A thread takes one pack of a group, or of a run.
#include "formula/access.cuh"

#include "formula.cuh"

using namespace formula;

// What a thread joins: the entries at some positions, or from level 1 on the results of runs.
struct Node {
    const program_argument &call;
    const Words &words;
    i64 begin, end;
    i64 group_begin = 0;
    u64 pack = 0;
    bool stores = true; // it is all of its group

    u64 windows() const { return u64(words.all[RANK] + RUN - 1) / RUN; }

    Totals &partial(i64 position) const {
        u64 slot = u64(position) / RUN + (position == group_begin ? windows() : 0);
        return ((Totals *)call.partials)[slot * call.slot_items + pack];
    }

    template <class Load> Totals reduce(Load load) const {
        auto join = [](auto &total, const auto &more) { total.join(more.value); };
        Totals totals;
        int count =
            call.level > 0 ? 0 : int(greater(end - begin, 0LL)); // the caller's offsets may fall
        // Past the end it repeats the last entry, which keeps the loads free of branches.
#pragma unroll 1
        for (int first = 0; first < count; first += IN_FLIGHT) {
            Totals loaded[IN_FLIGHT];
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++) {
                i64 position = begin + lesser(first + k, count - 1);
                loaded[k] = load(Integer{Order::get(words, position, position)});
            }
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++)
                if (first + k < count)
                    totals.with(loaded[k], join);
        }
#pragma unroll 4
        for (i64 position = begin; position < end && call.level > 0;
             position += 1LL << RUN_BITS * call.level)
            totals.with(partial(position), join);
        if (!stores)
            partial(begin) = totals;
        return totals;
    }

    void take_group(i64 group) {
        group_begin = begin = Offsets::get(words, group, 0);
        end = Offsets::get(words, group + 1, words.all[RANK]);
    }

    // Of the groups, the last that begins at or before a position.
    i64 group_at(i64 position, i64 groups) const {
        i64 low = 0;
        for (i64 high = groups; high - low > 1;) {
            i64 middle = (low + high) / 2;
            bool is_later = Offsets::get(words, middle, 0) > position;
            high = is_later ? middle : high;
            low = is_later ? low : middle;
        }
        return low;
    }

    // A long group that begins in a window covers its last position, and one that began earlier its
    // first.
    run_record find_run(u64 slot, i64 groups) {
        bool is_first = slot >= windows();
        i64 window = (slot - (is_first ? windows() : 0)) * RUN;
        i64 group = group_at(is_first ? window + RUN - 1 : window, groups);
        take_group(group);
        i64 number = is_first ? 0 : (window - begin + RUN - 1) / RUN;
        bool exists = end - begin > RUN && (begin >= window) == is_first && begin < window + RUN &&
                      begin + number * RUN < end;
        return {exists ? group : -1, number};
    }

    // Returns the group of the slot's node at this level, or -1 if it has none.
    i64 take_slot(u64 slot, i64 groups) {
        run_record run = call.level == 0 ? find_run(slot, groups) : call.runs[slot];
        if (call.level == 0 && pack == 0)
            call.runs[slot] = run;
        i64 runs = 1LL << RUN_BITS * call.level;
        if (run.group < 0 || (run.number & (runs - 1)) != 0)
            return -1;
        take_group(run.group);
        if (end - begin <= runs)
            return -1;
        stores = end - begin <= runs * RUN;
        begin += run.number * RUN;
        end = lesser(end, begin + runs * RUN);
        return run.group;
    }
};

extern "C" __global__ void __launch_bounds__(FORMULA_THREADS)
    KERNEL(const __grid_constant__ program_argument call, const __grid_constant__ Words words) {
    bool takes_slots = call.level != WHOLE_GROUPS;
    i64 lines = lesser(words.all[0], Length::get(words, 0, words.all[0]));
    if (lines == 0 || (takes_slots && *call.longest <= 1ULL << RUN_BITS * greater(call.level, 1)))
        return;
    Formula step = {words, {call}};
    for (u64 item = u64(blockIdx.x) * FORMULA_THREADS + threadIdx.x; item < call.items;
         item += u64(gridDim.x) * FORMULA_THREADS) {
        Node node = {call, words};
        u64 slot = takes_slots ? item / call.slot_items : 0;
        node.pack = item - slot * call.slot_items;
        Point point(call, words, node.pack);
        if (takes_slots) {
            i64 group = node.take_slot(slot, ONE_GROUP ? 1 : lines);
            if (group < 0)
                continue;
            point.at[0] = ONE_GROUP ? point.at[0] : group;
        }
        if (point.at[0] >= lines)
            continue;
        if (!takes_slots) {
            node.take_group(ONE_GROUP ? 0 : point.at[0]);
            if (node.end - node.begin > RUN) {
                if (i64(load_recent(call.longest)) < node.end - node.begin)
                    atomic_max(call.longest, u64(node.end - node.begin));
                continue;
            }
        }
        step.run(point, node);
    }
}
