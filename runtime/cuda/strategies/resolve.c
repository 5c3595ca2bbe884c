/* resolve: a thread for each entry finds its place. */
#include "runtime/cuda/strategy.h"

static const char *origin_of(const struct problem *problem) {
    return problem->has_groups            ? "from_groups"
           : problem->fused.offsets_dtype ? "from_offsets"
                                          : "from_index";
}

static void prepare(const struct problem *problem, const struct gpu *gpu,
                    struct schedule *schedule) {
    (void)gpu;
    schedule->units = (struct units){1, schedule->forces_wide || needs_wide_offsets(problem, 1)};
    struct kernel_spec *spec =
        schedule_add(schedule, "resolve", problem, TAKES_OFFSETS | TAKES_THREADS);
    spec_define(spec, "FROM", origin_of(problem));
    spec_define(spec, "INDEX", strew_dtype_name(problem->index_dtype));
    spec_define_number(spec, "COMPONENTS",
                       problem->fused.offsets_dtype ? 1 : problem->components.count);
    if (problem->fused.source_dtype)
        spec_define(spec, "SOURCE", strew_dtype_name(problem->fused.source_dtype));
    spec_define(spec, "PLACE", strew_dtype_name(problem->dtype));
    spec_define_number(spec, "RANK", (int)most(problem->entry.rank, 1));
}

static strew_status enqueue(const struct run *run) {
    const struct problem *problem = run->problem;
    const struct groups *groups = &run->buffers.groups;
    struct resolve_argument argument = {
        .places = run->buffers.out,
        .sources = run->buffers.second,
        .order = groups->order,
        .sorted_places = groups->places,
        .entries = (uint64_t)problem->entry.size,
        .destinations = (uint64_t)problem->place.size,
    };
    if (problem->has_groups)
        argument.kept = (const char *)groups->offsets +
                        argument.destinations * strew_dtype_size(problem->index_dtype);

    struct index_values index;
    struct index_values source_index;
    struct walk entries;
    (problem->fused.offsets_dtype ? run_offsets : run_index)(run, &index);
    run_source_index(run, &source_index);
    walk_set(&entries, &problem->entry, run->schedule->units);
    uint64_t checks = problem->fused.offsets_dtype ? argument.destinations + 1 : 0;
    unsigned threads = run->schedule->threads;
    struct grid grid = {.blocks = divide_up(most(argument.entries, checks), threads),
                        .threads = threads};
    return LAUNCH(run, 0, grid, &argument, &index, &source_index, entries.axes);
}

const struct strategy resolve_strategy = {"resolve", .prepare = prepare, .enqueue = enqueue};
