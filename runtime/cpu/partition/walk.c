#include "runtime/cpu/partition/walk.h"

/* Threads that share a row each need many pages of it, or they fetch into each other's parts. */
enum { COLUMN_PART_BYTES = 64 << 10 };

struct regions regions_make(const struct recipe *recipe, int workers, int64_t entries,
                            bool keep_entries) {
    struct regions regions = {1, 1, 1};
    if (workers == 1)
        return regions;
    int64_t wanted = items_for(workers);
    regions.lines =
        least(wanted, divide_up(recipe->lines.size, recipe->always_splits ? 1 : recipe->lanes));
    if (!keep_entries)
        regions.entries = clamp(entries, 1, divide_up(wanted, regions.lines));
    int64_t columns =
        recipe->always_splits ? recipe->width : recipe_row_bytes(recipe) / COLUMN_PART_BYTES;
    regions.columns =
        clamp(recipe->is_fed ? 1 : columns, 1, divide_up(workers, regions.lines * regions.entries));
    return regions;
}

struct region regions_at(const struct regions *regions, const struct job *job, int64_t i) {
    const struct recipe *recipe = job->recipe;
    int64_t entries = job->problem->entry.size;
    if (regions_count(regions) == 1)
        return (struct region){{0, recipe->lines.size}, {0, entries}, {0, recipe->width}};
    return (struct region){
        .lines =
            range_part(recipe->lines.size, regions->lines, i / regions->columns / regions->entries),
        .entries = range_part(entries, regions->entries, i / regions->columns % regions->entries),
        .columns = range_part(recipe->width, regions->columns, i % regions->columns),
    };
}

/* How far a sweep fetches ahead: along its own entries, or to those of a later sweep of lanes. */
enum { SWEEP_AHEAD = 128, LANE_SWEEPS_AHEAD = 4 };

/* In a larger table, it pays to fetch the places of later entries. */
enum { UNFETCHED_TABLE_BYTES = 4 * CORE_CACHE_BYTES };

/* In a larger one, a sweep that cannot do so loses to a list of offsets, which always can. */
enum { SWEEP_TABLE_BYTES = SHARED_CACHE_BYTES / 4 };

struct walker {
    const struct region_walk *walk;
    bool sweeps;
    struct entries entries; /* the steps stay the same throughout */
    struct sweep sweep;
    struct chunk chunk;
};

static void walker_flush(struct walker *walker) {
    if (chunk_room(&walker->chunk) == CHUNK)
        return;
    walker->walk->consume(walker->walk, &walker->chunk);
    chunk_clear(&walker->chunk);
}

static void sweep_prepare(struct walker *walker) {
    const struct region_walk *walk = walker->walk;
    const struct problem *problem = walk->job->problem;
    const struct recipe *recipe = walk->job->recipe;
    struct sweep *sweep = &walker->sweep;
    walker->sweeps = walk->sweep && walker->entries.place_stride != 0 &&
                     range_size(walk->region.columns) == recipe->width &&
                     index_can_sweep(problem, &sweep->plain);
    if (!walker->sweeps)
        return;
    const int64_t *entry = dim_set_inner(&problem->entry)->stride;
    int64_t ahead = recipe->lanes > 1 ? LANE_SWEEPS_AHEAD : SWEEP_AHEAD;
    int64_t size = recipe->element_size, index_size = problem->type.index == STREW_I64 ? 8 : 4;
    sweep->width = recipe->width;
    sweep->line_length = 0;
    sweep->is_wide = index_size == 8;
    sweep->index = (struct trail){NULL, walker->entries.index.step * index_size,
                                  ahead * entry[OPERAND_INDEX] * index_size};
    sweep->gathered = (struct trail){NULL, walker->entries.gathered.step * size,
                                     ahead * entry[problem_gathered(problem)] * size};
    sweep->place_stride = walker->entries.place_stride;
    sweep->lane_step = walker->entries.table.step;
    sweep->fetches_places = recipe_table_bytes(recipe) > UNFETCHED_TABLE_BYTES &&
                            sweep_is_packed(sweep, recipe->width * size) &&
                            dim_set_inner(&problem->entry)->extent >= CHUNK;
    walker->sweeps = sweep->fetches_places || recipe_table_bytes(recipe) <= SWEEP_TABLE_BYTES;

    /* A line of the table is used at random, so the next one is fetched in order beforehand. */
    sweep->next = (struct trail){0};
    if (recipe->has_short_lines) {
        sweep->next.step = dim_set_inner(&recipe->lines)->stride[problem_table(problem)] * size;
    } else if (recipe->lanes == 1 && recipe->lines.size > 1 && !recipe_table_is_far(recipe)) {
        int64_t stride = dim_set_inner(&problem->place)->stride[problem_table(problem)];
        sweep->next.step = stride * size * recipe->places / most(problem->entry.size, 1);
        sweep->next.ahead = dim_set_inner(&recipe->lines)->stride[problem_table(problem)] * size;
    }
}

