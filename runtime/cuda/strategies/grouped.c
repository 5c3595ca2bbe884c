/* grouped: sort by destination, then reduce each group in the deterministic order and write its
 * cell once. It serves every scatter, and its time hardly depends on skew. */
#include "runtime/cuda/partition/grouping.h"
#include "runtime/cuda/partition/routing.h"
#include "runtime/cuda/strategies/strategy.h"

enum { NARROW_COLUMNS = 4 };

/* Following out costs a memory access for each element of the updates, if they lie the other way.
 * Following the updates scatters the writes instead, so those must be fewer. */
static enum cell_order order_for(const struct problem *problem, const struct gpu *gpu) {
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

static struct bid bid(const struct task *task) {
    const struct problem *problem = task->problem;
    const struct gpu *gpu = task->gpu;
    const struct traffic *traffic = &task->traffic;
    REFUSE_IF(problem->direction == DIRECTION_GATHER, "it only scatters");
    REFUSE_IF(problem->direction == DIRECTION_SCATTER && problem->entry.size == 0,
              "there are no entries");
    bool assigns = problem->reduce == STREW_ASSIGN;
    double reached = fmin(traffic->gathered, traffic->table);
    double reach = traffic->gathered * traffic->reach / (traffic->table + 1);
    if (problem->type.source_index)
        reach *= (double)problem->source.extent / (double)problem->entry.size;
    double read =
        (traffic->gathered_run < 32 ? 1.5 : 1) *
        random_time(gpu, assigns ? reached : traffic->gathered, traffic->gathered_run, reach);
    if (traffic->beside > 0 && !problem->sorted)
        read += random_time(gpu, traffic->beside, traffic->beside / (double)entry_count(problem),
                            traffic->beside);
    double write =
        problem->start != START_IN_PLACE && is_dense(problem)
            ? leftover_time(task)
            : start_time(task) + 2 * random_time(gpu, reached, traffic->table_run, traffic->reach);
    /* Narrow packs leave too few bytes in flight, so that latency sets the pace. */
    double row_packs = (double)problem->slice.size / pack_lanes(problem, WIDEST_PACK);
    double slots = (double)(is_dense(problem) ? destination_count(problem) : entry_count(problem));
    double loaded = assigns ? 0 : (double)entry_count(problem);
    double latency =
        compute_time(gpu, row_packs * (GROUP_CYCLES * slots + GROUP_ENTRY_CYCLES * loaded));
    /* However few the groups are, a thread goes through its own a few loads at a time. */
    double rounds = fmin(loaded / fmax(slots, 1), RUN) / IN_FLIGHT;
    return (struct bid){.time = grouping_time(task) +
                                (1 + grouping_has_pieces(problem)) * LAUNCH_TIME +
                                rounds * LOAD_TIME + fmax(read + write, latency)};
}

static struct group_partials_argument carve_partials(const struct problem *problem,
                                                     const struct schedule *schedule,
                                                     const struct grouping *grouping,
                                                     struct carver *carver) {
    bool has_pieces = problem->direction == DIRECTION_SCATTER && grouping_has_pieces(problem);
    uint64_t rows = has_pieces ? grouping->groups.pieces_per_level : 0;
    uint64_t elements = rows * (uint64_t)problem->slice.size;
    struct group_partials_argument partials = {
        .row_packs = (uint64_t)(problem->slice.size / schedule->units.lanes)};
    partials.totals = carve(carver, elements, accumulator_bytes(problem));
    if (problem->type.source_index)
        partials.contributions =
            carve(carver, rows * partials.row_packs, sizeof *partials.contributions);
    if (problem->type.arg)
        partials.winners = carve(carver, elements, sizeof *partials.winners);
    return partials;
}

enum { LINK_BYTES = 8 };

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

static void *carve_links(const struct problem *problem, const struct schedule *schedule,
                         struct carver *carver) {
    return carve(carver, schedule->keyed.has_links ? (uint64_t)entry_count(problem) : 0,
                 LINK_BYTES);
}

static void add_reduce_kernels(const struct problem *problem, struct schedule *schedule) {
    if (schedule->keyed.has_links)
        schedule_add(schedule, "grouped/links", problem, TAKES_VALUES | TAKES_THREADS | ENTRY_RANK);
    struct kernel_spec *reduce = schedule_add(schedule, "grouped/reduce", problem,
                                              TAKES_VALUES | TAKES_THREADS | KEYED_RANKS);
    spec_define_key(reduce, schedule);
    spec_define_number(reduce, "HAS_LINKS", schedule->keyed.has_links);
    spec_define_number(reduce, "COLUMNS", schedule->keyed.columns);
    if (grouping_has_pieces(problem))
        spec_define_key(schedule_add(schedule, "grouped/join", problem,
                                     TAKES_VALUES | DESTINATION_RANK | SLICE_RANK),
                        schedule);
    if (!schedule->keyed.is_dense)
        schedule_add_start(schedule, problem);
}

static void prepare(const struct task *task, struct schedule *schedule) {
    const struct problem *problem = task->problem;
    const struct gpu *gpu = task->gpu;
    schedule_pick_units(schedule, problem, WIDEST_PACK);
    grouping_prepare(problem, schedule);
    routing_prepare(problem, schedule);
    schedule->keyed.has_links = wants_links(problem, gpu, schedule->units);
    schedule->keyed.order = order_for(problem, gpu);
    schedule->keyed.columns = columns_for(problem, schedule->units, schedule->keyed.order);
    if (problem->direction == DIRECTION_SCATTER)
        add_reduce_kernels(problem, schedule);

    struct carver carver = {0};
    struct grouping grouping;
    grouping_lay_out(problem, schedule, &(struct groups){0}, &carver, &grouping);
    routing_lay_out(problem, schedule, &carver);
    carve_partials(problem, schedule, &grouping, &carver);
    carve_links(problem, schedule, &carver);
    schedule->workspace_size = carver.size;
}

/* walk_slots nests its axes by their strides in out. This is the stride to give it for the rows:
 * the true one, the largest to go row by row, or 0 to go column by column. */
static int64_t slot_stride(enum cell_order order, const struct walk *destinations) {
    if (order == AS_IN_OUT)
        return destinations->axes[destinations->rank - 1].stride[OPERAND_OUT];
    return order == BY_ROWS ? INT64_MAX : 0;
}

static strew_status enqueue_reduce(struct run *run, struct groups_argument *groups,
                                   struct group_partials_argument partials, void *links) {
    const struct problem *problem = run->problem;
    struct units units = run->units;
    bool has_links = run->schedule->keyed.has_links;
    int reduce = grouping_kernel_count(problem, run->schedule) + has_links;
    struct walk entries, destinations, piece_items, slot_items;
    walk_entries(&entries, problem, units);
    walk_destinations(&destinations, problem, units);
    walk_slots(&piece_items, problem, units, 1, INT64_MAX);
    walk_slots(&slot_items, problem, units,
               run->schedule->keyed.is_dense ? groups->destinations : entries.size,
               slot_stride(run->schedule->keyed.order, &destinations));
    if (run->schedule->keyed.columns > 1) {
        walk_keep_first_part(&piece_items, run->schedule->keyed.columns, units);
        walk_keep_first_part(&slot_items, run->schedule->keyed.columns, units);
    }

