#include "runtime/cuda/partition/buckets.h"

#include "runtime/base/dtype.h"

enum {
    RESIDENT_THREADS = 1024,
    SMALLEST_TILE_BITS = 11, /* one batch for each thread */
    FEW_ENTRIES = MOST_BUCKET_THREADS * BUCKET_SHARE,
};

static uint64_t capacity_of(unsigned threads) {
    return (uint64_t)threads * BUCKET_SHARE;
}

/* A block that finds its own entries needs a second list for that. */
static uint64_t list_room(const struct bucketing *bucketing) {
    return capacity_of(bucketing->threads) * (bucketing->use == BUCKETS_AT_ONCE ? 2 : 1);
}

/* A block's counters, one for each warp and key, take turns with its list of entries. */
static size_t shared_bytes(unsigned threads, uint64_t entries, uint64_t keys) {
    return most(entries * sizeof(unsigned), threads / WARP * divide_up(keys + 1, 4) * 8);
}

/* The most keys that a block has counters for, beside `entries`; 0 if those do not fit. */
static uint64_t most_keys(const struct gpu *gpu, unsigned threads, uint64_t entries) {
    enum { STATIC_BYTES = 22 << 10 }; /* at most: the offsets, and the lists of pieces */
    uint64_t room = (uint64_t)most(gpu->shared_per_block, STATIC_BYTES) - STATIC_BYTES;
    return entries * sizeof(unsigned) > room
               ? 0
               : least(room / (threads / WARP * 8) * 4 - 1, MOST_BUCKETS);
}

/* Into about `wanted` buckets. False if their destinations would be too many. */
static bool divide(const struct problem *problem, const struct gpu *gpu, uint64_t wanted,
                   struct bucketing *bucketing) {
    uint64_t destinations = (uint64_t)destination_count(problem);
    uint64_t most_places = most_keys(gpu, bucketing->threads, list_room(bucketing));
    if (most_places == 0 || wanted == 0)
        return false;
    bucketing->places = (unsigned)least(divide_up(destinations, wanted), most_places);
    bucketing->count = (unsigned)divide_up(destinations, bucketing->places);
    return true;
}

/* Under skew one block may get all the updates, so they must be few too. */
static struct bucketing choose_for_few(const struct problem *problem, const struct gpu *gpu) {
    enum { MOST_BYTES = 4 << 20 };
    struct bucketing bucketing = {BUCKETS_AT_ONCE, .threads = MOST_BUCKET_THREADS};
    if (most_keys(gpu, bucketing.threads, list_room(&bucketing)) == 0)
        bucketing.threads = BUCKET_THREADS;
    uint64_t entries = (uint64_t)entry_count(problem);
    bool fits = entries > SMALL_ENTRIES && entries <= capacity_of(bucketing.threads) &&
                traffic_of(problem).gathered <= MOST_BYTES &&
                divide(problem, gpu, (uint64_t)gpu->multiprocessors, &bucketing) &&
                bucketing.count <= (unsigned)gpu->multiprocessors;
    return fits ? bucketing : (struct bucketing){0};
}

static uint64_t resident_blocks(const struct gpu *gpu, unsigned threads) {
    return (uint64_t)gpu->multiprocessors * RESIDENT_THREADS / threads;
}

/* Whole rounds of blocks, with room for buckets somewhat above the mean. */
static bool divide_many(const struct problem *problem, const struct gpu *gpu,
                        struct bucketing *bucketing) {
    uint64_t entries = (uint64_t)entry_count(problem), capacity = capacity_of(bucketing->threads);
    uint64_t round = resident_blocks(gpu, bucketing->threads);
    uint64_t most_buckets = most_keys(gpu, SPLIT_THREADS, UINT64_C(1) << bucketing->tile_bits);
    uint64_t wanted = divide_up(entries, round * capacity * 7 / 8) * round;
    if (!divide(problem, gpu, least(wanted, most_buckets), bucketing) ||
        bucketing->count > most_buckets)
        return false;
    /* Where a bucket is one destination, parts cost so little that all may be hot. */
    return entries / bucketing->count <= capacity * 15 / 16 || bucketing->places == 1;
}

/* Saving the groups' trip through memory gains most beside narrow packs and rows. Otherwise it
 * takes several rounds of blocks, to even out their shares, and lanes that leave them registers. */
static bool pays_to_reduce(const struct problem *problem, const struct gpu *gpu) {
    enum { NARROW_ROW_BYTES = 64, WIDEST_ROW_BYTES = 512, MOST_LANES = 4 };
    int64_t size = (int64_t)strew_dtype_size(problem->type.out),
            row_bytes = problem->slice.size * size;
    int lanes = pack_lanes(problem, WIDEST_PACK);
    bool has_rounds = (uint64_t)entry_count(problem) >
                      resident_blocks(gpu, BUCKET_THREADS) * capacity_of(BUCKET_THREADS);
    return row_bytes <= NARROW_ROW_BYTES ||
           (row_bytes <= WIDEST_ROW_BYTES &&
            (lanes * size <= 4 || (has_rounds && lanes <= MOST_LANES)));
}

