#include "runtime/cuda/strategies/tiling.h"

#include <math.h>
#include <stdlib.h>

void tiling_lines(const struct problem *problem, struct dim_set *lines) {
    lines->rank = 0;
    for (int i = 0; i < problem->batch.rank; i++)
        dim_set_add(lines, problem->batch.dims[i]);
    for (int i = 0; i < problem->slice.rank; i++)
        dim_set_add(lines, problem->slice.dims[i]);
    dim_set_sort(lines, problem_table(problem));
    dim_set_sort(lines, problem_gathered(problem));
    dim_set_merge(lines);
}

static int64_t innermost_stride(const struct dim_set *set, enum operand operand) {
    return set->rank ? llabs(set->dims[set->rank - 1].stride[operand]) : INT64_MAX;
}

/* The gathered tensor decides, since it comes with the index. Unless it is broadcast. */
static bool lines_are_inner(const struct problem *problem, const struct dim_set *lines) {
    int64_t line = innermost_stride(lines, problem_gathered(problem));
    int64_t entry = innermost_stride(&problem->entry, problem_gathered(problem));
    if (line && entry)
        return line < entry;
    return innermost_stride(lines, problem_table(problem)) <
           innermost_stride(&problem->place, problem_table(problem));
}

size_t tiling_shared_bytes(const struct problem *problem, const struct tile_argument *tile) {
    size_t cells = (size_t)tile->places << tile->line_bits << tile->copy_bits;
    if (problem->direction == DIRECTION_GATHER)
        return cells * strew_dtype_size(problem->dtype);
    if (problem->reduce == STREW_ASSIGN)
        return cells * sizeof(unsigned);
    size_t arrival_words = problem->reduce == STREW_MEAN ? cells : divide_up(cells, 32);
    return cells * accumulator_bytes(problem) + arrival_words * sizeof(unsigned);
}

/* Drops lines, down to 2^fewest_bits, until the tile fits in `bytes`. */
static bool shrink_to(const struct problem *problem, struct tile_argument *tile,
                      uint64_t fewest_bits, size_t bytes) {
    while (tiling_shared_bytes(problem, tile) > bytes && tile->line_bits > fewest_bits)
        tile->line_bits--;
    return tiling_shared_bytes(problem, tile) <= bytes;
}

bool tiling_fit(const struct problem *problem, const struct gpu *gpu, struct tiling *tiling) {
    if (problem->place.size == 0 || problem->place.size > gpu->shared_per_block)
        return false;
    struct dim_set lines;
    tiling_lines(problem, &lines);
    struct tile_argument *tile = &tiling->tile;
    *tile = (struct tile_argument){
        .lines = (uint64_t)lines.size,
        .entries = (uint64_t)problem->entry.size,
        .places = (unsigned)problem->place.size,
        .splits = 1,
        .lines_are_inner = lines_are_inner(problem, &lines),
    };

    /* A team gets about two rounds of loads from its line. Inner lines also need neighbours, to
     * fill a cache line if there is room, and else a half or a quarter of one. */
    enum { BLOCK_BITS = 9, CACHE_LINE_BITS = 7 };
    uint64_t team_bits =
        least(bits_for(divide_up(most(tile->entries, tile->places), 2 * IN_FLIGHT)), BLOCK_BITS);
    uint64_t neighbour_bits = CACHE_LINE_BITS - bits_for(strew_dtype_size(problem->dtype));
    uint64_t line_bits = tile->lines_are_inner
                             ? most(BLOCK_BITS - team_bits, neighbour_bits)
                             : BLOCK_BITS - most(team_bits, least(bits_for(tile->entries), 3));
    tile->line_bits = (unsigned)least(line_bits, bits_for(tile->lines));
    if (!shrink_to(problem, tile, tile->lines_are_inner ? neighbour_bits - 1 : 0,
                   (size_t)gpu->shared_per_multiprocessor * 5 / 16) &&
        !shrink_to(problem, tile, tile->lines_are_inner ? neighbour_bits - 2 : 0,
                   (size_t)gpu->shared_per_block))
        return false;

    bool is_alone =
        2 * tiling_shared_bytes(problem, tile) > (size_t)gpu->shared_per_multiprocessor - 2048;
    tiling->threads = is_alone ? 1024 : 1U << BLOCK_BITS;
    tiling->tiles = divide_up(tile->lines, UINT64_C(1) << tile->line_bits);
    return true;
}

void tiling_add_copies(const struct problem *problem, struct tiling *tiling, uint64_t entries) {
    enum { MOST_COPIES = 64, COPIES_BYTES = 36 << 10 };
    struct tile_argument *tile = &tiling->tile;
    uint64_t team = tiling->threads >> tile->line_bits;
    /* Clearing and joining them must cost less than the entries do. */
    uint64_t affordable = entries / tile->places / 2;
    while (2U << tile->copy_bits <= least(least(team, MOST_COPIES), affordable) &&
           2 * tiling_shared_bytes(problem, tile) <= COPIES_BYTES)
        tile->copy_bits++;
}

uint64_t tiling_longest_sum(const struct problem *problem, const struct tile_argument *tile) {
    /* Without copies, a warp folds the updates of any cell that gets more than half of them. */
    return problem_may_drift(problem) ? tile->entries / tile->splits >> most(tile->copy_bits, 1)
                                      : 0;
}

