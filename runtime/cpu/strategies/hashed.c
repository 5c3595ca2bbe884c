/* Few entries, for which starting a sort would cost more than the work. A hash table gives each
 * place that is reached a row of accumulators, which takes its updates in the index's order.
 * Where the rows of `out` can be those accumulators, or its single cells can serve as that table,
 * the hash only bounds the longest group. */
#include <stdalign.h>
#include <string.h>

#include "runtime/cpu/partition/index.h"
#include "runtime/cpu/reduce/tally.h"
#include "runtime/cpu/strategies/strategy.h"

enum {
    MAX_ENTRIES = UINT8_MAX, /* so that a byte numbers the bins */
    MARKS = UINT8_MAX + 1,
    HASH_BITS = 11,
    BINS_BYTES = 32 << 10, /* beyond this, the accumulators leave the first-level cache */
};

/* One for each place that is reached. */
struct bins {
    int64_t count;
    int64_t places[MAX_ENTRIES];
    int64_t arrivals[MAX_ENTRIES];
    int64_t slots[MAX_ENTRIES]; /* offsets of the accumulators */
    int64_t to[MAX_ENTRIES];    /* each entry's slot */
};

static int64_t accumulators_bytes(const struct recipe *recipe) {
    return product_capped(product_capped(recipe->entries, recipe->width), recipe->arithmetic.size);
}

static inline uint64_t place_hash(int64_t place, int bits) {
    return (uint64_t)place * 0x9e3779b97f4a7c15u >> (64 - bits);
}

/* The index's order is the deterministic one for up to a run of updates. Places that share a hash
 * count together, so this errs towards sorting. */
static bool chunk_keeps_order(const struct chunk *chunk) {
    uint8_t counts[1 << 8] = {0}, longest = 0;
    for (int64_t i = 0, count = chunk->count; i < count; i++)
        counts[place_hash(chunk->table[i], 8)]++;
    for (size_t i = 0; i < sizeof counts; i++)
        longest = counts[i] > longest ? counts[i] : longest;
    return longest <= RUN_LENGTH;
}

static void bins_fill(struct bins *restrict bins, const struct chunk *chunk, int64_t width) {
    uint8_t numbers[1 << HASH_BITS]; /* of bins, from 1 */
    memset(numbers, 0, sizeof numbers);
    int64_t count = 0;
    for (int64_t i = 0; i < chunk->count; i++) {
        int64_t place = chunk->table[i];
        uint64_t at = place_hash(place, HASH_BITS);
        while (numbers[at] && bins->places[numbers[at] - 1] != place)
            at = (at + 1) % sizeof numbers;
        if (numbers[at]) {
            bins->arrivals[numbers[at] - 1]++;
            bins->to[i] = bins->slots[numbers[at] - 1];
            continue;
        }
        bins->places[count] = place;
        bins->arrivals[count] = 1;
        bins->to[i] = bins->slots[count] = count * width;
        numbers[at] = (uint8_t)++count;
    }
    bins->count = count;
}

static void bins_seed(const struct bins *bins, const struct job *job, const int64_t *out,
                      int64_t *winners) {
    const struct arithmetic *arithmetic = &job->recipe->arithmetic;
    int64_t width = job->recipe->width;
    bool has_self = !job->problem->exclude_self;
    if (has_self)
        arithmetic->widen_out(&(struct rows){job->workspace, bins->slots, job->buffers->out, out,
                                             bins->count, width, 0});
    else
        arithmetic_clear(arithmetic, job->workspace, bins->count * width);
    for (int64_t j = 0, cells = bins->count * width; winners && j < cells; j++)
        winners[j] = has_self ? WINNER_DATA : WINNER_NONE;
}

