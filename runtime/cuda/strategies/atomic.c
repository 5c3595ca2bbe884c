/* atomic: updates go straight to their cells. It wins on narrow rows, where a sort costs more than
 * the data, and on calls small enough that launches dominate.
 *
 * Where the store is a plain accumulation, the cells are those of out. Otherwise they are a *stage*
 * in scratch, which packs a state for each cell in out's order, and is then stored. */
#include <stdlib.h>
#include <string.h>

#include "runtime/base/dtype.h"
#include "runtime/cuda/partition/shares.h"
#include "runtime/cuda/strategies/strategy.h"

enum { COMBINE, STAGE };
enum { MOST_LANES = 4 };

static enum exclusion exclusion_of(const struct problem *problem) {
    static const unsigned char zero[sizeof problem->fill];
    if (!problem->exclude_self)
        return EXCLUDE_NOTHING;
    if (problem->start != START_FILL || problem->reduce != STREW_SUM ||
        memcmp(problem->fill, zero, sizeof zero) != 0)
        return EXCLUDE_BY_TOUCH;
    return dtype_is_integer(problem->type.out) ? EXCLUDE_NOTHING : EXCLUDE_BY_WATCH;
}

static bool has_vector_atomics(const struct task *task) {
    const struct problem *problem = task->problem;
    bool adds_singles = task->in_scratch
                            ? problem_adds_singles(problem)
                            : problem->type.out == STREW_F32 && problem->reduce == STREW_SUM;
    return adds_singles && task->gpu->sm >= 90;
}

/* Of a pack. The lanes of a minimum or a maximum share little but a look at their cell, which is
 * all that most updates need. */
static size_t pack_bytes(const struct task *task) {
    const struct problem *problem = task->problem;
    bool compares = (problem->reduce == STREW_MIN || problem->reduce == STREW_MAX) &&
                    task->in_scratch && state_bytes(problem) == 4;
    bool has_packs = (has_vector_atomics(task) || compares) &&
                     !(task->in_scratch && problem_has_tallies(problem));
    return has_packs ? least(MOST_LANES * strew_dtype_size(problem->type.out), WIDEST_PACK) : 1;
}

/* Whether out is so small and plain that a phase starts it faster than a kernel of its own. */
static bool starts_in_phase(const struct problem *problem) {
    if (problem->start == START_IN_PLACE || cell_count(problem) > 1 << 21)
        return false;
    struct dim_set cells;
    problem_cells(problem, &cells);
    return cells.rank <= 1;
}

/* Whether the stage counts each cell's updates. With an arg, a cell's state is 0 until an update
 * arrives (see reduce/state.cuh), so it only counts if the caller wants the counts. */
static bool stage_counts(const struct problem *problem) {
    return !problem->type.arg || problem->type.count;
}

/* A state that has left the identity shows that an update arrived, unless it can return there. So
 * only the updates that are the identity need be counted. A float sum that does return, to -0,
 * would leave the cell its own value, which is right unless that must not count. */
static bool state_shows_arrival(const struct problem *problem) {
    if (problem->type.count || problem->reduce == STREW_MEAN || problem->reduce == STREW_PROD)
        return false;
    return problem->reduce != STREW_SUM ||
           (!dtype_is_integer(problem->type.out) && exclusion_of(problem) != EXCLUDE_BY_TOUCH);
}

static bool counts_all(const struct problem *problem) {
    return stage_counts(problem) && !state_shows_arrival(problem);
}

static size_t stage_cell_bytes(const struct problem *problem) {
    return state_bytes(problem) + stage_counts(problem) * sizeof(unsigned);
}

/* Where states and counts would crowd each other out of the L2 cache, each gets a pass of its own.
 */
static bool counts_apart(const struct problem *problem, const struct gpu *gpu, int lanes) {
    double cells = traffic_of(problem).reach / (double)strew_dtype_size(problem->type.out);
    double cell_bytes = (double)state_bytes(problem) + (double)sizeof(unsigned) / lanes;
    return counts_all(problem) && miss_rate(gpu, cells * cell_bytes) > 0;
}

