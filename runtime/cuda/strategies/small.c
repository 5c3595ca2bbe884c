/* small: any scatter of few entries. It is one launch unless the cells must be started. */
#include "runtime/cuda/strategies/strategy.h"

static struct bid bid(const struct task *task) {
    const char *refusal = refuse_unless_indexed_scatter(task->problem);
    REFUSE_IF(refusal, refusal);
    REFUSE_IF(entry_count(task->problem) > SMALL_ENTRIES, "there are more than 1024 entries");
    REFUSE_IF(task->problem->slice.size > 1 << 20, "its rows are too long");
    /* Every block reads the whole index, and under skew few warps have work. */
    double bytes = task->traffic.gathered > 1 << 16 ? task->traffic.gathered : 0;
    return (struct bid){.time = start_time(task) + LAUNCH_TIME + 1.2 * LOAD_TIME +
                                compute_time(task->gpu, SMALL_BYTE_CYCLES * bytes)};
}

static void prepare(const struct task *task, struct schedule *schedule) {
    schedule_pick_units(schedule, task->problem, WIDEST_PACK);
    schedule_add(schedule, "small/scatter", task->problem,
                 TAKES_INDEX | TAKES_VALUES | KEYED_RANKS);
    schedule_add_start(schedule, task->problem);
}

static strew_status enqueue(struct run *run) {
    struct walk entries, destinations, row;
    walk_entries(&entries, run->problem, run->units);
    walk_destinations(&destinations, run->problem, run->units);
    walk_packs(&row, &run->problem->slice, run->units);
    unsigned count = (unsigned)entries.size, row_packs = (unsigned)row.size;
    struct grid grid = {.blocks = divide_up(entries.size * divide_up(row.size, WARP), SMALL_WARPS),
                        .threads = SMALL_WARPS * WARP};
    return LAUNCH(run, 0, grid, &run->operands, &run->index, entries.axes, destinations.axes,
                  row.axes, &count, &row_packs);
}

const struct gpu_strategy small_strategy = {bid, prepare, enqueue};
