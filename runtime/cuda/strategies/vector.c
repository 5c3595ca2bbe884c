/* vector: one flat loop over packs. It serves every gather, and scatters whose updates never meet.
 */
#include <math.h>

#include "runtime/cuda/strategy.h"

static const char *refusal(const struct problem *problem, const struct gpu *gpu) {
    (void)gpu;
    if (problem->direction == DIRECTION_GROUP)
        return "it does not sort";
    const struct fused *fused = &problem->fused;
    if (fused->offsets_dtype || fused->source_dtype || fused->weights_dtype || fused->has_arg ||
        fused->has_arrivals)
        return "it takes no fused operands";
    if (problem->direction == DIRECTION_GATHER || problem->entry.size == 0)
        return NULL;
    if (problem->has_groups)
        return "it reads an index, not groups";
    return problem->unique || problem->entry.size == 1
               ? NULL
               : "updates may meet, as `unique` is not promised";
}

/* Rows that come up again are still in the L2 cache if a gather takes one slab of columns at a
 * time. Returns the slab's width in packs, or 0 where slabs gain nothing. */
static uint64_t slab_packs(const struct problem *problem, const struct gpu *gpu, int lanes) {
    enum { NARROWEST_BYTES = 256 };
    struct traffic traffic = traffic_of(problem);
    if (problem->direction != DIRECTION_GATHER || problem->batch.rank > 0 ||
        problem->slice.rank != 1 || problem->slice.dims[0].stride[OPERAND_OUT] != 1 ||
        traffic.table_run < 4 * NARROWEST_BYTES || traffic.table < gpu->l2_bytes / 2.0 ||
        problem->place.size > 2 * problem->entry.size)
        return 0;
    uint64_t rows = least((uint64_t)problem->place.size, (uint64_t)problem->entry.size);
    uint64_t pack_bytes = strew_dtype_size(problem->dtype) * (size_t)lanes;
    uint64_t packs = (uint64_t)(problem->slice.size / lanes);
    uint64_t widest = least((uint64_t)gpu->l2_bytes / 5 / rows, 16 * NARROWEST_BYTES) / pack_bytes;
    for (uint64_t width = least(widest, packs / 2); width * pack_bytes >= NARROWEST_BYTES; width--)
        if (packs % width == 0)
            return width;
    return 0;
}

static double estimate(const struct problem *problem, const struct gpu *gpu) {
    struct traffic traffic = traffic_of(problem);
    double stream = gpu_stream_time(gpu, traffic.index + traffic.gathered);
    /* A gather goes through out in order, and so reads no longer runs than that has. */
    double run = problem->direction == DIRECTION_GATHER
                     ? fmin(traffic.table_run, traffic.gathered_run)
                     : traffic.table_run;
    double visits = gpu_random_time(gpu, traffic.gathered, run, traffic.reach);
    if (problem->direction == DIRECTION_GATHER)
        return LAUNCH_TIME +
               (run >= 128 ? stream + gpu_stream_time(gpu, fmin(traffic.table, traffic.gathered))
                           : stream + visits);
    /* Writing part of a sector that is not cached reads it first. */
    bool reads_too =
        traffic.table_run < 32 || (problem->reduce != STREW_ASSIGN && !problem->exclude_self);
    /* A single entry is not worth compiling for, where the small strategy does about as well. */
    double reluctance = problem->unique ? 0 : 2;
    return start_time(problem, gpu) + LAUNCH_TIME + reluctance + stream + (1 + reads_too) * visits;
}

static void add_gather(const struct problem *problem, const struct gpu *gpu,
                       struct schedule *schedule) {
    struct walk items;
    walk_gathered(&items, problem, schedule->units);
    schedule->slab_packs = slab_packs(problem, gpu, schedule->units.lanes);
    struct kernel_spec *spec = schedule_add(schedule, "gather", problem,
                                            TAKES_INDEX | TAKES_PACK | TAKES_THREADS | TAKES_FUSED);
    spec_define_number(spec, "RANK", items.rank + (schedule->slab_packs > 0));
    spec_define_ranks(spec, problem, RANK_PLACE);
}

static void prepare(const struct problem *problem, const struct gpu *gpu,
                    struct schedule *schedule) {
    if (problem->entry.size > 0)
        schedule_pick_units(schedule, problem, WIDEST_PACK);
    if (problem->direction == DIRECTION_GATHER) {
        add_gather(problem, gpu, schedule);
        return;
    }
    if (problem->entry.size > 0)
        spec_define_ranks(schedule_add(schedule, "scatter_unique", problem,
                                       TAKES_INDEX | TAKES_REDUCE | TAKES_THREADS | TAKES_FUSED),
                          problem, RANK_GATHERED | RANK_PLACE);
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
    if (run->schedule->slab_packs)
        walk_cut_into_slabs(&items, run->schedule->slab_packs, run->schedule->units);
    walk_set(&places, &run->problem->place, run->schedule->units);
    return LAUNCH(run, 0, run_flat_grid(run, items.size), &tensors, &index, items.axes, places.axes,
                  &items.size);
}

const struct strategy vector_strategy = {"vector", refusal, estimate, prepare, enqueue};