static struct bid bid_staged(const struct task *task) {
    const struct problem *problem = task->problem;
    uint64_t room = ((15 << 20) + 40 * (uint64_t)entry_count(problem)) / stage_cell_bytes(problem);
    REFUSE_IF(problem->entry.size > UINT32_MAX, "it counts in 32 bits");
    REFUSE_IF(!is_dense(problem) || cell_count(problem) > room, "out is too large to stage");
    int lanes = pack_lanes(problem, pack_bytes(task));
    double operations = problem->reduce == STREW_PROD               ? 4
                        : problem->type.arg && !problem->type.count ? 1.5
                        : !counts_all(problem) ? (problem->reduce == STREW_SUM ? 1 : 1.3)
                        : counts_apart(problem, task->gpu, lanes) ? 2.5
                                                                  : 1.6;
    double stage = (double)(cell_count(problem) * stage_cell_bytes(problem));
    return (struct bid){
        .time = 2 * LAUNCH_TIME +
                stream_time(task->gpu, (problem->type.arg ? 3 : 2) * stage + task->traffic.table) +
                shares_time(task, operations, state_bytes(problem),
                            has_vector_atomics(task) && lanes > 1)};
}

static struct bid bid(const struct task *task) {
    const struct problem *problem = task->problem;
    const char *refusal = refuse_unless_free_order(problem);
    REFUSE_IF(refusal, refusal);
    if (task->in_scratch)
        return bid_staged(task);
    size_t size = strew_dtype_size(problem->type.out);
    REFUSE_IF(problem->reduce == STREW_MEAN || problem_has_tallies(problem) ||
                  accumulator_bytes(problem) != size,
              "out cannot hold this reduction's state");
    bool has_vectors = has_vector_atomics(task) && problem->slice.size % 2 == 0;
    double operations = problem->reduce == STREW_SUM    ? 1
                        : problem->reduce == STREW_PROD ? 2.5
                                                        : 1.3;
    double time = shares_time(task, operations, size, has_vectors) +
                  (starts_in_phase(problem) ? PHASE_TIME + leftover_time(task) : start_time(task));
    enum exclusion exclusion = exclusion_of(problem);
    if (exclusion == EXCLUDE_BY_TOUCH)
        time += shares_time(task, 1.1, size, has_vectors) - LAUNCH_TIME;
    return (struct bid){.time = time + (exclusion == EXCLUDE_NOTHING ? 0 : PHASE_TIME)};
}

/* Its cells are packs. */
static struct partials_argument lay_out_stage(const struct problem *problem, int lanes,
                                              struct carver *carver) {
    struct partials_argument stage = {.cells = cell_count(problem) / (uint64_t)lanes, .splits = 1};
    stage.states = carve(carver, cell_count(problem), state_bytes(problem));
    if (stage_counts(problem))
        stage.arrivals = carve(carver, stage.cells, sizeof *stage.arrivals);
    return stage;
}

static void prepare_stage(const struct problem *problem, struct schedule *schedule) {
    struct dim_set cells;
    struct carver carver = {0};
    problem_cells(problem, &cells);
    spec_define_rank(schedule_add(schedule, "atomic/stage", problem, TAKES_VALUES), "RANK", &cells);
    lay_out_stage(problem, schedule->units.lanes, &carver);
    schedule->workspace_size = carver.size;
}

static void prepare(const struct task *task, struct schedule *schedule) {
    const struct problem *problem = task->problem;
    enum exclusion exclusion = exclusion_of(problem);
    bool starts = !task->in_scratch && starts_in_phase(problem);
    if (!task->in_scratch) /* Phase 0 starts out, 1 is the atomics, and an exclusion adds one. */
        schedule->phases =
            (struct phases_argument){starts ? 0 : 1, exclusion == EXCLUDE_NOTHING ? 1 : 2};
    bool has_phases = schedule->phases.first < schedule->phases.last;
    schedule_pick_units(schedule, problem, pack_bytes(task));
    struct kernel_spec *spec =
        schedule_add(schedule, has_phases ? "atomic/phased" : "atomic/scatter", problem,
                     TAKES_INDEX | TAKES_VALUES | FLAT_RANKS);
    spec_define_number(spec, "STAGED", task->in_scratch && stage_counts(problem));
    spec_define_number(spec, "COUNTS", task->in_scratch && counts_all(problem));
    /* PARKS keeps long f32 sums accurate (see reduce/contention.cuh), and costs a short pass 5%.
     * That is worth a second kernel only for whole packs, and not beside the launches of a stage.
     */
    spec_define_number(spec, "PARKS",
                       task->in_scratch || schedule->units.lanes < MOST_LANES
                           ? problem_adds_singles(problem)
                           : shares_may_park(problem, schedule->units));
    if (has_phases)
        spec_define_number(spec, "EXCLUSION", exclusion);
    if (task->in_scratch)
        prepare_stage(problem, schedule);
    else if (exclusion == EXCLUDE_BY_WATCH)
        schedule->workspace_size = 16;
    if (!task->in_scratch && !starts)
        schedule_add_start(schedule, problem);
}