static void walker_init(struct walker *walker, const struct region_walk *walk) {
    const struct problem *problem = walk->job->problem;
    const struct recipe *recipe = walk->job->recipe;
    enum operand table = problem_table(problem);
    bool has_lanes = recipe->lanes > 1;
    const int64_t *along = dim_set_inner(has_lanes ? &recipe->lines : &problem->entry)->stride;
    walker->walk = walk;
    walker->entries = (struct entries){
        .index.step = along[OPERAND_INDEX],
        .table.step = along[table],
        .gathered.step = along[problem_gathered(problem)],
        .place_stride = problem->place.rank == 1 ? problem->place.dims[0].stride[table] : 0,
    };
    if (walk->place_stride) {
        walker->entries.table.step = has_lanes ? walk->line_stride : 0;
        walker->entries.place_stride = walk->place_stride;
    }
    chunk_clear(&walker->chunk);
    sweep_prepare(walker);
}

bool walk_would_sweep(const struct problem *problem, const struct recipe *recipe, sweep_fn *sweep) {
    struct job job = {.problem = problem, .recipe = recipe};
    struct region_walk walk = {.job = &job, .region.columns = {0, recipe->width}, .sweep = sweep};
    struct walker walker;
    walker_init(&walker, &walk);
    return walker.sweeps;
}

static inline void entries_drop(struct entries *entries, int64_t count) {
    entries->count -= count;
    entries->index.first += count * entries->index.step;
    entries->table.first += count * entries->table.step;
    entries->gathered.first += count * entries->gathered.step;
}

static inline int64_t walker_sweep(struct walker *walker) {
    const struct region_walk *walk = walker->walk;
    const struct job *job = walk->job;
    const struct entries *entries = &walker->entries;
    struct sweep *sweep = &walker->sweep;
    bool gathers = job->problem->direction == DIRECTION_GATHER;
    walker_flush(walker);
    sweep->count = entries->count;
    sweep->index.first =
        (char *)job->buffers->index + entries->index.first * (sweep->is_wide ? 8 : 4);
    sweep->gathered.first = gathers ? job_out(job, entries->gathered.first)
                                    : (char *)job_updates(job, entries->gathered.first);
    sweep->table = (char *)walk->table + entries->table.first * walk->table_size;
    sweep->tallies =
        walk->tallies ? (char *)walk->tallies + entries->table.first * walk->tally_size : NULL;
    return walk->sweep(sweep);
}

/* A value that stops a sweep takes the next few with it into the chunk, where they all cost about
 * the same whatever they are. */
static inline void walker_take(struct walker *walker) {
    struct entries *entries = &walker->entries;
    while (entries->count > 0) {
        if (walker->sweeps)
            entries_drop(entries, walker_sweep(walker));
        if (entries->count == 0)
            break;
        struct entries some = *entries;
        some.count = least(some.count, CHUNK);
        if (chunk_room(&walker->chunk) < some.count)
            walker_flush(walker);
        chunk_add(&walker->chunk, walker->walk->job, &some);
        entries_drop(entries, some.count);
    }
}

/* Short lines' own entries arrive with the first sweep, so each fetches some of the next lanes. */
static void sweep_aim(struct sweep *sweep, int64_t lanes_ahead) {
    sweep->index.ahead = lanes_ahead * sweep->index.step;
    sweep->gathered.ahead = lanes_ahead * sweep->gathered.step;
    sweep->next.ahead = lanes_ahead * sweep->next.step;
}

/* Where the first of those lines begins in the table. */
static int64_t lines_origin(const struct region_walk *walk, const struct stretch *lines) {
    return walk->place_stride ? (lines->first - walk->region.lines.begin) * walk->line_stride
                              : lines->offset[problem_table(walk->job->problem)];
}