    if (has_links)
        TRY(LAUNCH(run, reduce - 1, run_flat_grid(run, entries.size), &run->operands, entries.axes,
                   &entries.size, &links));

    uint64_t most_pieces = grouping_has_pieces(problem) ? groups->pieces_per_level : 0;
    unsigned threads = run->schedule->threads;
    unsigned piece_blocks = (unsigned)least(divide_up(most_pieces * piece_items.size, threads),
                                            run_resident_blocks(run, threads));
    uint64_t slot_blocks = divide_up(slot_items.size, threads);
    struct grid grid = {.blocks = problem->type.source_index ? most(piece_blocks, slot_blocks)
                                                             : piece_blocks + slot_blocks,
                        .threads = threads};
    TRY(LAUNCH(run, reduce, grid, &run->operands, groups, destinations.axes, piece_items.axes,
               &partials, entries.axes, &links, slot_items.axes, &slot_items.size, &piece_blocks));

    walk_slots(&piece_items, problem, units, 1, INT64_MAX); /* a join takes whole rows */
    grid = (struct grid){.blocks = least(divide_up(most_pieces * piece_items.size, JOIN_THREADS),
                                         run_resident_blocks(run, 2 * JOIN_THREADS)),
                         .threads = JOIN_THREADS};
    return LAUNCH(run, reduce + 1, grid, &run->operands, groups, destinations.axes,
                  piece_items.axes, &partials);
}

static strew_status enqueue(struct run *run) {
    const struct problem *problem = run->problem;
    struct carver carver = {.base = run->workspace};
    struct grouping grouping;
    grouping_lay_out(problem, run->schedule, run->groups, &carver, &grouping);
    TRY(grouping_enqueue(run, &grouping));
    if (problem->direction == DIRECTION_GROUP)
        return routing_enqueue(run, &grouping.groups,
                               routing_lay_out(problem, run->schedule, &carver));
    struct group_partials_argument partials =
        carve_partials(problem, run->schedule, &grouping, &carver);
    return enqueue_reduce(run, &grouping.groups, partials,
                          carve_links(problem, run->schedule, &carver));
}

const struct gpu_strategy grouped_strategy = {bid, prepare, enqueue};
