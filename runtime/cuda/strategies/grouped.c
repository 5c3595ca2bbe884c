/* grouped: sort by destination, then reduce each group in the deterministic order and write its
 * cell once. It serves every scatter, and its time hardly depends on skew. */
#include "runtime/cuda/strategies/grouping.h"
#include "runtime/cuda/strategy.h"
#include "runtime/error.h"

static const char *refusal(const struct problem *problem, const struct gpu *gpu) {
    (void)gpu;
    if (problem->direction == DIRECTION_GATHER)
        return "it only scatters";
    return problem->direction == DIRECTION_SCATTER && problem->entry.size == 0
               ? "there are no entries"
               : NULL;
}

static int level_count(const struct problem *problem) {
    return problem->reduce == STREW_ASSIGN ? 0 : grouping_levels(problem);
}

static double estimate(const struct problem *problem, const struct gpu *gpu) {
    struct traffic traffic = traffic_of(problem);
    double reached = traffic.gathered < traffic.table ? traffic.gathered : traffic.table;
    double reach = traffic.gathered * traffic.reach / (traffic.table + 1);
    double read = (traffic.gathered_run < 32 ? 1.5 : 1) *
                  gpu_random_time(gpu, problem->reduce == STREW_ASSIGN ? reached : traffic.gathered,
                                  traffic.gathered_run, reach);
    double write = problem->start != START_IN_PLACE && is_dense(problem)
                       ? leftover_time(problem, gpu)
                       : start_time(problem, gpu) +
                             2 * gpu_random_time(gpu, reached, traffic.table_run, traffic.reach);
    return (problem->has_groups ? 0 : grouping_time(problem, gpu)) +
           (double)most(level_count(problem), 1) * LAUNCH_TIME + read + write;
}

/* A row of totals for each piece. */
static void *carve_partials(const struct problem *problem, const struct grouping *grouping,
                            struct carver *carver) {
    uint64_t rows = level_count(problem) ? grouping->groups.pieces_per_level : 0;
    return carve(carver, rows * (uint64_t)problem->slice.size, accumulator_bytes(problem));
}

static void add_reduce_kernels(const struct problem *problem, struct schedule *schedule) {
    struct kernel_spec *reduce = schedule_add(schedule, "group_reduce", problem,
                                              TAKES_REDUCE | TAKES_OFFSETS | TAKES_THREADS);
    spec_define_ranks(reduce, problem, RANK_ENTRY | RANK_DESTINATION | RANK_SLICE);
    spec_define_key(reduce, schedule);
    if (level_count(problem)) {
        struct kernel_spec *join =
            schedule_add(schedule, "group_join", problem, TAKES_REDUCE | TAKES_OFFSETS);
        spec_define_ranks(join, problem, RANK_DESTINATION | RANK_SLICE);
        spec_define_key(join, schedule);
    }
    if (!schedule->keyed.is_dense)
        schedule_add_start(schedule, problem);
}

static void prepare(const struct problem *problem, const struct gpu *gpu,
                    struct schedule *schedule) {
    (void)gpu;
    schedule_pick_units(schedule, problem, WIDEST_PACK);
    grouping_prepare(problem, schedule);
    if (problem->direction == DIRECTION_SCATTER)
        add_reduce_kernels(problem, schedule);

    struct carver carver = {0};
    struct grouping grouping;
    grouping_lay_out(problem, schedule, &(struct groups){0}, &carver, &grouping);
    carve_partials(problem, &grouping, &carver);
    schedule->workspace_size = carver.size;
}

static strew_status enqueue_reduce(const struct run *run, struct groups_argument *groups,
                                   void *partials) {
    const struct problem *problem = run->problem;
    struct units units = run->schedule->units;
    int reduce = problem->has_groups ? 0 : GROUPING_KERNELS;
    struct tensors_argument tensors = run_tensors(run);
    struct walk entries;
    struct walk destinations;
    struct walk piece_items;
    struct walk slot_items;
    walk_entries(&entries, problem, units);
    walk_destinations(&destinations, problem, units);
    walk_slots(&piece_items, problem, units, 1, INT64_MAX);
    walk_slots(&slot_items, problem, units,
               run->schedule->keyed.is_dense ? groups->destinations : entries.size,
               destinations.axes[destinations.rank - 1].stride[COLUMN_OUT]);

    int levels = level_count(problem);
    uint64_t row_packs = piece_items.size;
    uint64_t most_items = levels ? groups->pieces_per_level * row_packs : 0;
    unsigned threads = run->schedule->threads;
    unsigned piece_blocks =
        (unsigned)least(divide_up(most_items, threads), run_resident_blocks(run, threads));
    struct grid grid = {.blocks = piece_blocks + divide_up(slot_items.size, threads),
                        .threads = threads};
    TRY(LAUNCH(run, reduce, grid, &tensors, groups, entries.axes, destinations.axes,
               piece_items.axes, &partials, &row_packs, slot_items.axes, &slot_items.size,
               &piece_blocks));

    for (int level = 1; level < levels; level++, most_items = divide_up(most_items, RUN)) {
        grid = (struct grid){.blocks = least(divide_up(most_items, JOIN_THREADS),
                                             run_resident_blocks(run, 2 * JOIN_THREADS)),
                             .threads = JOIN_THREADS};
        TRY(LAUNCH(run, reduce + 1, grid, &tensors, groups, destinations.axes, piece_items.axes,
                   &partials, &row_packs, &level));
    }
    return STREW_OK;
}

static strew_status enqueue(const struct run *run) {
    const struct problem *problem = run->problem;
    struct carver carver = {.base = run->buffers.workspace};
    struct grouping grouping;
    grouping_lay_out(problem, run->schedule, &run->buffers.groups, &carver, &grouping);
    if (!problem->has_groups)
        TRY(grouping_enqueue(run, &grouping));
    if (problem->direction == DIRECTION_GROUP)
        return STREW_OK;
    return enqueue_reduce(run, &grouping.groups, carve_partials(problem, &grouping, &carver));
}

const struct strategy grouped_strategy = {"grouped", refusal, estimate, prepare, enqueue};