/* No block should outlast the others by much, unless it is brief anyway. */
static void size_parts(const struct problem *problem, const struct gpu *gpu,
                       struct bucketing *bucketing) {
    enum { BRIEF_ENTRIES = 1024 };
    uint64_t capacity = capacity_of(bucketing->threads);
    uint64_t share = (uint64_t)entry_count(problem) / resident_blocks(gpu, bucketing->threads);
    bucketing->hot_limit = (unsigned)least(2 * most(share, BRIEF_ENTRIES), capacity);
    bucketing->part_bits = (unsigned)bits_for(least(most(share, BRIEF_ENTRIES), capacity));
}

static bool can_carry(const struct problem *problem) {
    return problem->slice.size == 1 && problem->batch.size == 1 && problem->entry.rank <= 1 &&
           strew_dtype_size(problem->type.updates) <= sizeof(unsigned) &&
           problem->reduce != STREW_ASSIGN && !problem->type.source_index &&
           !problem->type.weights && !problem->type.arg;
}

struct bucketing buckets_choose(const struct problem *problem, const struct gpu *gpu,
                                bool has_inner_rows) {
    enum { MOST_ENTRIES = 1 << 28, SPARE_DESTINATIONS = 1 << 20 };
    const struct bucketing none = {0};
    int64_t entries = entry_count(problem), destinations = destination_count(problem);
    bool scatters = problem->direction == DIRECTION_SCATTER;
    /* It visits every destination. A sort of sorted keys stops at once. */
    bool is_sparse = scatters && problem->start == START_IN_PLACE
                         ? !is_dense(problem)
                         : destinations > 4 * entries + SPARE_DESTINATIONS;
    if (problem_is_grouped(problem) || problem->only_sorts || is_sparse || destinations == 0 ||
        entries > MOST_ENTRIES || needs_wide_offsets(problem, pack_lanes(problem, WIDEST_PACK)))
        return none;
    if (entries <= FEW_ENTRIES)
        return scatters && has_inner_rows ? choose_for_few(problem, gpu) : none;
    if (problem->sorted)
        return none;

    bool reduces = scatters && has_inner_rows && pays_to_reduce(problem, gpu);
    /* So few would make every bucket hot, and a sort orders them in one pass. */
    if (!reduces && destinations < DIGITS)
        return none;
    struct bucketing bucketing = {reduces ? BUCKETS_REDUCE : BUCKETS_ORDER, BUCKET_THREADS,
                                  .tile_bits = SMALLEST_TILE_BITS,
                                  .carries = reduces && can_carry(problem)};
    while (bucketing.tile_bits < SPLIT_TILE_BITS &&
           (uint64_t)entries >> bucketing.tile_bits > resident_blocks(gpu, SPLIT_THREADS) &&
           most_keys(gpu, SPLIT_THREADS, UINT64_C(2) << bucketing.tile_bits) > 0)
        bucketing.tile_bits++;
    if (!divide_many(problem, gpu, &bucketing)) {
        bucketing.threads = MOST_BUCKET_THREADS;
        if (!divide_many(problem, gpu, &bucketing))
            return none;
    }
    size_parts(problem, gpu, &bucketing);
    return bucketing;
}

double buckets_time(const struct task *task, const struct bucketing *bucketing) {
    double entries = (double)entry_count(task->problem);
    if (bucketing->use == BUCKETS_AT_ONCE)
        return 2 * LOAD_TIME + compute_time(task->gpu, FEW_BUCKET_CYCLES * entries);
    double cycles =
        SPLIT_CYCLES + (bucketing->use == BUCKETS_ORDER ? BUCKET_CYCLES : BUCKET_CYCLES / 2);
    return 3 * LAUNCH_TIME + 4 * LOAD_TIME + compute_time(task->gpu, cycles * entries);
}

static void allow_shared(struct schedule *schedule) {
    schedule->wants_shared |= 1U << (schedule->kernel_count - 1);
}

struct kernel_spec *buckets_add_kernel(struct schedule *schedule, const char *name,
                                       const struct problem *problem, unsigned takes) {
    struct kernel_spec *spec = schedule_add(schedule, name, problem, takes);
    spec_define(spec, "KEY", "u32");
    allow_shared(schedule);
    return spec;
}