static void bins_write(struct bins *bins, const struct strip *strip, const int64_t *out,
                       const int64_t *winners) {
    const struct job *job = strip->job;
    int64_t count = bins->count;
    for (int64_t i = 0; winners && i < count; i++)
        tally_winners(strip, bins->places[i], winners + bins->slots[i], 1);
    for (int64_t i = 0; job->problem->type.count && i < count; i++)
        tally_arrivals(strip, bins->places[i], bins->arrivals[i]);
    if (job->recipe->reducer->divide) {
        for (int64_t i = 0, self = !job->problem->exclude_self; self && i < count; i++)
            bins->arrivals[i]++;
        job->recipe->reducer->divide(
            &(struct rows){job->workspace, NULL, NULL, bins->arrivals, count, strip->width, 0});
    }
    job->recipe->arithmetic.narrow(&(struct rows){job->buffers->out, out, job->workspace,
                                                  bins->slots, count, strip->width, 0});
}

static void reduce_in_bins(const struct strip *strip, const struct chunk *chunk,
                           const struct feed *feed) {
    const struct job *job = strip->job;
    struct bins bins;
    bins_fill(&bins, chunk, strip->width);
    int64_t room[MAX_ENTRIES], size = 0;
    const int64_t *out =
        points_locate(&job->problem->place, OPERAND_OUT, bins.places, bins.count, room);
    workspace_add(&size, 1, accumulators_bytes(job->recipe));
    int64_t *winners = job->recipe->arithmetic.contest ? (int64_t *)(job->workspace + size) : NULL;
    bins_seed(&bins, job, out, winners);
    feed_accumulate(feed, strip, job->workspace, winners, bins.to);
    bins_write(&bins, strip, out, winners);
}

/* Finds, for each entry, the first one that reaches the same cell. Each leaves its number in the
 * first byte of its cell, whose value is lost. */
static void leaders_find(const struct job *job, const int64_t *out, int64_t count,
                         int64_t *restrict leaders) {
    uint8_t *cells = job->buffers->out;
    int64_t size = job->recipe->element_size;
#pragma GCC unroll 4
    for (int64_t i = count - 1; i >= 0; i--)
        cells[out[i] * size] = (uint8_t)i;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        leaders[i] = cells[out[i] * size];
}

static void leaders_divide(const struct job *job, const int64_t *leaders, int64_t count) {
    int64_t divisors[MARKS], self = !job->problem->exclude_self;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
        divisors[i] = self;
        divisors[leaders[i]]++;
        divisors[i] = self + 1; /* the same for a leader; the others must not divide by 0 */
    }
    job->recipe->reducer->divide(&(struct rows){job->workspace, NULL, NULL, divisors, count, 1, 0});
}

/* Every entry has an accumulator, and those of the leaders are used. For single elements, seeding
 * and writing a cell more than once costs less than telling the places apart. */
static void reduce_in_leaders(const struct strip *strip, const struct chunk *chunk,
                              const struct feed *feed) {
    const struct job *job = strip->job;
    const struct arithmetic *arithmetic = &job->recipe->arithmetic;
    int64_t count = chunk->count, room[MAX_ENTRIES], slots[MAX_ENTRIES];
    const int64_t *out =
        points_locate(&job->problem->place, OPERAND_OUT, chunk->table, count, room);
    if (job->problem->exclude_self) {
        arithmetic_clear(arithmetic, job->workspace, count);
    } else {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            slots[i] = i;
        arithmetic->widen_out(
            &(struct rows){job->workspace, slots, job->buffers->out, out, count, 1, 0});
    }
    leaders_find(job, out, count, slots);
    feed_accumulate(feed, strip, job->workspace, NULL, slots);
    if (job->recipe->reducer->divide)
        leaders_divide(job, slots, count);
    arithmetic->narrow(&(struct rows){job->buffers->out, out, job->workspace, slots, count, 1, 0});
}

/* Whether `arg` lies as `out` does, and takes the ordinals of whole rows. */
static bool arg_can_hold_winners(const struct problem *problem, const struct recipe *recipe) {
    const int64_t *place = dim_set_inner(&problem->place)->stride, *column = recipe->row.stride;
    return problem->place.rank <= 1 && place[OPERAND_ARG] == place[OPERAND_OUT] &&
           column[OPERAND_ARG] == column[OPERAND_OUT] && column[COLUMN_ORDINAL] == 0;
}

