/* atomic: updates go straight to their cells. It wins on narrow rows, where a sort costs more than
 * the data, and on calls small enough that launches dominate. */
#include <string.h>

#include "runtime/cuda/strategy.h"
#include "runtime/dtype.h"
#include "runtime/error.h"

enum { COMBINE, TOUCH };

static const char *refusal(const struct problem *problem, const struct gpu *gpu) {
    (void)gpu;
    const char *reason = refuse_unless_free_order(problem);
    if (reason)
        return reason;
    if (problem->reduce == STREW_ASSIGN || problem->reduce == STREW_MEAN)
        return "an atomic cannot assign a row or take a mean";
    return strew_dtype_size(problem->dtype) < 4 ? "it would accumulate in fewer than 32 bits"
                                                : NULL;
}

/* What it takes to make the cells' own values not count. */
enum exclusion {
    EXCLUDE_NOTHING,
    EXCLUDE_BY_TOUCH, /* a pass ahead sets the cells that are reached to the identity */
    EXCLUDE_BY_WATCH, /* a float sum into +0 is right unless a -0 arrives */
};

static enum exclusion exclusion_of(const struct problem *problem) {
    static const unsigned char zero[sizeof problem->fill];
    if (!problem->exclude_self)
        return EXCLUDE_NOTHING;
    if (problem->start != START_FILL || problem->reduce != STREW_SUM ||
        memcmp(problem->fill, zero, sizeof zero) != 0)
        return EXCLUDE_BY_TOUCH;
    return dtype_is_integer(problem->dtype) ? EXCLUDE_NOTHING : EXCLUDE_BY_WATCH;
}

static bool has_vector_atomics(const struct problem *problem, const struct gpu *gpu) {
    return problem->dtype == STREW_F32 && problem->reduce == STREW_SUM && gpu->sm >= 90;
}

static double estimate(const struct problem *problem, const struct gpu *gpu) {
    struct traffic traffic = traffic_of(problem);
    double read = LAUNCH_TIME + gpu_stream_time(gpu, traffic.index + traffic.gathered);
    double visit = gpu_random_time(gpu, traffic.gathered, traffic.table_run, traffic.reach);
    double time =
        start_time(problem, gpu) + read + (problem->reduce == STREW_SUM ? 2.2 : 3.5) * visit;
    enum exclusion exclusion = exclusion_of(problem);
    return time + (exclusion == EXCLUDE_BY_TOUCH   ? read + 2 * visit
                   : exclusion == EXCLUDE_BY_WATCH ? LAUNCH_TIME
                                                   : 0);
}

static void prepare(const struct problem *problem, const struct gpu *gpu,
                    struct schedule *schedule) {
    enum exclusion exclusion = exclusion_of(problem);
    schedule_pick_units(schedule, problem, has_vector_atomics(problem, gpu) ? WIDEST_PACK : 1);
    spec_define_ranks(schedule_add(schedule, "scatter_atomic", problem, TAKES_INDEX | TAKES_REDUCE),
                      problem, RANK_GATHERED | RANK_PLACE);
    if (exclusion != EXCLUDE_NOTHING)
        spec_define_ranks(
            schedule_add(schedule, "scatter_touch", problem, TAKES_INDEX | TAKES_REDUCE), problem,
            RANK_GATHERED | RANK_PLACE);
    if (exclusion == EXCLUDE_BY_WATCH)
        schedule->workspace_size = 16;
    schedule_add_start(schedule, problem);
}

/* How many items apart two updates of one cell can be at the least. */
static unsigned rival_distance(const struct walk *items) {
    uint64_t distance = 1;
    for (int i = items->rank - 1; i >= 0; i--) {
        if (items->axes[i].stride[COLUMN_OUT] == 0 && items->axes[i].extent > 1)
            break;
        distance *= items->axes[i].extent;
    }
    return (unsigned)least(distance, UINT32_MAX);
}

static strew_status enqueue(const struct run *run) {
    struct tensors_argument tensors = run_tensors(run);
    struct index_values index;
    struct walk items;
    struct walk places;
    run_index(run, &index);
    walk_gathered(&items, run->problem, run->schedule->units);
    walk_set(&places, &run->problem->place, run->schedule->units);

    /* Long-lived blocks keep hot cells for longer, and two rounds of them even out the tail. */
    const uint64_t batch = (uint64_t)ATOMIC_THREADS * IN_FLIGHT;
    uint64_t blocks =
        2 * (uint64_t)run->gpu->multiprocessors * ATOMIC_RESIDENT_THREADS / ATOMIC_THREADS;
    uint64_t block_items = batch * most(divide_up(items.size, batch * blocks), 1);
    struct grid grid = {.blocks = divide_up(items.size, block_items), .threads = ATOMIC_THREADS};
    unsigned rival = rival_distance(&items);

    /* The watch is never cleared: a stale match only costs a pass that changes nothing. */
    enum exclusion exclusion = exclusion_of(run->problem);
    struct zero_watch_argument watch = {
        exclusion == EXCLUDE_BY_WATCH ? run->buffers.workspace : NULL, index.rules.call};
    void *arguments[] = {&tensors,    &index,       items.axes, places.axes,
                         &items.size, &block_items, &watch,     &rival};
    if (exclusion == EXCLUDE_BY_TOUCH)
        TRY(run_launch(run, TOUCH, grid, arguments));
    TRY(run_launch(run, COMBINE, grid, arguments));
    return exclusion == EXCLUDE_BY_WATCH ? run_launch(run, TOUCH, grid, arguments) : STREW_OK;
}

const struct strategy atomic_strategy = {"atomic", refusal, estimate, prepare, enqueue};
