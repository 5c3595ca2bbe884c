/* resolve: a thread for each entry finds its place. */
#include "runtime/cuda/strategies/strategy.h"

static void prepare(const struct task *task, struct schedule *schedule) {
    const struct problem *problem = task->problem;
    schedule->units.is_wide = schedule->forces_wide || needs_wide_offsets(problem, 1);
    struct kernel_spec *spec =
        schedule_add(schedule, "map/resolve", problem, TAKES_INDEX | TAKES_THREADS);
    spec_define_number(spec, "HAS_OFFSETS", problem->type.offsets != 0);
    spec_define_type(spec, problem, OPERAND_OUT);
    spec_define_type(spec, problem, OPERAND_SOURCE);
    spec_define_rank(spec, "RANK", &problem->entry);
}

static strew_status enqueue(struct run *run) {
    const struct problem *problem = run->problem;
    uint64_t destinations = (uint64_t)problem->place.size;
    struct walk entries;
    walk_set(&entries, &problem->entry, run->units);
    uint64_t checks = problem->type.offsets ? destinations + 1 : 0;
    unsigned threads = run->schedule->threads;
    struct grid grid = {.blocks = divide_up(most(entries.size, checks), threads),
                        .threads = threads};
    return LAUNCH(run, 0, grid, &run->operands, &run->index, entries.axes, &entries.size,
                  &destinations);
}

const struct gpu_strategy resolve_strategy = {.prepare = prepare, .enqueue = enqueue};