static bool out_can_accumulate(const struct problem *problem, const struct recipe *recipe) {
    return recipe->arithmetic.size == recipe->element_size && !recipe->reducer->divide &&
           !problem->type.count && (!problem->type.arg || arg_can_hold_winners(problem, recipe));
}

static void reduce_in_out(const struct strip *strip, const struct chunk *chunk,
                          const struct feed *feed) {
    const struct job *job = strip->job;
    int64_t room[MAX_ENTRIES], *winners = job->problem->type.arg ? job->buffers->arg : NULL;
    const int64_t *out =
        points_locate(&job->problem->place, OPERAND_OUT, chunk->table, chunk->count, room);
    if (job->problem->exclude_self) {
        alignas(16) unsigned char identity[sizeof job->problem->fill];
        job->recipe->reducer->clear(identity, 1);
        job->recipe->mover->fill(
            &(struct rows){job->buffers->out, out, identity, NULL, chunk->count, strip->width, 0});
        if (winners)
            tally_mover(job)->fill(&(struct rows){winners, out, &(int64_t){WINNER_NONE}, NULL,
                                                  chunk->count, strip->width, 0});
    }
    feed_accumulate(feed, strip, job->buffers->out, winners, out);
}

static void hashed_run(struct job *job) {
    const struct problem *problem = job->problem;
    struct chunk chunk;
    struct feed feed;
    chunk_clear(&chunk);
    chunk_add_places(&chunk, job, 0, (struct range){0, problem->entry.size});
    if (problem->deterministic && chunk.count > RUN_LENGTH && !chunk_keeps_order(&chunk)) {
        cpu_grouped.run(job);
        return;
    }
    feed_list_chunk(&feed, job, &chunk);
    job_start_out(job);
    tallies_start(job);
    struct strip strip = {.job = job, .width = job->recipe->width};
    if (out_can_accumulate(problem, job->recipe))
        reduce_in_out(&strip, &chunk, &feed);
    else if (strip.width == 1 && !problem->type.arg && !problem->type.count)
        reduce_in_leaders(&strip, &chunk, &feed);
    else
        reduce_in_bins(&strip, &chunk, &feed);
}

static int64_t hashed_workspace(const struct problem *problem, const struct recipe *recipe) {
    int64_t size = 0;
    /* leaders_find reads accumulators' numbers back from bytes of `out`. With room for all MARKS,
     * a caller's thread that writes to `out` meanwhile cannot cause an access out of bounds. */
    workspace_add(&size, 1, most(accumulators_bytes(recipe), MARKS * recipe->arithmetic.size));
    if (recipe->arithmetic.contest)
        workspace_add(&size, recipe->entries * recipe->width, sizeof(int64_t));
    return problem->deterministic ? most(size, cpu_grouped.workspace(problem, recipe)) : size;
}

static struct verdict hashed_judge(const struct problem *problem, const struct recipe *recipe) {
    VERDICT_IF(!recipe->reducer, CANNOT, "it only reduces");
    VERDICT_IF(problem->reduce == STREW_CUSTOM, CANNOT, "it takes no custom reduction");
    VERDICT_IF(problem_is_grouped(problem), CANNOT, "it needs an index, not groups or offsets");
    VERDICT_IF(recipe->lines.size > 1 || recipe->width > STAGE_BYTES / recipe->arithmetic.size,
               CANNOT, "it takes only one line, of rows up to 8 KB");
    VERDICT_IF(recipe->entries > MAX_ENTRIES, CANNOT, "it takes at most 255 entries");
    VERDICT_IF(!recipe->is_fed && !obstacle_to_out(problem, recipe), SLOWER,
               "out can take the updates itself");
    VERDICT_IF(accumulators_bytes(recipe) > BINS_BYTES, SLOWER,
               "its accumulators would leave the first-level cache");
    return (struct verdict){SUITS, "the entries are too few to pay for a sort"};
}

const struct cpu_strategy cpu_hashed = {
    {"a hash table gives each place that is reached a row of accumulators"},
    hashed_judge,
    hashed_workspace,
    .run = hashed_run,
};
