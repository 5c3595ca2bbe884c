#include "runtime/cuda/strategies/reducing.h"

#include "runtime/base/error.h"

enum { NARROW_COLUMNS = 4 };

/* Following out costs a memory access for each element of the updates, if they lie the other way.
 * Following the updates scatters the writes instead, so those must be fewer. */
enum cell_order reducing_order(const struct problem *problem, const struct gpu *gpu) {
    if (problem->slice.rank != 1)
        return AS_IN_OUT;
    const int64_t *along_row = problem->slice.dims[0].stride;
    int64_t reads = problem->reduce == STREW_ASSIGN ? 0 : entry_count(problem);
    if (along_row[OPERAND_UPDATES] == 1 && along_row[OPERAND_OUT] != 1)
        return reads >= 2 * destination_count(problem) || !is_dense(problem) ? BY_ROWS : AS_IN_OUT;

    /* A column of transposed updates is read at random, so it must stay in the L2 cache. */
    double bytes = traffic_of(problem).gathered;
    bool is_transposed = problem->entry.rank == 1 &&
                         problem->entry.dims[0].stride[OPERAND_UPDATES] == 1 &&
                         along_row[OPERAND_UPDATES] >= problem->entry.size;
    bool only_columns_fit =
        bytes > gpu->l2_bytes &&
        bytes / (double)problem->slice.size * NARROW_COLUMNS <= gpu->l2_bytes / 2.0;
    return is_transposed && only_columns_fit && reads >= 4 * destination_count(problem) ? BY_COLUMNS
                                                                                        : AS_IN_OUT;
}

/* Finding a group's entries costs more than reducing one narrow pack, so a thread then reduces
 * four. Only the plainest kernels have the registers for that, and it only pays along the rows of
 * out. */
static int columns_for(const struct problem *problem, struct units units, enum cell_order order) {
    int64_t lanes = units.lanes;
    bool is_narrow = lanes <= 2 && lanes * (int64_t)strew_dtype_size(problem->type.out) <= 4;
    bool has_long_rows = problem->slice.rank == 1 && problem->slice.size >= 8 * lanes &&
                         (problem->slice.dims[0].stride[OPERAND_OUT] == 1 || order == BY_ROWS);
    bool is_plain = !units.is_wide && !problem->type.source_index && !problem->type.weights &&
                    !problem->type.arg;
    return is_narrow && has_long_rows && is_plain ? NARROW_COLUMNS : 1;
}

/* Whether sources and weights would each be read out of order, from beyond the L2 cache. */
static bool wants_links(const struct problem *problem, const struct gpu *gpu, struct units units) {
    if (!problem->type.source_index || !problem->type.weights ||
        problem->type.weights == STREW_F64 || problem->type.offsets || problem->sorted ||
        units.is_wide)
        return false;
    for (int i = 0; i < problem->slice.rank; i++)
        if (problem->slice.dims[i].stride[OPERAND_WEIGHTS])
            return false;
    size_t bytes =
        strew_dtype_size(problem->type.source_index) + strew_dtype_size(problem->type.weights);
    return entry_count(problem) * (int64_t)bytes > gpu->l2_bytes;
}

static void define_reducer(struct kernel_spec *spec, const struct schedule *schedule) {
    spec_define_number(spec, "HAS_LINKS", schedule->keyed.has_links);
    spec_define_number(spec, "COLUMNS", schedule->keyed.columns);
}

void reducing_prepare(const struct problem *problem, const struct gpu *gpu,
                      struct schedule *schedule) {
    const unsigned takes = TAKES_VALUES | KEYED_RANKS;
    bool is_at_once = schedule->keyed.buckets.use == BUCKETS_AT_ONCE,
         is_in_buckets = schedule->keyed.buckets.use == BUCKETS_REDUCE;
    schedule->keyed.has_links = !is_at_once && wants_links(problem, gpu, schedule->units);
    schedule->keyed.order = reducing_order(problem, gpu);
    schedule->keyed.columns = columns_for(problem, schedule->units, schedule->keyed.order);
    if (schedule->keyed.has_links)
        schedule_add(schedule, "grouped/links", problem, TAKES_VALUES | TAKES_THREADS | ENTRY_RANK);
    if (is_at_once || is_in_buckets)
        define_reducer(buckets_add_kernel(schedule, "bucket/reduce", problem, takes | TAKES_INDEX),
                       schedule);
    if (is_at_once)
        return;
    if (!buckets_are_runs(&schedule->keyed.buckets)) {
        struct kernel_spec *reduce =
            schedule_add(schedule, "grouped/reduce", problem, takes | TAKES_THREADS);
        spec_define_key(reduce, schedule);
        define_reducer(reduce, schedule);
    }
    if (grouping_has_pieces(problem))
        spec_define_key(schedule_add(schedule, "grouped/join", problem,
                                     TAKES_VALUES | DESTINATION_RANK | SLICE_RANK),
                        schedule);
    if (!schedule->keyed.is_dense)
        schedule_add_start(schedule, problem);
}

