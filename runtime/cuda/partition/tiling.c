#include "runtime/cuda/partition/tiling.h"

#include <stdlib.h>

enum { MOST_SHARDS = 4 };

void tiling_lines(const struct problem *problem, struct dim_set *lines) {
    lines->rank = 0;
    dim_set_add_all(lines, &problem->batch);
    dim_set_add_all(lines, &problem->slice);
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

/* The most cells of a tile that can get over RUN updates. */
static uint64_t long_cells(const struct tile_argument *tile) {
    return least(tile->places, tile->entries / (RUN + 1)) << tile->line_bits;
}

size_t tiling_shared_bytes(const struct problem *problem, const struct tile_argument *tile) {
    size_t cells = (size_t)tile->places << tile->line_bits << tile->copy_bits;
    if (problem->direction == DIRECTION_GATHER)
        return cells * strew_dtype_size(problem->type.out);
    if (problem->reduce == STREW_ASSIGN)
        return cells * sizeof(unsigned) * (problem->type.count ? 2 : 1);
    if (problem->deterministic) /* a record is two totals and a count, padded to a third */
        return cells * (state_bytes(problem) + sizeof(uint16_t)) +
               (long_cells(tile) + 1) * 3 * state_bytes(problem) +
               ORDERED_CLAIMS * sizeof(unsigned);
    cells += (size_t)tile->hot_copies * TILE_HOT_CELLS;
    size_t owner_words = tile->hot_copies ? TILE_HOT_CELLS : 0;
    size_t arrival_words =
        problem->reduce == STREW_MEAN || problem->type.count ? cells : divide_up(cells, 32);
    return cells * state_bytes(problem) + (owner_words + arrival_words) * sizeof(unsigned);
}

static bool fits_in(const struct problem *problem, const struct tile_argument *tile, size_t bytes) {
    return tiling_shared_bytes(problem, tile) <= bytes &&
           (!problem->deterministic || long_cells(tile) <= MOST_LONG_CELLS);
}

/* Drops lines, down to 2^fewest_bits, until the tile fits in `bytes`. */
static bool shrink_to(const struct problem *problem, struct tile_argument *tile,
                      uint64_t fewest_bits, size_t bytes) {
    while (!fits_in(problem, tile, bytes) && tile->line_bits > fewest_bits)
        tile->line_bits--;
    return fits_in(problem, tile, bytes);
}

/* Cuts the lines of a reduction in any order, each of whose shards then reads all their entries. */
static bool shard_to(const struct problem *problem, struct tile_argument *tile, size_t bytes) {
    bool can_shard = problem->reduce != STREW_ASSIGN && !problem->deterministic;
    while (can_shard && !fits_in(problem, tile, bytes) && tile->shards < MOST_SHARDS)
        tile->places = (unsigned)divide_up(tile->line_places, ++tile->shards);
    return fits_in(problem, tile, bytes);
}

static bool fit_one_copy(const struct problem *problem, const struct gpu *gpu,
                         struct tiling *tiling) {
    if (problem->place.size == 0 ||
        problem->place.size > (int64_t)MOST_SHARDS * gpu->shared_per_block)
        return false;
    tiling_lines(problem, &tiling->lines);
    struct tile_argument *tile = &tiling->tile;
    *tile = (struct tile_argument){
        .lines = (uint64_t)tiling->lines.size,
        .entries = (uint64_t)problem->entry.size,
        .places = (unsigned)problem->place.size,
        .shards = 1,
        .line_places = (unsigned)problem->place.size,
        .splits = 1,
        .lines_are_inner = lines_are_inner(problem, &tiling->lines),
    };

    /* A team gets about two rounds of loads from its line. Inner lines also need neighbours, to
     * fill a cache line if there is room, and else a half or a quarter of one. */
    enum { BLOCK_BITS = 9, CACHE_LINE_BITS = 7 };
    uint64_t team_bits =
        least(bits_for(divide_up(most(tile->entries, tile->places), 2 * IN_FLIGHT)), BLOCK_BITS);
    uint64_t neighbour_bits = CACHE_LINE_BITS - bits_for(strew_dtype_size(problem->type.out));
    uint64_t line_bits = tile->lines_are_inner
                             ? most(BLOCK_BITS - team_bits, neighbour_bits)
                             : BLOCK_BITS - most(team_bits, least(bits_for(tile->entries), 3));
    tile->line_bits = (unsigned)least(line_bits, bits_for(tile->lines));
    size_t room = (size_t)gpu->shared_per_block;
    /* An ordered block often waits at a barrier, so it needs company more than neighbours. */
    if (!shrink_to(problem, tile,
                   tile->lines_are_inner ? neighbour_bits - 1 - problem->deterministic : 0,
                   (size_t)gpu->shared_per_multiprocessor * 5 / 16) &&
        !shrink_to(problem, tile, tile->lines_are_inner ? neighbour_bits - 2 : 0, room) &&
        !shard_to(problem, tile, room))
        return false;

    bool is_alone =
        2 * tiling_shared_bytes(problem, tile) > (size_t)gpu->shared_per_multiprocessor - 2048;
    tiling->threads = is_alone ? MOST_BLOCK_THREADS : 1U << BLOCK_BITS;
    tile->long_cells = (unsigned)long_cells(tile);
    tiling->tiles = divide_up(tile->lines, UINT64_C(1) << tile->line_bits) * tile->shards;
    return true;
}

/* Gives each cell as many copies as pay, if a block reduces `entries` of a line. They keep threads
 * apart that want the same cell. */
static void add_copies(const struct problem *problem, struct tiling *tiling, uint64_t entries) {
    enum { MOST_COPIES = 64, COPIES_BYTES = 36 << 10 };
    struct tile_argument *tile = &tiling->tile;
    uint64_t team = tiling->threads >> tile->line_bits;
    /* Clearing and joining them must cost less than the entries do. */
    uint64_t affordable = entries / tile->places / 2;
    while (2U << tile->copy_bits <= least(least(team, MOST_COPIES), affordable) &&
           2 * tiling_shared_bytes(problem, tile) <= COPIES_BYTES)
        tile->copy_bits++;
}

void tiling_add_hot_copies(const struct problem *problem, const struct gpu *gpu, unsigned threads,
                           struct tile_argument *tile) {
    enum { MANY_PLACES = 1024 };
    if (tile->places < MANY_PLACES || (tile->lines_are_inner && tile->line_bits >= 3))
        return;
    tile->hot_copies = threads / WARP;
    if (!fits_in(problem, tile, (size_t)gpu->shared_per_block))
        tile->hot_copies = 0;
}

uint64_t tiling_longest_sum(const struct problem *problem, const struct tile_argument *tile) {
    /* Without copies, a warp folds the updates of any cell that gets more than half of them. */
    return problem_may_drift(problem) && !problem->deterministic
               ? tile->entries / tile->splits >> most(tile->copy_bits, 1)
               : 0;
}

uint64_t tiling_resident_blocks(const struct task *task, const struct tiling *tiling) {
    enum { RESERVED_PER_BLOCK = 1024 };
    const struct gpu *gpu = task->gpu;
    uint64_t by_memory = (uint64_t)gpu->shared_per_multiprocessor /
                         (tiling_shared_bytes(task->problem, &tiling->tile) + RESERVED_PER_BLOCK);
    uint64_t by_threads =
        least(gpu->threads_per_multiprocessor, TILE_RESIDENT_THREADS) / tiling->threads;
    return (uint64_t)gpu->multiprocessors * most(least(by_memory, by_threads), 1);
}

/* Shares each tile's entries among blocks, as far as the partial results have room. */
static bool split(const struct task *task, struct tiling *tiling) {
    enum { PARTIALS_BYTES = 15 << 20 };
    const struct problem *problem = task->problem;
    struct tile_argument *tile = &tiling->tile;
    /* In shards, a hot cell would be slower than under global atomics. */
    if (tiling_partial_bytes(problem) > PARTIALS_BYTES || tile->shards > 1)
        return false;
    uint64_t team = tiling->threads >> tile->line_bits;
    uint64_t room =
        (PARTIALS_BYTES + 8 * (uint64_t)entry_count(problem)) / tiling_partial_bytes(problem);
    uint64_t useful = divide_up(tile->entries, most(team * IN_FLIGHT, tile->places));

    uint64_t sharers = most((uint64_t)task->gpu->multiprocessors / tiling->tiles, 1);
    add_copies(problem, tiling, tile->entries / sharers);
    uint64_t wanted = tiling_resident_blocks(task, tiling) / tiling->tiles;
    if (problem_may_drift(problem))
        wanted = most(wanted, tile->entries / (team * RAREST_PARKING));
    tile->splits = (unsigned)most(least(wanted, least(room, useful)), 1);
    return true;
}

bool tiling_fit(const struct task *task, struct tiling *tiling) {
    if (!fit_one_copy(task->problem, task->gpu, tiling))
        return false;
    if (task->in_scratch)
        return split(task, tiling);
    /* With a multiprocessor to itself and many rounds to go, a block takes all the threads it can.
     */
    uint64_t items = tiling->tile.entries << tiling->tile.line_bits;
    if (tiling->tiles <= (uint64_t)task->gpu->multiprocessors &&
        items > 4 * IN_FLIGHT * tiling->threads)
        tiling->threads = MOST_BLOCK_THREADS;
    if (task->problem->reduce != STREW_ASSIGN && !task->problem->deterministic)
        add_copies(task->problem, tiling, tiling->tile.entries);
    return true;
}

double tiling_run_bytes(const struct problem *problem, const struct tiling *tiling,
                        enum operand operand) {
    const struct dim_set *along =
        operand == problem_table(problem) ? &problem->place : &problem->entry;
    const struct tile_argument *tile = &tiling->tile;
    const struct dim_set *inner = tile->lines_are_inner ? &tiling->lines : along;
    double size = (double)strew_dtype_size(problem->type.out);
    if (inner->rank > 0 && innermost_stride(inner, operand) > 1)
        return size;
    bool is_cut = tile->lines_are_inner && tiling->tiles > tile->shards;
    return is_cut ? ldexp(size, (int)tile->line_bits) : INFINITY;
}