static strew_status enqueue_pass(struct run *run, void *states, unsigned *arrivals) {
    struct shares shares;
    run->operands.all.out = states;
    shares_lay_out(run, false, &shares);
    shares.atomic.arrivals = arrivals;
    return LAUNCH(run, COMBINE, shares.grid, &run->operands, &run->index, shares.items.axes,
                  shares.places.axes, &shares.atomic);
}

/* The product of the extents of the dimensions that lie closer together in out than `stride`. */
static int64_t size_within(const struct dim_set *set, int64_t stride) {
    int64_t size = 1;
    for (int i = 0; i < set->rank; i++)
        size *= llabs(set->dims[i].stride[OPERAND_OUT]) < llabs(stride) ? set->dims[i].extent : 1;
    return size;
}

/* Runs the passes as a scatter whose out is the stage. */
static strew_status fill_stage(struct run run, struct partials_argument stage) {
    const struct problem *problem = run.problem;
    struct problem staged = *problem;
    struct dim_set *sets[] = {&staged.batch, &staged.place, &staged.slice};
    for (size_t set = 0; set < sizeof sets / sizeof sets[0]; set++) {
        for (int i = 0; i < sets[set]->rank; i++) {
            int64_t *stride = &sets[set]->dims[i].stride[OPERAND_OUT];
            *stride = size_within(&problem->batch, *stride) *
                      size_within(&problem->place, *stride) * size_within(&problem->slice, *stride);
        }
    }
    run.problem = &staged;
    bool is_apart = counts_apart(problem, run.gpu, run.units.lanes);
    if (is_apart)
        TRY(enqueue_pass(&run, NULL, stage.arrivals));
    return enqueue_pass(&run, stage.states, is_apart ? NULL : stage.arrivals);
}

static strew_status enqueue_staged(struct run *run) {
    struct carver carver = {.base = run->workspace};
    struct partials_argument stage = lay_out_stage(run->problem, run->units.lanes, &carver);
    struct grid grid = {.blocks = divide_up(stage.cells, MERGE_THREADS), .threads = MERGE_THREADS};
    struct walk cells;
    walk_cells(&cells, run->problem, run->units);
    if (stage.cells > 0) /* with an arg, an empty state is all zeros */
        TRY(run->problem->type.arg
                ? run_zero(run, carver.base, carver.size)
                : LAUNCH(run, STAGE, grid, &run->operands, cells.axes, &stage, &(bool){false}));
    TRY(fill_stage(*run, stage));
    return LAUNCH(run, STAGE, grid, &run->operands, cells.axes, &stage, &(bool){true});
}

static strew_status enqueue(struct run *run) {
    struct phases_argument phases = run->schedule->phases;
    if (run->schedule->in_scratch)
        return enqueue_staged(run);
    if (phases.first == phases.last)
        return enqueue_pass(run, run->operands.all.out, NULL);
    struct shares shares;
    struct walk cells;
    shares_lay_out(run, true, &shares);
    walk_cells(&cells, run->problem, run->units);
    /* A sum that meets -0 writes the call's number here, to ask for a pass that corrects signs. If
     * old bytes match by chance that pass is harmless, so nothing clears them. */
    shares.atomic.zero_watch = run->workspace;
    if (phases.first == 0)
        shares.grid.blocks =
            most(shares.grid.blocks,
                 least(divide_up(cells.size, ATOMIC_THREADS),
                       run_cooperative_blocks(run, ATOMIC_THREADS, ATOMIC_RESIDENT_THREADS)));
    return LAUNCH_PHASES(run, COMBINE, shares.grid, &phases, &run->operands, &run->index,
                         shares.items.axes, shares.places.axes, &shares.atomic, cells.axes);
}

const struct gpu_strategy atomic_strategy = {bid, prepare, enqueue};