uint64_t tiling_resident_blocks(const struct problem *problem, const struct gpu *gpu,
                                const struct tiling *tiling) {
    enum { RESERVED_PER_BLOCK = 1024 };
    uint64_t by_memory = (uint64_t)gpu->shared_per_multiprocessor /
                         (tiling_shared_bytes(problem, &tiling->tile) + RESERVED_PER_BLOCK);
    uint64_t by_threads =
        least(gpu->threads_per_multiprocessor, TILE_RESIDENT_THREADS) / tiling->threads;
    return (uint64_t)gpu->multiprocessors * most(least(by_memory, by_threads), 1);
}

double tiling_run_bytes(const struct problem *problem, const struct tiling *tiling,
                        enum operand operand) {
    struct dim_set lines;
    tiling_lines(problem, &lines);
    const struct dim_set *along =
        operand == problem_table(problem) ? &problem->place : &problem->entry;
    const struct tile_argument *tile = &tiling->tile;
    const struct dim_set *inner = tile->lines_are_inner ? &lines : along;
    double size = (double)strew_dtype_size(problem->dtype);
    if (inner->rank > 0 && innermost_stride(inner, operand) > 1)
        return size;
    bool is_cut = tile->lines_are_inner && tiling->tiles > 1;
    return is_cut ? ldexp(size, (int)tile->line_bits) : INFINITY;
}

double tiling_entries_time(const struct problem *problem, const struct gpu *gpu,
                           const struct tiling *tiling, uint64_t blocks) {
    struct traffic traffic = traffic_of(problem);
    double items = (double)(tiling->tiles << tiling->tile.line_bits) * (double)tiling->tile.entries;
    double per_item = problem->direction == DIRECTION_GATHER ? 3.9 : 2.7;
    double run_bytes = tiling_run_bytes(problem, tiling, problem_gathered(problem));
    double runs = gpu_time(gpu, traffic.gathered / run_bytes, 20);
    double busy = fmax(gpu_stream_time(gpu, traffic.index + traffic.gathered) + runs,
                       gpu_time(gpu, items, per_item));
    /* With too few blocks, each waits out every round of its loads. */
    double rounds = items / ((double)blocks * tiling->threads * IN_FLIGHT);
    if (tiling_longest_sum(problem, &tiling->tile) > LONGEST_SAFE_SUM &&
        rounds * IN_FLIGHT > 2 * RAREST_PARKING)
        return INFINITY;
    bool loads_index_alone =
        problem->direction == DIRECTION_SCATTER && problem->reduce == STREW_ASSIGN;
    double round = 0.25 + (loads_index_alone ? 0.4 : 1) * tiling->threads / 1024;
    return fmax(busy, round * rounds);
}

void tiling_prepare(const struct problem *problem, const struct tiling *tiling,
                    struct schedule *schedule) {
    struct dim_set lines;
    tiling_lines(problem, &lines);
    schedule_pick_units(schedule, problem, 1);
    /* Teams must divide the block. */
    if (!schedule->forces_threads || schedule->threads % (1U << tiling->tile.line_bits) != 0)
        schedule->threads = tiling->threads;
    struct kernel_spec *spec = problem->direction == DIRECTION_GATHER
                                   ? schedule_add(schedule, "tile_gather", problem,
                                                  TAKES_INDEX | TAKES_PACK | TAKES_THREADS)
                               : problem->reduce == STREW_ASSIGN
                                   ? schedule_add(schedule, "tile_assign", problem,
                                                  TAKES_INDEX | TAKES_PACK | TAKES_THREADS)
                                   : schedule_add(schedule, "tile_reduce", problem,
                                                  TAKES_INDEX | TAKES_REDUCE | TAKES_THREADS);
    spec_define_number(spec, "LINE_RANK", (int)most(lines.rank, 1));
    spec_define_number(spec, "ENTRY_RANK", (int)most(problem->entry.rank, 1));
    spec_define_ranks(spec, problem, RANK_PLACE);

    if (problem->reduce != STREW_ASSIGN)
        spec_define_number(spec, "PARKS",
                           tiling_longest_sum(problem, &tiling->tile) > LONGEST_SAFE_SUM);
    schedule->shared_bytes = tiling_shared_bytes(problem, &tiling->tile);
    schedule->tile = tiling->tile;
}

strew_status tiling_launch(const struct run *run, struct partials_argument partials) {
    const struct problem *problem = run->problem;
    const struct schedule *schedule = run->schedule;
    struct tensors_argument tensors = run_tensors(run);
    struct tile_argument tile = schedule->tile;
    tile.entries = (uint64_t)problem->entry.size;
    uint64_t round = (uint64_t)(schedule->threads >> tile.line_bits) * IN_FLIGHT * tile.splits;
    tile.parking_span = (unsigned)most(tile.entries / round, COMMONEST_PARKING / IN_FLIGHT);
    struct index_values index;
    struct dim_set line_dims;
    struct walk lines;
    struct walk entries;
    struct walk places;
    run_index(run, &index);
    tiling_lines(problem, &line_dims);
    walk_set(&lines, &line_dims, schedule->units);
    walk_set(&entries, &problem->entry, schedule->units);
    walk_set(&places, &problem->place, schedule->units);

    struct grid grid = {
        .blocks = divide_up(tile.lines, UINT64_C(1) << tile.line_bits) * tile.splits,
        .threads = schedule->threads,
        .shared_bytes = schedule->shared_bytes,
    };
    return LAUNCH(run, 0, grid, &tensors, &index, lines.axes, entries.axes, places.axes, &tile,
                  &partials);
}
