/* staged: atomics for what out cannot accumulate itself, a mean or a type under 32 bits. They go to
 * a table of totals and counts in the workspace, from which each cell is then settled. */
#include "runtime/cuda/strategies/atomics.h"
#include "runtime/cuda/strategy.h"
#include "runtime/error.h"

enum { CLEAR, COMBINE, SETTLE };

static size_t cell_bytes(const struct problem *problem) {
    return accumulator_bytes(problem) + sizeof(unsigned);
}

static const char *refusal(const struct problem *problem, const struct gpu *gpu) {
    (void)gpu;
    const char *reason = refuse_unless_free_order(problem);
    if (reason)
        return reason;
    if (problem->reduce == STREW_ASSIGN)
        return "it does not assign";
    if (problem->entry.size > UINT32_MAX)
        return "it counts in 32 bits";
    return stage_refusal(problem, cell_bytes(problem));
}

/* Where totals and counts would crowd each other out of the L2 cache, each gets a pass of its own.
 */
static bool counts_apart(const struct problem *problem, const struct gpu *gpu) {
    double cells = traffic_of(problem).reach / (double)strew_dtype_size(problem->dtype);
    return gpu_miss_rate(gpu, cells * (double)cell_bytes(problem)) > 0;
}

static double estimate(const struct problem *problem, const struct gpu *gpu) {
    double table = (double)stage_cells(problem) * (double)cell_bytes(problem);
    double operations = problem->reduce == STREW_PROD ? 4 : counts_apart(problem, gpu) ? 2.5 : 1.6;
    return 2 * LAUNCH_TIME + gpu_stream_time(gpu, 2 * table + traffic_of(problem).table) +
           atomics_time(problem, gpu, operations, accumulator_bytes(problem), 1);
}

static struct partials_argument lay_out(const struct problem *problem, struct carver *carver) {
    struct partials_argument stage = {.cells = stage_cells(problem), .splits = 1};
    stage.totals = carve(carver, stage.cells, accumulator_bytes(problem));
    stage.arrivals = carve(carver, stage.cells, sizeof *stage.arrivals);
    return stage;
}

static void prepare(const struct problem *problem, const struct gpu *gpu,
                    struct schedule *schedule) {
    (void)gpu;
    struct dim_set cells;
    problem_cells(problem, &cells);
    schedule_pick_units(schedule, problem, 1);
    schedule_add(schedule, "stage_clear", problem, TAKES_REDUCE);
    struct kernel_spec *combine =
        schedule_add(schedule, "scatter_atomic", problem, TAKES_INDEX | TAKES_REDUCE);
    spec_define_ranks(combine, problem, RANK_GATHERED | RANK_PLACE);
    spec_define_number(combine, "STAGED", true);
    spec_define_number(
        schedule_add(schedule, "stage_settle", problem, TAKES_REDUCE | TAKES_OFFSETS), "RANK",
        (int)most(cells.rank, 1));
    struct carver carver = {0};
    lay_out(problem, &carver);
    schedule->workspace_size = carver.size;
}

static strew_status enqueue(const struct run *run) {
    struct partials_argument stage =
        lay_out(run->problem, &(struct carver){.base = run->buffers.workspace});
    struct grid grid = {.blocks = divide_up(stage.cells, MERGE_THREADS), .threads = MERGE_THREADS};
    TRY(LAUNCH(run, CLEAR, grid, &stage));

    struct problem staged;
    struct run into_stage = *run;
    stage_address(run->problem, &staged);
    into_stage.problem = &staged;
    bool is_apart = counts_apart(run->problem, run->gpu);
    if (is_apart) {
        into_stage.buffers.out = NULL;
        TRY(atomics_launch(&into_stage, COMBINE, stage.arrivals));
    }
    into_stage.buffers.out = stage.totals;
    TRY(atomics_launch(&into_stage, COMBINE, is_apart ? NULL : stage.arrivals));

    struct tensors_argument tensors = run_tensors(run);
    struct dim_set cell_dims;
    struct walk cells;
    problem_cells(run->problem, &cell_dims);
    walk_set(&cells, &cell_dims, run->schedule->units);
    return LAUNCH(run, SETTLE, grid, &tensors, cells.axes, &stage);
}

const struct strategy staged_strategy = {"staged", refusal, estimate, prepare, enqueue};
