/* tile: a block holds whole lines of the table in shared memory, and reads or writes each once.
 *
 * Where tiles are too few to fill the card, as in a histogram, many blocks each reduce a split of
 * the entries into a private copy of one. They leave those in scratch, for a second kernel to
 * merge. A deterministic reduction has a kernel of its own, and no splits. */
#include "runtime/base/dtype.h"
#include "runtime/cuda/partition/tiling.h"
#include "runtime/cuda/strategies/strategy.h"

enum { MAIN, MERGE };
enum { SHARED_WITHOUT_OPT_IN = 48 << 10 };

static bool parks(const struct problem *problem, const struct tile_argument *tile) {
    return tiling_longest_sum(problem, tile) > LONGEST_SAFE_SUM;
}

/* A chunk takes a round for each entry that meets another in its cell, until warps take turns. */
static double ordered_time(const struct task *task, const struct tiling *tiling) {
    enum { MOST_MEETINGS = 4 };
    const struct tile_argument *tile = &tiling->tile;
    double items = (double)(tile->entries << tile->line_bits);
    double meetings = fmin(items, IN_FLIGHT * tiling->threads) /
                      (double)((uint64_t)tile->places << tile->line_bits);
    uint64_t resident = tiling_resident_blocks(task, tiling);
    double blocks = (double)(divide_up(tiling->tiles, resident) * resident);
    double alone = TURN_CYCLES * task->gpu->multiprocessors / (double)resident;
    return compute_time(task->gpu,
                        blocks * items *
                            (meetings > MOST_MEETINGS ? ORDERED_CYCLES + alone
                                                      : ORDERED_CYCLES * (1 + meetings / 2)));
}

/* Of going through all entries once. It is infinite if a sum would drift, since each thread parks
 * only once. */
static double sweep_time(const struct task *task, const struct tiling *tiling) {
    const struct problem *problem = task->problem;
    const struct tile_argument *tile = &tiling->tile;
    bool gathers = problem->direction == DIRECTION_GATHER;
    double items = (double)(tiling->tiles << tile->line_bits) * (double)tile->entries;
    double runs =
        task->traffic.gathered / tiling_run_bytes(problem, tiling, problem_gathered(problem));
    double busy =
        fmax(entries_time(task) + stream_time(task->gpu, 2 * TILE_RUN_BYTES * runs),
             compute_time(task->gpu, items * (gathers ? TILE_GATHER_CYCLES : TILE_SCATTER_CYCLES)));
    if (problem->deterministic)
        return fmax(busy, ordered_time(task, tiling));
    /* With too few blocks, each waits out every round of its loads. */
    double rounds = items / ((double)tiling->tiles * tile->splits * tiling->threads * IN_FLIGHT);
    if (parks(problem, tile) && rounds * IN_FLIGHT > 2 * RAREST_PARKING)
        return INFINITY;
    bool loads_index_alone = !gathers && problem->reduce == STREW_ASSIGN;
    return fmax(busy,
                rounds * LOAD_TIME *
                    (0.25 + (loads_index_alone ? 0.4 : 1) * tiling->threads / MOST_BLOCK_THREADS));
}

static const char *refuse_unless_ordered(const struct problem *problem) {
    if (problem->type.source_index || dtype_kind_of(problem->type.out) == KIND_COMPLEX)
        return "it keeps the deterministic order only for real numbers without a source";
    if (problem->entry.size > (int64_t)RUN * RUN * RUN)
        return "its lines are too long to keep in the deterministic order";
    return refuse_unless_indexed_scatter(problem);
}

static const char *refuse(const struct task *task) {
    const struct problem *problem = task->problem;
    if (!task->in_scratch && problem->deterministic)
        return refuse_unless_ordered(problem);
    if (task->in_scratch || problem->reduce != STREW_ASSIGN)
        return refuse_unless_free_order(problem);
    return problem->direction == DIRECTION_GATHER ? NULL : refuse_unless_indexed_scatter(problem);
}

static struct bid bid(const struct task *task) {
    const struct problem *problem = task->problem;
    const char *refusal = refuse(task);
    struct tiling tiling;
    REFUSE_IF(refusal, refusal);
    REFUSE_IF(!tiling_fit(task, &tiling), task->in_scratch
                                              ? "out is too large to copy for each block"
                                              : "its lines do not fit in shared memory");
    const struct tile_argument *tile = &tiling.tile;
    REFUSE_IF(tile->entries / tile->splits > 1 << 30, "a block counts its entries in 32 bits");
    double cells = (double)((uint64_t)tile->places << tile->line_bits) / tiling.threads;
    double time = LAUNCH_TIME + sweep_time(task, &tiling);
    if (task->in_scratch)
        return (struct bid){
            .time =
                time + LAUNCH_TIME + 2 * PHASE_TIME + COPY_CELL_TIME * cells +
                stream_time(task->gpu, 2.0 * tile->splits * (double)tiling_partial_bytes(problem))};
    int passes = problem->direction == DIRECTION_SCATTER && problem->start != START_FILL ? 2 : 1;
    double runs = task->traffic.table / tiling_run_bytes(problem, &tiling, problem_table(problem));
    return (struct bid){
        .time = time + TILE_CELL_TIME * cells +
                passes * stream_time(task->gpu, task->traffic.table + TILE_RUN_BYTES * runs)};
}

