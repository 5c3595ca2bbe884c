/* atomic: updates go straight to their cells. It wins on narrow rows, where a sort costs more than
 * the data, and on calls small enough that launches dominate. */
#include <string.h>

#include "runtime/cuda/strategies/atomics.h"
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
    size_t size = strew_dtype_size(problem->dtype);
    int lanes = has_vector_atomics(problem, gpu) && problem->slice.size % 2 == 0 ? 2 : 1;
    double operations = problem->reduce == STREW_SUM    ? 1
                        : problem->reduce == STREW_PROD ? 2.5
                                                        : 1.3;
    double time = start_time(problem, gpu) + atomics_time(problem, gpu, operations, size, lanes);
    enum exclusion exclusion = exclusion_of(problem);
    if (exclusion == EXCLUDE_BY_TOUCH)
        return time + atomics_time(problem, gpu, 1.1, size, lanes);
    return exclusion == EXCLUDE_BY_WATCH ? time + LAUNCH_TIME : time;
}

static void prepare(const struct problem *problem, const struct gpu *gpu,
                    struct schedule *schedule) {
    enum exclusion exclusion = exclusion_of(problem);
    schedule_pick_units(schedule, problem, has_vector_atomics(problem, gpu) ? WIDEST_PACK : 1);
    spec_define_ranks(schedule_add(schedule, "scatter_atomic", problem, TAKES_INDEX | TAKES_REDUCE),
                      problem, RANK_GATHERED | RANK_PLACE);
    spec_define_number(&schedule->specs[COMBINE], "STAGED", false);
    if (exclusion != EXCLUDE_NOTHING)
        spec_define_ranks(
            schedule_add(schedule, "scatter_touch", problem, TAKES_INDEX | TAKES_REDUCE), problem,
            RANK_GATHERED | RANK_PLACE);
    if (exclusion == EXCLUDE_BY_WATCH)
        schedule->workspace_size = 16;
    schedule_add_start(schedule, problem);
}

static strew_status enqueue(const struct run *run) {
    enum exclusion exclusion = exclusion_of(run->problem);
    /* The watch is never cleared: a stale match only costs a pass that changes nothing. */
    unsigned long long *watch = exclusion == EXCLUDE_BY_WATCH ? run->buffers.workspace : NULL;
    if (exclusion == EXCLUDE_BY_TOUCH)
        TRY(atomics_launch(run, TOUCH, watch, NULL));
    TRY(atomics_launch(run, COMBINE, watch, NULL));
    return exclusion == EXCLUDE_BY_WATCH ? atomics_launch(run, TOUCH, watch, NULL) : STREW_OK;
}

const struct strategy atomic_strategy = {"atomic", refusal, estimate, prepare, enqueue};
