/* atomic: updates go straight to their cells. It wins on narrow rows, where a sort costs more than
 * the data, and on calls small enough that launches dominate. */
#include <string.h>

#include "runtime/cuda/strategies/atomics.h"
#include "runtime/cuda/strategy.h"
#include "runtime/dtype.h"
#include "runtime/error.h"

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

/* Whether out is so small and plain that a phase starts it faster than a kernel of its own. */
static bool starts_in_phase(const struct problem *problem) {
    struct dim_set cells;
    problem_cells(problem, &cells);
    return problem->start != START_IN_PLACE && cells.rank <= 1 && cells.size <= 1 << 21;
}

static bool has_phases(const struct problem *problem) {
    return starts_in_phase(problem) || exclusion_of(problem) != EXCLUDE_NOTHING;
}

static double estimate(const struct problem *problem, const struct gpu *gpu) {
    size_t size = strew_dtype_size(problem->dtype);
    int lanes = has_vector_atomics(problem, gpu) && problem->slice.size % 2 == 0 ? 2 : 1;
    double operations = problem->reduce == STREW_SUM    ? 1
                        : problem->reduce == STREW_PROD ? 2.5
                                                        : 1.3;
    double start = starts_in_phase(problem) ? PHASE_TIME + leftover_time(problem, gpu)
                                            : start_time(problem, gpu);
    double time = start + atomics_time(problem, gpu, operations, size, lanes);
    enum exclusion exclusion = exclusion_of(problem);
    if (exclusion == EXCLUDE_BY_TOUCH)
        return time + atomics_time(problem, gpu, 1.1, size, lanes) - LAUNCH_TIME + PHASE_TIME;
    return exclusion == EXCLUDE_BY_WATCH ? time + PHASE_TIME : time;
}

static void prepare(const struct problem *problem, const struct gpu *gpu,
                    struct schedule *schedule) {
    schedule_pick_units(schedule, problem, has_vector_atomics(problem, gpu) ? WIDEST_PACK : 1);
    struct kernel_spec *spec =
        schedule_add(schedule, has_phases(problem) ? "scatter_phased" : "scatter_atomic", problem,
                     TAKES_INDEX | TAKES_REDUCE);
    spec_define_ranks(spec, problem, RANK_GATHERED | RANK_PLACE);
    spec_define_number(spec, "STAGED", false);
    if (has_phases(problem))
        spec_define_number(spec, "EXCLUSION", (int)exclusion_of(problem));
    if (exclusion_of(problem) == EXCLUDE_BY_WATCH)
        schedule->workspace_size = 16;
    if (!starts_in_phase(problem))
        schedule_add_start(schedule, problem);
}

/* Phase 0 starts out, and an exclusion adds one phase to that of the atomics. */
static strew_status enqueue_phases(const struct run *run) {
    enum exclusion exclusion = exclusion_of(run->problem);
    struct phases_argument phases = {starts_in_phase(run->problem) ? 0 : 1,
                                     exclusion == EXCLUDE_NOTHING ? 1 : 2};
    struct atomic_pass pass;
    atomics_lay_out(run, true, &pass);
    /* The watch is never cleared: a stale match only costs a pass that changes nothing. */
    if (exclusion == EXCLUDE_BY_WATCH)
        pass.atomic.zero_watch = run->buffers.workspace;

    struct dim_set cell_dims;
    struct walk cells;
    problem_cells(run->problem, &cell_dims);
    walk_packs(&cells, &cell_dims, run->schedule->units);
    if (phases.first == 0)
        pass.grid.blocks =
            most(pass.grid.blocks,
                 least(divide_up(cells.size, ATOMIC_THREADS),
                       run_cooperative_blocks(run, ATOMIC_THREADS, ATOMIC_RESIDENT_THREADS)));
    return LAUNCH_PHASES(run, 0, pass.grid, &phases, &pass.tensors, &pass.index, pass.items.axes,
                         pass.places.axes, &pass.atomic, cells.axes);
}

static strew_status enqueue(const struct run *run) {
    return has_phases(run->problem) ? enqueue_phases(run) : atomics_launch(run, 0, NULL);
}

const struct strategy atomic_strategy = {"atomic", refusal, estimate, prepare, enqueue};