struct reducing reducing_lay_out(const struct problem *problem, const struct schedule *schedule,
                                 const struct grouping *grouping, struct carver *carver) {
    enum { LINK_BYTES = 8 };
    uint64_t rows = grouping_has_pieces(problem) ? grouping->groups.pieces_per_level : 0;
    uint64_t elements = rows * (uint64_t)problem->slice.size;
    struct group_partials_argument partials = {
        .row_packs = (uint64_t)(problem->slice.size / schedule->units.lanes)};
    partials.totals = carve(carver, elements, accumulator_bytes(problem));
    if (problem->type.source_index)
        partials.contributions =
            carve(carver, rows * partials.row_packs, sizeof *partials.contributions);
    if (problem->type.arg)
        partials.winners = carve(carver, elements, sizeof *partials.winners);
    uint64_t links = schedule->keyed.has_links ? (uint64_t)entry_count(problem) : 0;
    return (struct reducing){partials, carve(carver, links, LINK_BYTES)};
}

/* What the kernels share. They are launched in the order of the schedule. */
struct reduction {
    struct run *run;
    int next_kernel;
    struct grouping *grouping;
    struct reducing scratch;
    struct walk entries, destinations;
    struct walk rows, items; /* the packs of a row, and the threads that reduce them */
};

/* The first parameters of each kernel with a Reducer. */
#define REDUCER_ARGUMENTS(reduction)                                                               \
    &(reduction)->run->operands, &(reduction)->grouping->groups, (reduction)->destinations.axes,   \
        (reduction)->items.axes, &(reduction)->scratch.partials, (reduction)->entries.axes,        \
        &(reduction)->scratch.links

/* For a loop over the items of all pieces, whose number only the device knows. */
static uint64_t piece_blocks(const struct reduction *reduction, const struct walk *items,
                             unsigned threads) {
    uint64_t pieces = grouping_has_pieces(reduction->run->problem)
                          ? reduction->grouping->groups.pieces_per_level
                          : 0;
    return divide_up(pieces * items->size, threads);
}

/* walk_slots nests its axes by their strides in out. This is the stride to give it for the rows:
 * the true one, the largest to go row by row, or 0 to go column by column. */
static int64_t slot_stride(enum cell_order order, const struct walk *destinations) {
    if (order == AS_IN_OUT)
        return destinations->axes[destinations->rank - 1].stride[OPERAND_OUT];
    return order == BY_ROWS ? INT64_MAX : 0;
}

static strew_status enqueue_slots(struct reduction *reduction) {
    struct run *run = reduction->run;
    const struct schedule *schedule = run->schedule;
    struct walk slots;
    walk_slots(&slots, run->problem, run->units,
               schedule->keyed.is_dense ? reduction->grouping->groups.destinations
                                        : reduction->entries.size,
               slot_stride(schedule->keyed.order, &reduction->destinations));
    if (schedule->keyed.columns > 1)
        walk_keep_first_part(&slots, schedule->keyed.columns, run->units);
    unsigned threads = schedule->threads;
    unsigned for_pieces = (unsigned)least(piece_blocks(reduction, &reduction->items, threads),
                                          run_resident_blocks(run, threads));
    uint64_t for_slots = divide_up(slots.size, threads);
    struct grid grid = {.blocks = run->problem->type.source_index ? most(for_pieces, for_slots)
                                                                  : for_pieces + for_slots,
                        .threads = threads};
    return LAUNCH(run, reduction->next_kernel++, grid, REDUCER_ARGUMENTS(reduction), slots.axes,
                  &slots.size, &for_pieces, &(struct buckets_argument){0});
}

