/* private: when tiles are too few to fill the card, as in a histogram, many blocks each reduce a
 * share of the entries into a copy of one, and a second kernel merges the copies. */
#include "runtime/cuda/strategies/tiling.h"
#include "runtime/cuda/strategy.h"
#include "runtime/error.h"

enum { REDUCE, MERGE };
enum { PARTIALS_BYTES = 15 << 20 };

static uint64_t partial_bytes(const struct problem *problem) {
    return (uint64_t)(destination_count(problem) * problem->slice.size) *
           (accumulator_bytes(problem) + sizeof(unsigned));
}

static bool fit(const struct problem *problem, const struct gpu *gpu, struct tiling *tiling) {
    if (!tiling_fit(problem, gpu, tiling) || partial_bytes(problem) > PARTIALS_BYTES)
        return false;
    struct tile_argument *tile = &tiling->tile;
    uint64_t team = tiling->threads >> tile->line_bits;
    uint64_t room = (PARTIALS_BYTES + 8 * (uint64_t)entry_count(problem)) / partial_bytes(problem);
    uint64_t useful = divide_up(tile->entries, most(team * IN_FLIGHT, tile->places));

    uint64_t sharers = most((uint64_t)gpu->multiprocessors / tiling->tiles, 1);
    tiling_add_copies(problem, tiling, tile->entries / sharers);
    uint64_t wanted = tiling_resident_blocks(problem, gpu, tiling) / tiling->tiles;
    if (problem_may_drift(problem))
        wanted = most(wanted, tile->entries / (team * RAREST_PARKING));
    tile->splits = (unsigned)most(least(wanted, least(room, useful)), 1);
    /* While the copies are small beside the entries, more of them cost less than parking does. */
    uint64_t waves = divide_up(tiling_longest_sum(problem, tile), LONGEST_SAFE_SUM);
    if (waves > 1 && waves * tile->splits <= least(room, tile->entries / tile->places / 256))
        tile->splits *= (unsigned)waves;
    return tile->entries / tile->splits < 1 << 30; /* a block counts arrivals in 32 bits */
}

static const char *refusal(const struct problem *problem, const struct gpu *gpu) {
    const char *reason = refuse_unless_free_order(problem);
    if (reason)
        return reason;
    if (problem->reduce == STREW_ASSIGN)
        return "it does not assign";
    struct tiling tiling;
    return fit(problem, gpu, &tiling) ? NULL : "out is too large to copy for each block";
}

static double estimate(const struct problem *problem, const struct gpu *gpu) {
    struct tiling tiling;
    fit(problem, gpu, &tiling);
    double partials = 2.0 * tiling.tile.splits * (double)partial_bytes(problem);
    double rounds =
        (double)((uint64_t)tiling.tile.places << tiling.tile.line_bits) / tiling.threads;
    return 2 * LAUNCH_TIME + 2.5 + 0.05 * rounds + gpu_stream_time(gpu, partials) +
           tiling_entries_time(problem, gpu, &tiling, tiling.tiles * tiling.tile.splits);
}

static struct partials_argument lay_out(const struct problem *problem, unsigned splits,
                                        struct carver *carver) {
    struct partials_argument partials = {
        .cells = (uint64_t)(destination_count(problem) * problem->slice.size), .splits = splits};
    partials.totals = carve(carver, partials.cells * splits, accumulator_bytes(problem));
    partials.arrivals = carve(carver, partials.cells * splits, sizeof *partials.arrivals);
    return partials;
}

/* In the order in which tile_reduce.cu numbers them. */
static void list_cells(const struct problem *problem, const struct tile_argument *tile,
                       struct dim_set *cells) {
    struct dim_set lines;
    tiling_lines(problem, &lines);
    const struct dim_set *outer = tile->lines_are_inner ? &problem->place : &lines;
    const struct dim_set *inner = tile->lines_are_inner ? &lines : &problem->place;
    cells->rank = 0;
    dim_set_add_cells(cells, outer->dims, outer->rank);
    dim_set_add_cells(cells, inner->dims, inner->rank);
    dim_set_merge(cells);
}

static void prepare(const struct problem *problem, const struct gpu *gpu,
                    struct schedule *schedule) {
    struct tiling tiling;
    struct dim_set cells;
    fit(problem, gpu, &tiling);
    tiling_prepare(problem, &tiling, schedule);
    spec_define_number(&schedule->specs[REDUCE], "SPLIT", true);
    list_cells(problem, &tiling.tile, &cells);
    spec_define_number(schedule_add(schedule, "tile_merge", problem, TAKES_REDUCE | TAKES_OFFSETS),
                       "RANK", (int)most(cells.rank, 1));
    struct carver carver = {0};
    lay_out(problem, tiling.tile.splits, &carver);
    schedule->workspace_size = carver.size;
}

static strew_status enqueue(const struct run *run) {
    const struct tile_argument *tile = &run->schedule->tile;
    struct carver carver = {.base = run->buffers.workspace};
    struct partials_argument partials = lay_out(run->problem, tile->splits, &carver);
    TRY(tiling_launch(run, partials));

    struct tensors_argument tensors = run_tensors(run);
    struct dim_set cell_dims;
    struct walk cells;
    list_cells(run->problem, tile, &cell_dims);
    walk_set(&cells, &cell_dims, run->schedule->units);
    struct grid grid = {.blocks = divide_up(partials.cells, WARP), .threads = MERGE_THREADS};
    return LAUNCH(run, MERGE, grid, &tensors, cells.axes, &partials);
}

const struct strategy private_strategy = {"private", refusal, estimate, prepare, enqueue};
