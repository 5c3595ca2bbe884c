/* small: any scatter of few entries, in one launch when it is in place. */
#include "runtime/cuda/strategy.h"

static const char *refusal(const struct problem *problem, const struct gpu *gpu) {
    (void)gpu;
    const char *reason = refuse_unless_indexed_scatter(problem);
    if (reason)
        return reason;
    if (entry_count(problem) > SMALL_ENTRIES)
        return "there are more than 1024 entries";
    return problem->slice.size > 1 << 20 ? "its rows are too long" : NULL;
}

static double estimate(const struct problem *problem, const struct gpu *gpu) {
    /* Every block reads the whole index, and under skew few warps have work. */
    double bytes = traffic_of(problem).gathered;
    return start_time(problem, gpu) + LAUNCH_TIME + 1.2 + (bytes > 1 << 16 ? bytes * 4e-6 : 0);
}

static void prepare(const struct problem *problem, const struct gpu *gpu,
                    struct schedule *schedule) {
    (void)gpu;
    schedule_pick_units(schedule, problem, WIDEST_PACK);
    spec_define_ranks(schedule_add(schedule, "scatter_small", problem, TAKES_INDEX | TAKES_REDUCE),
                      problem, RANK_ENTRY | RANK_DESTINATION | RANK_SLICE);
    schedule_add_start(schedule, problem);
}

static strew_status enqueue(const struct run *run) {
    const struct problem *problem = run->problem;
    struct tensors_argument tensors = run_tensors(run);
    struct index_values index;
    struct walk entries;
    struct walk destinations;
    struct walk row;
    run_index(run, &index);
    walk_entries(&entries, problem, run->schedule->units);
    walk_destinations(&destinations, problem, run->schedule->units);
    walk_packs(&row, &problem->slice, run->schedule->units);

    uint64_t key_step = keys_per_place(problem);
    unsigned count = (unsigned)entries.size;
    unsigned row_packs = (unsigned)row.size;
    struct grid grid = {.blocks = divide_up(entries.size * divide_up(row.size, WARP), SMALL_WARPS),
                        .threads = SMALL_WARPS * WARP};
    return LAUNCH(run, 0, grid, &tensors, &index, entries.axes, destinations.axes, row.axes,
                  &key_step, &count, &row_packs);
}

const struct strategy small_strategy = {"small", refusal, estimate, prepare, enqueue};
