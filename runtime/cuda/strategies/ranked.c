/* ranked: a minimum or a maximum with its arg, by atomics on a stage whose cells hold a value and
 * an ordinal as one integer. Order does not matter to it, so it is deterministic too. */
#include "runtime/cuda/strategies/atomics.h"
#include "runtime/cuda/strategy.h"
#include "runtime/dtype.h"
#include "runtime/error.h"

enum { COMBINE, SETTLE, STANDING_BYTES = 8 };

static const char *refusal(const struct problem *problem, const struct gpu *gpu) {
    (void)gpu;
    if (!problem->fused.has_arg || problem->reduce == STREW_ASSIGN)
        return "it only finds a minimum or a maximum with its arg";
    struct problem plain = *problem;
    plain.fused.has_arg = false;
    const char *reason = refuse_unless_indexed_scatter(&plain);
    if (reason)
        return reason;
    if (strew_dtype_size(problem->dtype) > 4 || needs_wide_offsets(problem, 1))
        return "a value and its position must each fit in 32 bits";
    return stage_refusal(problem, STANDING_BYTES);
}

static double estimate(const struct problem *problem, const struct gpu *gpu) {
    double stage = STANDING_BYTES * (double)stage_cells(problem);
    return 2 * LAUNCH_TIME + gpu_stream_time(gpu, 3 * stage + traffic_of(problem).table) +
           atomics_time(problem, gpu, 1.5, STANDING_BYTES, 1);
}

static void prepare(const struct problem *problem, const struct gpu *gpu,
                    struct schedule *schedule) {
    (void)gpu;
    struct dim_set cells;
    struct problem standings = *problem;
    standings.dtype = STREW_U64;
    standings.reduce = STREW_MAX;
    standings.alignment = STANDING_BYTES;
    problem_cells(problem, &cells);
    schedule_pick_units(schedule, problem, 1);
    struct kernel_spec *combine =
        schedule_add(schedule, "scatter_atomic", &standings, TAKES_INDEX | TAKES_REDUCE);
    spec_define_ranks(combine, problem, RANK_GATHERED | RANK_PLACE);
    spec_define_number(combine, "STAGED", false);
    spec_define(combine, "RANKED_BY", strew_reduce_name(problem->reduce));
    spec_define(combine, "INPUT", strew_dtype_name(problem->dtype));
    spec_define(combine, "INPUT_WORD",
                strew_dtype_name(dtype_unsigned(strew_dtype_size(problem->dtype))));
    spec_define_number(schedule_add(schedule, "ranked_settle", problem,
                                    TAKES_REDUCE | TAKES_FUSED | TAKES_OFFSETS),
                       "RANK", (int)most(cells.rank, 1));
    schedule->workspace_size = STANDING_BYTES * stage_cells(problem);
}

static strew_status enqueue(const struct run *run) {
    void *standings = run->buffers.workspace;
    uint64_t count = stage_cells(run->problem);
    struct problem staged;
    struct run into_stage = *run;
    stage_address(run->problem, &staged);
    into_stage.problem = &staged;
    into_stage.buffers.out = standings;
    if (count > 0)
        TRY(run_zero(run, standings, STANDING_BYTES * count));
    TRY(atomics_launch(&into_stage, COMBINE, NULL));

    struct tensors_argument tensors = run_tensors(run);
    struct tallies_argument tallies = {.arg = (long long *)run->buffers.arg};
    struct dim_set cell_dims;
    struct walk cells;
    problem_cells(run->problem, &cell_dims);
    walk_set(&cells, &cell_dims, run->schedule->units);
    struct grid grid = {.blocks = divide_up(count, MERGE_THREADS), .threads = MERGE_THREADS};
    return LAUNCH(run, SETTLE, grid, &tensors, cells.axes, &standings, &count, &tallies);
}

const struct strategy ranked_strategy = {"ranked", refusal, estimate, prepare, enqueue};
