/* Few entries, for which starting a sort would cost more than the work. A hash table gives each
 * place that is reached a row of accumulators, which takes its updates in the index's order. */
#include <string.h>

#include "runtime/cpu/index.h"
#include "runtime/cpu/strategy.h"
#include "runtime/cpu/tally.h"
#include "runtime/cpu/update.h"

enum {
    MAX_ENTRIES = UINT8_MAX, /* so that a byte numbers the bins */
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

static void bins_fill(struct bins *restrict bins, const struct chunk *chunk, int64_t width) {
    uint8_t numbers[1 << HASH_BITS]; /* of bins, from 1 */
    memset(numbers, 0, sizeof numbers);
    int64_t count = 0;
    for (int64_t i = 0; i < chunk->count; i++) {
        int64_t place = chunk->table[i];
        uint64_t at = (uint64_t)place * 0x9e3779b97f4a7c15u >> (64 - HASH_BITS);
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

/* The index's order is the deterministic one for up to a run of updates. */
static bool bins_keep_order(const struct bins *bins, int64_t entries) {
    for (int64_t i = 0; entries - bins->count >= RUN_LENGTH && i < bins->count; i++)
        if (bins->arrivals[i] > RUN_LENGTH)
            return false;
    return true;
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
    for (int64_t i = 0; job->problem->fused.has_arrivals && i < count; i++)
        tally_arrivals(strip, bins->places[i], bins->arrivals[i]);
    if (job->recipe->reducer->divide) {
        for (int64_t i = 0, self = !job->problem->exclude_self; self && i < count; i++)
            bins->arrivals[i]++;
        job->recipe->reducer->divide(&(struct rows){job->workspace, bins->slots, NULL,
                                                    bins->arrivals, count, strip->width, 0});
    }
    job->recipe->arithmetic.narrow(&(struct rows){job->buffers->out, out, job->workspace,
                                                  bins->slots, count, strip->width, 0});
}

static void hashed_run(struct job *job) {
    const struct problem *problem = job->problem;
    const struct recipe *recipe = job->recipe;
    struct chunk chunk;
    struct feed feed;
    struct bins bins;
    chunk_clear(&chunk);
    chunk_add_places(&chunk, job, 0, (struct range){0, problem->entry.size});
    bins_fill(&bins, &chunk, recipe->width);
    if (!feed_list_unsorted(&feed, job, chunk.gathered, chunk.count) ||
        (problem->deterministic && !bins_keep_order(&bins, chunk.count))) {
        strategy_grouped.run(job);
        return;
    }
    job_start_out(job);
    tallies_start(job);

    int64_t room[MAX_ENTRIES], size = 0;
    const int64_t *out = points_locate(&problem->place, OPERAND_OUT, bins.places, bins.count, room);
    workspace_add(&size, 1, accumulators_bytes(recipe));
    int64_t *winners = recipe->arithmetic.contest ? (int64_t *)(job->workspace + size) : NULL;
    struct strip strip = {.job = job, .width = recipe->width};
    bins_seed(&bins, job, out, winners);
    feed_accumulate(&feed, &strip, job->workspace, winners, bins.to);
    bins_write(&bins, &strip, out, winners);
}

static int64_t hashed_workspace(const struct problem *problem, const struct recipe *recipe) {
    int64_t size = 0;
    workspace_add(&size, 1, accumulators_bytes(recipe));
    if (recipe->arithmetic.contest)
        workspace_add(&size, recipe->entries * recipe->width, sizeof(int64_t));
    bool may_sort = problem->deterministic || problem->fused.source_dtype;
    return may_sort ? most(size, strategy_grouped.workspace(problem, recipe)) : size;
}

static const char *hashed_obstacle(const struct problem *problem, const struct recipe *recipe) {
    if (!recipe->reducer)
        return "it only reduces";
    if (problem->reduce == STREW_CUSTOM)
        return "it takes no custom reduction";
    if (problem->has_groups || problem->fused.offsets_dtype)
        return "it needs an index, not groups or offsets";
    if (recipe->lines.size > 1 || recipe->width > STAGE_BYTES / recipe->arithmetic.size)
        return "it takes only one line, of rows up to 8 KB";
    return recipe->entries > MAX_ENTRIES ? "it takes at most 255 entries" : NULL;
}

static const char *hashed_merit(const struct problem *problem, const struct recipe *recipe) {
    if (!update_obstacle(problem, recipe) || accumulators_bytes(recipe) > BINS_BYTES)
        return NULL;
    return "the entries are too few to pay for a sort";
}

const struct strategy strategy_hashed = {
    .name = "hashed",
    .summary = "a hash table gives each place that is reached a row of accumulators",
    .obstacle = hashed_obstacle,
    .merit = hashed_merit,
    .workspace = hashed_workspace,
    .run = hashed_run,
};
