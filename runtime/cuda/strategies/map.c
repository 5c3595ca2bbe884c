/* map: one flat loop over out, or a team of threads for each sum. */
#include "runtime/cuda/strategies/strategy.h"

static const char *const formula_names[] = {
#define X(name, expression) "FORMULA_" #name,
    FORMULAS(X)
#undef X
};

/* In the order of the bits of STILL. */
static const enum operand inputs[] = {OPERAND_UPDATES, OPERAND_WEIGHTS, OPERAND_DATA,
                                      OPERAND_SECOND};

enum { INPUT_COUNT = sizeof inputs / sizeof *inputs };

static bool is_sum(const struct problem *problem) {
    return problem->slice.rank > 0;
}

/* The set whose innermost dimension a thread's lanes lie along. */
static const struct dim_set *items_of(const struct problem *problem) {
    return is_sum(problem) ? &problem->slice : &problem->entry;
}

static bool is_aligned_apart_from(const struct problem *problem, const struct dim *row,
                                  enum operand operand) {
    const struct dim_set *sets[] = {&problem->entry, &problem->slice, &problem->place};
    int64_t bits = operand == OPERAND_UPDATES ? problem->source.stride : 0;
    for (size_t set = 0; set < sizeof sets / sizeof sets[0]; set++)
        for (const struct dim *dim = sets[set]->dims; dim < sets[set]->dims + sets[set]->rank;
             dim++)
            bits |= dim == row ? 0 : dim->stride[operand];
    return bits % MAP_LANES == 0;
}

static bool is_packed(const struct problem *problem, const struct dim *row, enum operand operand) {
    return row->stride[operand] == 1 && is_aligned_apart_from(problem, row, operand);
}

/* Whether lanes can share a place. If so, `*still` marks the inputs that they share too. */
static bool has_lanes(const struct problem *problem, int *still) {
    const struct dim_set *items = items_of(problem);
    if (items->rank == 0 || problem->alignment < WIDEST_PACK)
        return false;
    const struct dim *row = &items->dims[items->rank - 1];
    if (row->extent % MAP_LANES || row->stride[OPERAND_INDEX] || row->stride[COLUMN_ORDINAL] ||
        !(is_sum(problem) || is_packed(problem, row, OPERAND_OUT)))
        return false;
    int mask = 0;
    for (int i = 0; i < INPUT_COUNT; i++) {
        if (row->stride[inputs[i]] == 0)
            mask |= 1 << i;
        else if (!is_packed(problem, row, inputs[i]))
            return false;
    }
    *still = mask;
    return true;
}

static void prepare(const struct task *task, struct schedule *schedule) {
    const struct problem *problem = task->problem;
    int still = 0;
    int lanes = has_lanes(problem, &still) ? MAP_LANES : 1;
    schedule->units =
        (struct units){lanes, schedule->forces_wide || needs_wide_offsets(problem, 1)};
    schedule->alignment = lanes > 1 ? WIDEST_PACK : 1;

    struct kernel_spec *spec = schedule_add(schedule, is_sum(problem) ? "map/sum" : "map/each",
                                            problem, TAKES_THREADS | PLACE_RANK | SLICE_RANK);
    spec_define(spec, "FORMULA", formula_names[problem->map.formula]);
    spec_define(spec, "FLOAT", strew_dtype_name(problem->map.float_dtype));
    for (int operand = 0; operand <= OPERAND_SECOND; operand++)
        spec_define_type(spec, problem, operand);
    spec_define_number(spec, "LANES", lanes);
    spec_define_number(spec, "STILL", still);
    spec_define_rank(spec, "RANK", &problem->entry);
}

/* Offsets count elements here, since each operand has a size of its own. */
static void walk_in_lanes(struct walk *walk, const struct dim_set *set, int lanes, bool is_wide) {
    struct dim_set cut = *set;
    if (lanes > 1) {
        struct dim *row = &cut.dims[cut.rank - 1];
        row->extent /= lanes;
        for (int operand = 0; operand < COLUMN_COUNT; operand++)
            row->stride[operand] *= lanes;
    }
    walk_set(walk, &cut, (struct units){1, is_wide});
}

static strew_status enqueue(struct run *run) {
    const struct problem *problem = run->problem;
    struct units units = run->units;
    struct {
        struct map_argument formula;
        struct operands_argument operands;
    } map = {{(int)problem->map.factor, problem->map.adds}, run->operands.all};
    struct walk items, places;
    walk_in_lanes(&items, items_of(problem), units.lanes, units.is_wide);
    walk_in_lanes(&places, &problem->place, 1, units.is_wide);
    if (!is_sum(problem))
        return LAUNCH(run, 0, run_flat_grid(run, items.size), &map, items.axes, places.axes,
                      &items.size);

    struct walk entries;
    walk_in_lanes(&entries, &problem->entry, 1, units.is_wide);
    unsigned team_bits = (unsigned)bits_for(
        divide_up(least((uint64_t)problem->slice.size, PARTIAL_SUMS), MAP_LANES));
    unsigned threads = run->schedule->threads;
    struct grid grid = {.blocks = divide_up(entries.size << team_bits, threads),
                        .threads = threads};
    return LAUNCH(run, 0, grid, &map, entries.axes, places.axes, &entries.size, items.axes,
                  &items.size, &team_bits);
}

const struct gpu_strategy map_strategy = {.prepare = prepare, .enqueue = enqueue};
