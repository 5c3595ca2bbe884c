/* A radix sort from the lowest digit up. Each part of the entries has a thread and a histogram. */
#include "runtime/cpu/partition/sort.h"

#include <string.h>

#include "runtime/cpu/partition/index.h"

enum { MIN_DIGIT_BITS = 6, MAX_DIGIT_BITS = 11 };

/* A gather's order serves only the caches, and for them the highest bits are enough. */
enum { GATHER_BITS = 8 };

/* With fewer entries each, threads would mostly wait for each other and share cache lines. */
enum { PART_ENTRIES = 16 << 10 };

struct part {
    struct range held; /* its positions in `from` */
    bool is_sorted;
};

/* Offsets in the workspace, and the digits. */
struct sort_layout {
    int part_count;
    int passes;
    int digit_bits;
    int ignored_bits;
    bool is_wide;
    int64_t arrays[2][2];
    int64_t parts;
    int64_t histograms;
    int64_t bytes;
};

struct sort {
    struct job *job;
    int64_t index_offset;
    void *entry_places; /* of prepared groups; else NULL */
    int part_count;
    struct part *parts;
    int64_t *histograms;
    struct sorted from;
    struct sorted to;
    int shift;
    int64_t buckets;
};

static int bits_for(int64_t count) {
    return count > 1 ? 64 - __builtin_clzll((uint64_t)count - 1) : 0;
}

static struct sort_layout sort_lay_out(const struct problem *problem, const struct recipe *recipe,
                                       int workers) {
    int parts =
        recipe->always_splits ? workers : (int)clamp(recipe->entries / PART_ENTRIES, 1, workers);
    int place_bits = (int)most(bits_for(recipe->places), 1);
    int ignored_bits =
        problem->direction == DIRECTION_GATHER ? (int)most(place_bits - GATHER_BITS, 0) : 0;
    place_bits -= ignored_bits;
    int64_t affordable = clamp(bits_for(recipe->entries / parts), MIN_DIGIT_BITS, MAX_DIGIT_BITS);
    struct sort_layout layout = {.part_count = parts,
                                 .ignored_bits = ignored_bits,
                                 .passes = (int)divide_up(place_bits, affordable)};
    layout.digit_bits = (int)divide_up(place_bits, layout.passes);
    layout.is_wide = problem_groups_dtype(recipe->entries, recipe->places) == STREW_I64;
    for (int side = 0; side < (problem->direction == DIRECTION_GROUP ? 1 : 2); side++)
        for (int array = 0; array < 2; array++)
            layout.arrays[side][array] =
                workspace_add(&layout.bytes, recipe->entries, layout.is_wide ? 8 : 4);
    layout.parts = workspace_add(&layout.bytes, parts, sizeof(struct part));
    layout.histograms =
        workspace_add(&layout.bytes, (int64_t)parts << layout.digit_bits, sizeof(int64_t));
    return layout;
}

int64_t sort_bytes(const struct problem *problem, const struct recipe *recipe, int workers) {
    return sort_lay_out(problem, recipe, workers).bytes;
}

int64_t sorted_find(const struct sorted *sorted, struct range within, int64_t place) {
    while (within.begin < within.end) {
        int64_t middle = within.begin + range_size(within) / 2;
        if (sorted_place(sorted, middle) < place)
            within.begin = middle + 1;
        else
            within.end = middle;
    }
    return within.begin;
}

/* The chunk holds places and entry numbers. */
static void part_append(struct part *part, struct sorted to, const struct chunk *chunk) {
    int64_t at = part->held.end, count = chunk->count, falls = 0;
    if (count > 0 && at > part->held.begin)
        falls = chunk->table[0] - sorted_place(&to, at - 1);
    for (int64_t i = 1; i < count; i++)
        falls |= chunk->table[i] - chunk->table[i - 1];
    if (to.is_wide) {
        memcpy((int64_t *)to.places + at, chunk->table, (size_t)count * sizeof(int64_t));
        memcpy((int64_t *)to.order + at, chunk->gathered, (size_t)count * sizeof(int64_t));
    } else {
        for (int64_t i = 0; i < count; i++) {
            number_set(to.places, at + i, chunk->table[i], false);
            number_set(to.order, at + i, chunk->gathered[i], false);
        }
    }
    part->is_sorted &= falls >= 0;
    part->held.end += count;
}

