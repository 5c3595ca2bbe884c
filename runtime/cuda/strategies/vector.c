/* vector: one flat loop over packs. It serves every gather, and scatters whose updates never meet.
 */
#include "runtime/cuda/strategy.h"

static const char *refusal(const struct problem *problem, const struct gpu *gpu) {
    (void)gpu;
    if (problem->direction == DIRECTION_GROUP)
        return "it does not sort";
    if (problem->direction == DIRECTION_GATHER || problem->entry.size == 0)
        return NULL;
    if (problem->has_groups)
        return "it reads an index, not groups";
    return problem->unique || problem->entry.size == 1
               ? NULL
               : "updates may meet, as `unique` is not promised";
}

static double estimate(const struct problem *problem, const struct gpu *gpu) {
    struct traffic traffic = traffic_of(problem);
    /* Writing part of a sector that is not cached reads it first. */
    bool reads_and_writes =
        problem->direction == DIRECTION_SCATTER &&
        (traffic.table_run < 32 || (problem->reduce != STREW_ASSIGN && !problem->exclude_self));
    return start_time(problem, gpu) + LAUNCH_TIME +
           gpu_stream_time(gpu, traffic.index + traffic.gathered) +
           (1 + reads_and_writes) *
               gpu_random_time(gpu, traffic.gathered, traffic.table_run, traffic.reach);
}

static void prepare(const struct problem *problem, const struct gpu *gpu,
                    struct schedule *schedule) {
    (void)gpu;
    bool is_gather = problem->direction == DIRECTION_GATHER;
    if (problem->entry.size > 0) {
        schedule_pick_units(schedule, problem, WIDEST_PACK);
        struct kernel_spec *spec = is_gather
                                       ? schedule_add(schedule, "gather", problem,
                                                      TAKES_INDEX | TAKES_PACK | TAKES_THREADS)
                                       : schedule_add(schedule, "scatter_unique", problem,
                                                      TAKES_INDEX | TAKES_REDUCE | TAKES_THREADS);
        spec_define_ranks(spec, problem, RANK_GATHERED | RANK_PLACE);
    }
    if (!is_gather)
        schedule_add_start(schedule, problem);
}

static strew_status enqueue(const struct run *run) {
    if (run->problem->entry.size == 0)
        return STREW_OK;
    struct tensors_argument tensors = run_tensors(run);
    struct index_values index;
    struct walk items;
    struct walk places;
    run_index(run, &index);
    walk_gathered(&items, run->problem, run->schedule->units);
    walk_set(&places, &run->problem->place, run->schedule->units);
    return LAUNCH(run, 0, run_flat_grid(run, items.size), &tensors, &index, items.axes, places.axes,
                  &items.size);
}

const struct strategy vector_strategy = {"vector", refusal, estimate, prepare, enqueue};