/* Only the device knows how many there are, so blocks loop over their pieces and their places. */
static strew_status enqueue_hot_buckets(struct reduction *reduction) {
    struct run *run = reduction->run;
    struct buckets_argument *buckets = &reduction->grouping->buckets;
    TRY(buckets_enqueue_parts(run, buckets, &reduction->grouping->groups));
    unsigned threads = run->schedule->threads;
    uint64_t blocks = least(divide_up(buckets->entries * reduction->items.size, threads),
                            run_resident_blocks(run, threads));
    unsigned for_pieces =
        (unsigned)least(piece_blocks(reduction, &reduction->items, threads), blocks);
    struct grid grid = {.blocks = blocks + (run->problem->type.source_index ? 0 : for_pieces),
                        .threads = threads};
    return LAUNCH(run, reduction->next_kernel++, grid, REDUCER_ARGUMENTS(reduction),
                  reduction->items.axes, &(uint64_t){0}, &for_pieces, buckets);
}

static strew_status enqueue_buckets(struct reduction *reduction) {
    struct run *run = reduction->run;
    const struct bucketing *bucketing = &run->schedule->keyed.buckets;
    struct buckets_argument *buckets = &reduction->grouping->buckets;
    if (buckets->carried) { /* an entry's number is now its address there */
        run->operands.all.updates = buckets->carried;
        reduction->entries.axes[0].stride[OPERAND_UPDATES] = 1;
    }
    struct grid grid = buckets_grid(bucketing);
    TRY(LAUNCH(run, reduction->next_kernel++, grid, REDUCER_ARGUMENTS(reduction),
               reduction->rows.axes, buckets, &run->index));
    if (bucketing->use == BUCKETS_AT_ONCE)
        return STREW_OK;
    if (!buckets_are_runs(bucketing))
        return enqueue_hot_buckets(reduction);
    grid.blocks = run_resident_blocks(run, grid.threads);
    return LAUNCH(run, BUCKET_PARTS, grid, &run->operands, &reduction->grouping->groups,
                  reduction->destinations.axes, &reduction->scratch.partials, buckets);
}

static strew_status enqueue_join(struct reduction *reduction) {
    struct run *run = reduction->run;
    struct grid grid = {.blocks = least(piece_blocks(reduction, &reduction->rows, JOIN_THREADS),
                                        run_resident_blocks(run, 2 * JOIN_THREADS)),
                        .threads = JOIN_THREADS};
    return LAUNCH(run, reduction->next_kernel, grid, &run->operands, &reduction->grouping->groups,
                  reduction->destinations.axes, reduction->rows.axes, &reduction->scratch.partials);
}

strew_status reducing_enqueue(struct run *run, struct grouping *grouping,
                              struct reducing reducing) {
    const struct problem *problem = run->problem;
    const struct schedule *schedule = run->schedule;
    struct reduction reduction; /* too large to clear for every call */
    reduction.run = run;
    reduction.next_kernel = grouping_kernel_count(problem, schedule);
    reduction.grouping = grouping;
    reduction.scratch = reducing;
    walk_entries(&reduction.entries, problem, run->units);
    walk_destinations(&reduction.destinations, problem, run->units);
    walk_slots(&reduction.rows, problem, run->units, 1, INT64_MAX);
    walk_slots(&reduction.items, problem, run->units, 1, INT64_MAX);
    if (schedule->keyed.columns > 1)
        walk_keep_first_part(&reduction.items, schedule->keyed.columns, run->units);

    if (schedule->keyed.buckets.use == BUCKETS_AT_ONCE)
        return enqueue_buckets(&reduction);
    if (schedule->keyed.has_links)
        TRY(LAUNCH(run, reduction.next_kernel++, run_flat_grid(run, reduction.entries.size),
                   &run->operands, reduction.entries.axes, &reduction.entries.size,
                   &reduction.scratch.links));
    TRY(schedule->keyed.buckets.use == BUCKETS_REDUCE ? enqueue_buckets(&reduction)
                                                      : enqueue_slots(&reduction));
    return enqueue_join(&reduction);
}