/* Of the entries in `range`, of which the chunk holds those that are not skipped. */
static void entry_places_write(void *to, struct range range, const struct chunk *chunk,
                               bool is_wide) {
    bool is_whole = chunk->count == range_size(range);
    for (int64_t entry = range.begin; entry < range.end && !is_whole; entry++)
        number_set(to, entry, PLACE_SKIPPED, is_wide);
    for (int64_t i = 0; i < chunk->count; i++)
        number_set(to, chunk->gathered[i], chunk->table[i], is_wide);
}

static void part_resolve(void *context, int64_t i, int worker) {
    (void)worker;
    const struct sort *sort = context;
    const struct dim_set *entry = &sort->job->problem->entry;
    struct range range = range_part(entry->size, sort->part_count, i);
    struct part part = {.held = {range.begin, range.begin}, .is_sorted = true};
    struct chunk chunk;
    for (int64_t at = range.begin; at < range.end; at += CHUNK) {
        chunk_clear(&chunk);
        struct range taken = {at, at + least(CHUNK, range.end - at)};
        chunk_add_places(&chunk, sort->job, sort->index_offset, taken);
        if (sort->entry_places)
            entry_places_write(sort->entry_places, taken, &chunk, sort->from.is_wide);
        part_append(&part, sort->from, &chunk);
    }
    sort->parts[i] = part;
}

static void part_count_digits(void *context, int64_t i, int worker) {
    (void)worker;
    const struct sort sort = *(const struct sort *)context;
    int64_t *histogram = sort.histograms + i * sort.buckets;
    struct range held = sort.parts[i].held;
    memset(histogram, 0, (size_t)sort.buckets * sizeof *histogram);
    for (int64_t at = held.begin; at < held.end; at++)
        histogram[sorted_place(&sort.from, at) >> sort.shift & (sort.buckets - 1)]++;
}

/* Turns the counts into first positions. One thread does this while the others wait, so it reads
 * their histograms in order and in vectors. */
static void histograms_scan(const struct sort *sort) {
    int64_t next[1 << MAX_DIGIT_BITS], buckets = sort->buckets;
    int64_t *end = sort->histograms + sort->part_count * buckets;
    memset(next, 0, (size_t)buckets * sizeof *next);
    for (const int64_t *counts = sort->histograms; counts < end; counts += buckets)
        for (int64_t bucket = 0; bucket < buckets; bucket++)
            next[bucket] += counts[bucket];
    for (int64_t bucket = 0, total = 0; bucket < buckets; bucket++) {
        int64_t count = next[bucket];
        next[bucket] = total;
        total += count;
    }
    for (int64_t *counts = sort->histograms; counts < end; counts += buckets) {
        for (int64_t bucket = 0; bucket < buckets; bucket++) {
            int64_t count = counts[bucket];
            counts[bucket] = next[bucket];
            next[bucket] += count;
        }
    }
}

static inline void part_deal_as(struct sort sort, int64_t i, bool is_wide) {
    int64_t *next = sort.histograms + i * sort.buckets;
    struct range held = sort.parts[i].held;
    for (int64_t at = held.begin; at < held.end; at++) {
        int64_t place = number_get(sort.from.places, at, is_wide);
        int64_t to = next[place >> sort.shift & (sort.buckets - 1)]++;
        /* The hardware does not follow so many streams. */
        int64_t ahead = to * (is_wide ? 8 : 4) + CACHE_LINE;
        __builtin_prefetch((char *)sort.to.places + ahead);
        __builtin_prefetch((char *)sort.to.order + ahead);
        number_set(sort.to.places, to, place, is_wide);
        number_set(sort.to.order, to, number_get(sort.from.order, at, is_wide), is_wide);
    }
}