static struct partials_argument lay_out(const struct problem *problem, unsigned splits,
                                        struct carver *carver) {
    struct partials_argument partials = {.cells = cell_count(problem), .splits = splits};
    partials.states = carve(carver, partials.cells * splits, state_bytes(problem));
    partials.arrivals = carve(carver, partials.cells * splits, sizeof *partials.arrivals);
    return partials;
}

/* In the order in which tile/reduce.cu numbers them. */
static void list_cells(const struct problem *problem, const struct tile_argument *tile,
                       const struct dim_set *lines, struct dim_set *cells) {
    const struct dim_set *outer = tile->lines_are_inner ? &problem->place : lines;
    const struct dim_set *inner = tile->lines_are_inner ? lines : &problem->place;
    cells->rank = 0;
    dim_set_add_cells(cells, outer->dims, outer->rank);
    dim_set_add_cells(cells, inner->dims, inner->rank);
    dim_set_merge(cells);
}

static void prepare(const struct task *task, struct schedule *schedule) {
    const struct problem *problem = task->problem;
    struct tiling tiling;
    tiling_fit(task, &tiling);
    schedule_pick_units(schedule, problem, 1);
    /* Teams must divide the block. */
    if (!schedule->forces_threads || schedule->threads % (1U << tiling.tile.line_bits) != 0)
        schedule->threads = tiling.threads;
    if (task->in_scratch) /* a short sweep would not repay their cost */
        tiling_add_hot_copies(problem, task->gpu, schedule->threads, &tiling.tile);
    schedule->wants_shared = problem->deterministic ||
                             tiling_shared_bytes(problem, &tiling.tile) > SHARED_WITHOUT_OPT_IN;
    schedule->tile = tiling.tile;
    bool reduces = problem->reduce != STREW_ASSIGN;
    const char *name = problem->deterministic                   ? "tile/ordered"
                       : reduces                                ? "tile/reduce"
                       : problem->direction == DIRECTION_GATHER ? "tile/gather"
                                                                : "tile/assign";
    struct kernel_spec *spec = schedule_add(
        schedule, name, problem, TAKES_INDEX | TAKES_VALUES | TAKES_THREADS | PLACE_RANK);
    spec_define_rank(spec, "LINE_RANK", &tiling.lines);
    spec_define_rank(spec, "ENTRY_RANK", &problem->entry);
    if (reduces && !problem->deterministic) {
        spec_define_number(spec, "HAS_SHARDS", tiling.tile.shards > 1);
        spec_define_number(spec, "HAS_HOT_COPIES", tiling.tile.hot_copies > 0);
        /* Beside those, or in a large block, it costs too little to be worth two kernels. */
        spec_define_number(
            spec, "PARKS",
            parks(problem, &tiling.tile) ||
                (problem_adds_singles(problem) &&
                 (tiling.tile.hot_copies > 0 || schedule->threads == MOST_BLOCK_THREADS)));
    }
    if (!task->in_scratch)
        return;
    struct dim_set cells;
    struct carver carver = {0};
    list_cells(problem, &tiling.tile, &tiling.lines, &cells);
    spec_define_rank(schedule_add(schedule, "tile/merge", problem, TAKES_VALUES), "RANK", &cells);
    lay_out(problem, tiling.tile.splits, &carver);
    schedule->workspace_size = carver.size;
}

static strew_status enqueue(struct run *run) {
    const struct problem *problem = run->problem;
    const struct schedule *schedule = run->schedule;
    struct tile_argument tile = schedule->tile;
    tile.entries = (uint64_t)problem->entry.size;
    uint64_t round = (uint64_t)(schedule->threads >> tile.line_bits) * IN_FLIGHT * tile.splits;
    if (parks(problem, &schedule->tile))
        tile.parking_span = (unsigned)most(tile.entries / round, COMMONEST_PARKING / IN_FLIGHT);
    struct partials_argument partials = {0};
    if (schedule->in_scratch)
        partials = lay_out(problem, tile.splits, &(struct carver){.base = run->workspace});
    struct dim_set line_dims, cell_dims;
    struct walk lines, entries, places;
    tiling_lines(problem, &line_dims);
    walk_set(&lines, &line_dims, run->units);
    walk_set(&entries, &problem->entry, run->units);
    walk_set(&places, &problem->place, run->units);
    struct grid grid = {.blocks = divide_up(tile.lines, UINT64_C(1) << tile.line_bits) *
                                  tile.shards * tile.splits,
                        .threads = schedule->threads,
                        .shared_bytes = tiling_shared_bytes(problem, &schedule->tile)};
    TRY(LAUNCH(run, MAIN, grid, &run->operands, &run->index, lines.axes, entries.axes, places.axes,
               &tile, &partials));
    if (!schedule->in_scratch)
        return STREW_OK;

    struct walk *cells = &lines;
    list_cells(problem, &tile, &line_dims, &cell_dims);
    walk_set(cells, &cell_dims, run->units);
    grid =
        (struct grid){.blocks = divide_up(partials.cells, WARP),
                      .threads = tile.splits > MERGE_THREADS ? MOST_MERGE_THREADS : MERGE_THREADS};
    return LAUNCH(run, MERGE, grid, &run->operands, cells->axes, &partials);
}

const struct gpu_strategy tile_strategy = {bid, prepare, enqueue};