void buckets_prepare(const struct problem *problem, struct schedule *schedule) {
    const struct bucketing *bucketing = &schedule->keyed.buckets;
    if (bucketing->use == BUCKETS_AT_ONCE)
        return;
    struct kernel_spec *split =
        schedule_add(schedule, "bucket/split", problem, TAKES_INDEX | ENTRY_RANK);
    spec_define(split, "KEY", "u32");
    spec_define(split, "CARRIED",
                bucketing->carries
                    ? strew_dtype_name(dtype_unsigned(strew_dtype_size(problem->type.updates)))
                    : "void");
    allow_shared(schedule);
    if (buckets_are_runs(bucketing))
        buckets_add_kernel(schedule, "bucket/runs", problem, TAKES_VALUES | DESTINATION_RANK);
    else
        buckets_add_kernel(schedule, "bucket/parts", problem, 0);
    if (bucketing->use == BUCKETS_ORDER)
        buckets_add_kernel(schedule, "bucket/order", problem, 0);
}

static uint64_t most_hot(const struct bucketing *bucketing, uint64_t entries) {
    return least(entries / (bucketing->hot_limit + 1), bucketing->count);
}

static uint64_t most_parts(const struct bucketing *bucketing, uint64_t entries) {
    return (entries >> bucketing->part_bits) + most_hot(bucketing, entries);
}

struct buckets_argument buckets_lay_out(const struct problem *problem,
                                        const struct bucketing *bucketing, struct carver *carver) {
    uint64_t entries = (uint64_t)entry_count(problem);
    struct axis_argument divisor = {.extent = bucketing->places};
    prepare_division(&divisor, false);
    struct buckets_argument buckets = {
        .entries = (unsigned)entries,
        .tiles = (unsigned)most(divide_up(entries, UINT64_C(1) << bucketing->tile_bits), 1),
        .tile_bits = bucketing->tile_bits,
        .row = (unsigned)divide_up(bucketing->count + 1, 4) * 4,
        .count = bucketing->count,
        .places = bucketing->places,
        .multiplier = (unsigned)divisor.multiplier,
        .shift = (unsigned)divisor.shift,
        .hot_limit = bucketing->hot_limit,
        .part_bits = bucketing->part_bits,
    };
    /* Where all buckets are hot, a part meets only some of the tiles. */
    uint64_t met = divide_up(buckets.tiles, most(entries / buckets.count >> buckets.part_bits, 1));
    buckets.team_bits = (unsigned)(bits_for(bucketing->threads) -
                                   (int)least(bits_for(met), bits_for(bucketing->threads)));
    if (bucketing->use == BUCKETS_AT_ONCE)
        return buckets;
    uint64_t room = (uint64_t)buckets.tiles << buckets.tile_bits;
    if (!buckets_are_runs(bucketing))
        buckets.words = carve(carver, room, sizeof *buckets.words);
    if (bucketing->carries)
        buckets.carried = carve(carver, room, strew_dtype_size(problem->type.updates));
    buckets.starts = carve(carver, (uint64_t)buckets.tiles * buckets.row, sizeof *buckets.starts);
    buckets.hot = carve(carver, most_hot(bucketing, entries), sizeof *buckets.hot);
    buckets.parts = carve(carver, most_parts(bucketing, entries), sizeof *buckets.parts);
    buckets.part_counts =
        carve(carver, most_parts(bucketing, entries) * buckets.places, sizeof *buckets.part_counts);
    return buckets;
}

struct grid buckets_grid(const struct bucketing *bucketing) {
    return (struct grid){
        .blocks = bucketing->count,
        .threads = bucketing->threads,
        .shared_bytes = shared_bytes(bucketing->threads, list_room(bucketing), bucketing->places)};
}

strew_status buckets_enqueue_split(struct run *run, struct buckets_argument *buckets,
                                   struct groups_argument *groups) {
    struct walk entries;
    walk_entries(&entries, run->problem, run->units);
    struct grid grid = {.blocks = buckets->tiles,
                        .threads = SPLIT_THREADS,
                        .shared_bytes = shared_bytes(
                            SPLIT_THREADS, UINT64_C(1) << buckets->tile_bits, buckets->count)};
    return LAUNCH(run, BUCKET_SPLIT, grid, &run->index, entries.axes, buckets, groups,
                  &run->operands.all.updates);
}

/* Only the device knows whether a bucket is hot. If none is, this ends at once, so a short call
 * makes it one launch. A long one would rather have the whole card, in case some are. */
strew_status buckets_enqueue_parts(struct run *run, struct buckets_argument *buckets,
                                   struct groups_argument *groups) {
    const struct bucketing *bucketing = &run->schedule->keyed.buckets;
    struct grid grid = buckets_grid(bucketing);
    uint64_t blocks = run_cooperative_blocks(run, grid.threads, RESIDENT_THREADS);
    grid.is_resident = buckets->entries <= 2 * blocks * capacity_of(grid.threads);
    grid.blocks = grid.is_resident ? blocks : resident_blocks(run->gpu, grid.threads);
    struct phases_argument count_add_up_place = {0, 2};
    return LAUNCH_PHASES(run, BUCKET_PARTS, grid, &count_add_up_place, buckets, groups);
}