static void part_deal(void *context, int64_t i, int worker) {
    (void)worker;
    const struct sort *sort = context;
    if (sort->from.is_wide)
        part_deal_as(*sort, i, true);
    else
        part_deal_as(*sort, i, false);
}

/* Moves a part that needs no sorting to `to`, closing the gaps that skipped entries left. */
static void part_pack(void *context, int64_t i, int worker) {
    (void)worker;
    const struct sort *sort = context;
    int64_t size = sort->from.is_wide ? 8 : 4, to = 0;
    for (int64_t before = 0; before < i; before++)
        to += range_size(sort->parts[before].held) * size;
    int64_t from = sort->parts[i].held.begin * size;
    size_t bytes = (size_t)(range_size(sort->parts[i].held) * size);
    memcpy((char *)sort->to.places + to, (char *)sort->from.places + from, bytes);
    memcpy((char *)sort->to.order + to, (char *)sort->from.order + from, bytes);
}

static void sort_share(struct sort *sort, item_fn *item) {
    job_share(sort->job, sort->job->workers, item, sort, sort->part_count);
}

static void sort_move(struct sort *sort, item_fn *item) {
    sort_share(sort, item);
    struct sorted filled = sort->to;
    sort->to = sort->from;
    sort->from = filled;
    for (int i = 0; i < sort->part_count; i++)
        sort->parts[i].held = range_part(filled.count, sort->part_count, i);
}

/* Counts the entries that were kept, and returns whether they are in order already. That is looked
 * up rather than taken from the caller's promise, because looking costs next to nothing. */
static bool sort_survey(struct sort *sort) {
    bool is_sorted = true;
    int64_t count = 0, last = 0;
    for (int i = 0; i < sort->part_count; i++) {
        const struct part *part = &sort->parts[i];
        if (range_size(part->held) == 0)
            continue;
        is_sorted &= part->is_sorted && sorted_place(&sort->from, part->held.begin) >= last;
        last = sorted_place(&sort->from, part->held.end - 1);
        count += range_size(part->held);
    }
    sort->from.count = sort->to.count = count;
    return is_sorted;
}

struct sorted sort_entries(struct job *job, int64_t batch, int workers, char *workspace) {
    const struct problem *problem = job->problem;
    struct sort_layout layout = sort_lay_out(problem, job->recipe, workers);
    bool builds = problem->direction == DIRECTION_GROUP;
    struct sorted sides[2];
    for (int side = 0; side < 2; side++)
        sides[side] = (struct sorted){.places = workspace + layout.arrays[side][0],
                                      .order = workspace + layout.arrays[side][1],
                                      .is_wide = layout.is_wide};
    if (builds) {
        sides[1].places = job->buffers->groups.places;
        sides[1].order = job->buffers->groups.order;
    }
    struct sort sort = {
        .job = job,
        .index_offset = dim_set_offset(&problem->batch, batch, OPERAND_INDEX),
        .entry_places = builds ? job->buffers->groups.entry_places : NULL,
        .part_count = layout.part_count,
        .parts = (struct part *)(workspace + layout.parts),
        .histograms = (int64_t *)(workspace + layout.histograms),
        .from = sides[1 - layout.passes % 2], /* so that the last pass fills side 1 */
        .to = sides[layout.passes % 2],
        .shift = layout.ignored_bits,
        .buckets = (int64_t)1 << layout.digit_bits,
    };
    sort_share(&sort, part_resolve);
    if (!sort_survey(&sort)) {
        for (int pass = 0; pass < layout.passes; pass++, sort.shift += layout.digit_bits) {
            sort_share(&sort, part_count_digits);
            histograms_scan(&sort);
            sort_move(&sort, part_deal);
        }
    } else if (sort.from.count > 0) {
        if (sort.from.count < problem->entry.size)
            sort_move(&sort, part_pack);
        if (builds && sort.from.order != sides[1].order)
            sort_move(&sort, part_pack);
    }
    return sort.from;
}