/* Walks those entries in one line, or in several lanes. */
static void walker_cross(struct walker *walker, const struct stretch *lines, struct range range) {
    const struct region_walk *walk = walker->walk;
    const struct job *job = walk->job;
    enum operand table = problem_table(job->problem), gathered = problem_gathered(job->problem);
    bool has_lanes = job->recipe->lanes > 1;
    int64_t first = lines_origin(walk, lines);
    if (walker->sweeps)
        walker->sweep.next.first =
            (char *)(table == OPERAND_OUT ? job->buffers->out : job->buffers->data) +
            lines->offset[table] * job->recipe->element_size +
            (has_lanes ? 0 : range.begin * walker->sweep.next.step);
    struct stretch stretch;
    while (stretch_take(&job->problem->entry, &range, INT64_MAX, &stretch)) {
        int64_t index = lines->offset[OPERAND_INDEX] + stretch.offset[OPERAND_INDEX];
        int64_t moved = lines->offset[gathered] + stretch.offset[gathered];
        for (int64_t i = 0; i < (has_lanes ? stretch.count : 1); i++) {
            walker->entries.count = has_lanes ? lines->count : stretch.count;
            walker->entries.index.first = index + i * stretch.stride[OPERAND_INDEX];
            walker->entries.table.first = first;
            walker->entries.gathered.first = moved + i * stretch.stride[gathered];
            if (walker->sweeps && job->recipe->has_short_lines)
                sweep_aim(&walker->sweep, lines->count + i % SWEEP_BLOCK);
            walker_take(walker);
        }
    }
}

/* Whether the region's entries in one short line are followed directly by those of the next. */
static bool walk_has_packed_lines(const struct region_walk *walk) {
    const struct recipe *recipe = walk->job->recipe;
    const struct dim_set *entry = &walk->job->problem->entry;
    if (!recipe->has_short_lines || entry->rank != 1)
        return false;
    enum operand gathered = problem_gathered(walk->job->problem);
    const int64_t *along = entry->dims[0].stride, *across = dim_set_inner(&recipe->lines)->stride;
    return range_size(walk->region.entries) == entry->size && along[OPERAND_INDEX] == 1 &&
           across[OPERAND_INDEX] == entry->size && along[gathered] == recipe->width &&
           across[gathered] == entry->size * recipe->width;
}

static struct stretch stretch_part(struct stretch whole, int64_t begin, int64_t end) {
    for (int operand = 0; operand < COLUMN_COUNT; operand++)
        whole.offset[operand] += begin * whole.stride[operand];
    whole.first += begin;
    whole.count = end - begin;
    return whole;
}

/* Sweeps such lines in the order of memory. What follows a value that stops it goes by lanes. */
static void walker_follow(struct walker *walker, const struct stretch *lines) {
    const struct problem *problem = walker->walk->job->problem;
    int64_t length = problem->entry.size;
    walker->entries.count = lines->count * length;
    walker->entries.index.first = lines->offset[OPERAND_INDEX];
    walker->entries.table.first = lines_origin(walker->walk, lines);
    walker->entries.gathered.first = lines->offset[problem_gathered(problem)];
    walker->sweep.line_length = length;
    int64_t done = walker_sweep(walker);
    walker->sweep.line_length = 0;
    if (done == lines->count * length)
        return;
    struct stretch stopped = stretch_part(*lines, done / length, done / length + 1);
    struct stretch rest = stretch_part(*lines, done / length + 1, lines->count);
    walker_cross(walker, &stopped, (struct range){done % length, length});
    walker_cross(walker, &rest, (struct range){0, length});
}

static void walker_cross_spilling(struct walker *walker, const struct stretch *lines) {
    const struct region_walk *walk = walker->walk;
    struct spill spill = walk->spill;
    struct range rest = walk->region.entries;
    bool sweeps = walker->sweeps;
    for (int64_t gap; (gap = spill_gap(&spill)) < range_size(rest); rest.begin += gap) {
        int64_t last = rest.begin + gap - 1;
        walker_cross(walker, lines, (struct range){rest.begin, last});
        walker_flush(walker);
        walker->sweeps = false; /* only a chunk tells where an entry went */
        walker_cross(walker, lines, (struct range){last, last + 1});
        walker->sweeps = sweeps;
        walk->consume(walk, &walker->chunk);
        spill_take(&spill, walker->chunk.table, walker->chunk.count);
        chunk_clear(&walker->chunk);
    }
    walker_cross(walker, lines, rest);
    walker_flush(walker);
    spill_return(&spill);
}

void walk_run(const struct region_walk *walk) {
    const struct recipe *recipe = walk->job->recipe;
    struct walker walker;
    walker_init(&walker, walk);
    bool follows = walker.sweeps && walk_has_packed_lines(walk);
    struct range range = walk->region.lines;
    struct stretch lines;
    while (stretch_take(&recipe->lines, &range, recipe->lanes, &lines)) {
        if (follows)
            walker_follow(&walker, &lines);
        else if (walk->spill.offsets)
            walker_cross_spilling(&walker, &lines);
        else
            walker_cross(&walker, &lines, walk->region.entries);
    }
    walker_flush(&walker);
}
