/* flat: one loop over packs. It serves every gather, and scatters whose updates never meet. */
#include "runtime/cuda/strategies/strategy.h"

/* Rows that come up again are still in the L2 cache if a gather takes one slab of columns at a
 * time. Returns the slab's width in packs, or 0 where slabs gain nothing. */
static uint64_t slab_packs(const struct task *task, int lanes) {
    const struct problem *problem = task->problem;
    const struct gpu *gpu = task->gpu;
    enum { NARROWEST_BYTES = 256 };
    struct traffic traffic = task->traffic;
    if (problem->batch.rank > 0 || problem->slice.rank != 1 ||
        problem->slice.dims[0].stride[OPERAND_OUT] != 1 ||
        traffic.table_run < 4 * NARROWEST_BYTES || traffic.table < gpu->l2_bytes / 2.0 ||
        problem->place.size > 2 * problem->entry.size)
        return 0;
    uint64_t rows = least((uint64_t)problem->place.size, (uint64_t)problem->entry.size);
    uint64_t pack_bytes = strew_dtype_size(problem->type.out) * (size_t)lanes;
    uint64_t packs = (uint64_t)(problem->slice.size / lanes);
    uint64_t widest = least((uint64_t)gpu->l2_bytes / 5 / rows, 16 * NARROWEST_BYTES) / pack_bytes;
    for (uint64_t width = least(widest, packs / 2); width * pack_bytes >= NARROWEST_BYTES; width--)
        if (packs % width == 0)
            return width;
    return 0;
}

/* Threads follow out's order, so a read is contiguous only as far as both out and the table are. */
static double gather_time(const struct task *task) {
    const struct traffic *traffic = &task->traffic;
    double run = fmin(traffic->table_run, traffic->gathered_run);
    return LAUNCH_TIME + entries_time(task) +
           (run >= 128 ? stream_time(task->gpu, fmin(traffic->table, traffic->gathered))
                       : random_time(task->gpu, traffic->gathered, run, traffic->reach));
}

static struct bid bid(const struct task *task) {
    const struct problem *problem = task->problem;
    const struct traffic *traffic = &task->traffic;
    if (problem->direction == DIRECTION_GATHER)
        return (struct bid){.time = gather_time(task)};
    if (problem->direction == DIRECTION_SCATTER && problem->entry.size == 0)
        return (struct bid){.time = start_time(task)};
    const char *refusal = refuse_unless_indexed_scatter(problem);
    REFUSE_IF(refusal, refusal);
    REFUSE_IF(!problem->unique && problem->entry.size > 1,
              "updates may meet, as `unique` is not promised");
    /* Writing part of a sector that is not cached reads it first. */
    bool reads_too =
        traffic->table_run < 32 || (problem->reduce != STREW_ASSIGN && !problem->exclude_self);
    double visits = (1 + reads_too) *
                    random_time(task->gpu, traffic->gathered, traffic->table_run, traffic->reach);
    /* A single entry is not worth compiling for, where the small strategy does about as well. */
    double launch = problem->unique ? LAUNCH_TIME : 1.5 * LAUNCH_TIME;
    return (struct bid){.time = start_time(task) + launch + entries_time(task) + visits};
}

static void prepare(const struct task *task, struct schedule *schedule) {
    const struct problem *problem = task->problem;
    const unsigned takes = TAKES_INDEX | TAKES_VALUES | TAKES_THREADS | PLACE_RANK;
    if (problem->entry.size > 0)
        schedule_pick_units(schedule, problem, WIDEST_PACK);
    if (problem->direction == DIRECTION_GATHER) {
        struct walk items;
        walk_gathered(&items, problem, schedule->units);
        schedule->slab_packs = slab_packs(task, schedule->units.lanes);
        spec_define_number(schedule_add(schedule, "flat/gather", problem, takes), "RANK",
                           items.rank + (schedule->slab_packs > 0));
        return;
    }
    if (problem->entry.size > 0)
        schedule_add(schedule, "flat/unique", problem, takes | GATHERED_RANK);
    schedule_add_start(schedule, problem);
}

static strew_status enqueue(struct run *run) {
    if (run->problem->entry.size == 0)
        return STREW_OK;
    struct walk items, places;
    walk_gathered(&items, run->problem, run->units);
    if (run->schedule->slab_packs)
        walk_cut_into_slabs(&items, run->schedule->slab_packs, run->units);
    walk_set(&places, &run->problem->place, run->units);
    return LAUNCH(run, 0, run_flat_grid(run, items.size), &run->operands, &run->index, items.axes,
                  places.axes, &items.size);
}

const struct gpu_strategy flat_strategy = {bid, prepare, enqueue};
