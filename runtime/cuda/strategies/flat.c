/* flat: one loop over packs. It serves every gather, and scatters whose updates never meet. */
#include "runtime/cuda/strategies/strategy.h"

/* Rows that come up again are still in the L2 cache if a gather takes one slab of columns at a
 * time. Returns the slab's width in packs, or 0 where slabs gain nothing. */
static uint64_t slab_packs(const struct task *task, int lanes) {
    const struct problem *problem = task->problem;
    enum { CACHE_LINE = 128, WIDEST_BYTES = 4096, OFTEN = 4 };
    uint64_t l2_bytes = (uint64_t)task->gpu->l2_bytes;
    if (problem->batch.rank > 0 || problem->slice.rank != 1 ||
        problem->slice.dims[0].stride[OPERAND_OUT] != 1 ||
        task->traffic.table < (double)l2_bytes / 2 || problem->place.size > 2 * problem->entry.size)
        return 0;
    uint64_t rows = least((uint64_t)problem->place.size, (uint64_t)problem->entry.size);
    uint64_t pack_bytes = strew_dtype_size(problem->type.out) * (size_t)lanes;
    uint64_t packs = (uint64_t)(problem->slice.size / lanes);
    uint64_t widest = least(l2_bytes / 5 / rows, WIDEST_BYTES) / pack_bytes;
    for (uint64_t width = least(widest, packs / 2);
         width * pack_bytes >= 2 * CACHE_LINE && task->traffic.table_run >= 8 * CACHE_LINE; width--)
        if (packs % width == 0)
            return width;
    /* Slabs of one line write slowly, so they only pay for rows that come up often. */
    uint64_t run = (uint64_t)task->traffic.table_run;
    bool has_lines = run % CACHE_LINE == 0 && run > CACHE_LINE && rows * CACHE_LINE <= l2_bytes / 2;
    return has_lines && (uint64_t)problem->entry.size >= OFTEN * rows &&
                   task->traffic.table > 0.75 * (double)l2_bytes
               ? CACHE_LINE / pack_bytes
               : 0;
}

/* See flat/gather.cu. In a short row, a thread's packs would each have too few neighbours. */
static int gather_columns(const struct problem *problem, int lanes) {
    enum { WORD_BYTES = 4, COLUMNS = 4, FEWEST_PACKS = 64 };
    const struct dim *row = dim_set_inner(&problem->slice);
    bool is_packed =
        problem->slice.rank == 1 && row->stride[OPERAND_OUT] == 1 && row->stride[OPERAND_DATA] == 1;
    bool is_narrow = (size_t)lanes * strew_dtype_size(problem->type.out) <= WORD_BYTES &&
                     !problem_converts(problem);
    return is_packed && is_narrow && row->extent / lanes >= FEWEST_PACKS ? COLUMNS : 1;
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
        uint64_t slab = schedule->gather.slab_packs = slab_packs(task, schedule->units.lanes);
        schedule->gather.columns = slab ? 1 : gather_columns(problem, schedule->units.lanes);
        struct kernel_spec *spec = schedule_add(schedule, "flat/gather", problem, takes);
        spec_define_number(spec, "RANK", items.rank + (slab > 0));
        spec_define_number(spec, "COLUMNS", schedule->gather.columns);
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
    uint64_t row_packs = items.axes[items.rank - 1].extent;
    if (run->schedule->gather.slab_packs)
        walk_cut_into_slabs(&items, run->schedule->gather.slab_packs, run->units);
    if (run->schedule->gather.columns > 1)
        walk_keep_first_part(&items, run->schedule->gather.columns, run->units);
    walk_set(&places, &run->problem->place, run->units);
    return LAUNCH(run, 0, run_flat_grid(run, items.size), &run->operands, &run->index, items.axes,
                  places.axes, &items.size, &row_packs);
}

const struct gpu_strategy flat_strategy = {bid, prepare, enqueue};
