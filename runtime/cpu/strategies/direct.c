/* direct: updates go straight to out. Each thread owns a region, or, if they share the lines, reads
 * the whole index and keeps the entries of its *stripe*: a scattering of the pages of out. */
#include <stdalign.h>

#include "runtime/cpu/reduce/flow.h"
#include "runtime/cpu/reduce/reset.h"
#include "runtime/cpu/reduce/tally.h"
#include "runtime/cpu/strategies/strategy.h"

enum {
    STRIPE_BYTES = 4096,
    MAX_STRIPES = 8, /* each reads the whole index, which soon costs more than its narrow rows */
    FEW_STRIPES = 4, /* up to this many threads, all reading the index is cheaper than sorting */
    MIN_SORTED_ROWS = 16,
};

struct direct {
    struct job *job;
    struct regions regions;
    int stripes;
    const void *identity; /* if cells must be reset to it first; see reset.h */
};

/* One pass of one thread. */
struct update {
    const struct direct *direct;
    int64_t stripe;
    unsigned hints;
    bool resets;
};

static bool replaces(const struct problem *problem, const struct recipe *recipe) {
    return !recipe->reducer || (problem->unique && problem->exclude_self);
}

static sweep_fn *sweep_for(const struct problem *problem, const struct recipe *recipe) {
    if (replaces(problem, recipe))
        return recipe_row_bytes(recipe) <= SHORT_ROW_BYTES ? recipe->mover->scatter : NULL;
    return recipe->width == 1 ? recipe->reducer->sweep : NULL;
}

/* Pages are dealt out by a hash, so that a busy range of places is shared too. The chunk's table
 * counts in units of `bytes`. */
static void chunk_keep_stripe(struct chunk *chunk, const struct update *update, int64_t bytes) {
    uint64_t stripe = (uint64_t)update->stripe, stripes = (uint64_t)update->direct->stripes;
    if (stripes == 1)
        return;
    int shift = update->direct->job->recipe->always_splits
                    ? 0
                    : 63 - __builtin_clzll(most(STRIPE_BYTES / bytes, 1));
    int64_t kept = 0, count = chunk->count;
    for (int64_t i = 0; i < count; i++) {
        int64_t offset = chunk->table[i];
        uint32_t hash = (uint32_t)((uint64_t)offset >> shift) * 0x9e3779b1u;
        chunk->table[kept] = offset;
        chunk->gathered[kept] = chunk->gathered[i];
        kept += (hash * stripes) >> 32 == stripe;
    }
    chunk->count = kept;
}

static void chunk_update(const struct region_walk *walk, struct chunk *chunk) {
    const struct update *update = walk->context;
    const struct job *job = walk->job;
    const struct recipe *recipe = job->recipe;
    struct range columns = walk->region.columns;
    chunk_keep_stripe(chunk, update, recipe->element_size);
    rows_fn *apply = update->resets                   ? recipe->mover->fill
                     : replaces(job->problem, recipe) ? recipe->mover->move
                                                      : recipe->reducer->accumulate;
    apply(
        &(struct rows){job_out(job, columns.begin), chunk->table,
                       update->resets ? update->direct->identity : job_updates(job, columns.begin),
                       chunk->gathered, chunk->count, range_size(columns), update->hints});
}

static void update_walk(const struct update *update, struct region region, struct spill spill) {
    struct job *job = update->direct->job;
    bool sweeps = update->direct->stripes == 1 && !update->resets;
    walk_run(&(struct region_walk){job, region, chunk_update, update,
                                   sweeps ? sweep_for(job->problem, job->recipe) : NULL,
                                   job->buffers->out, job->recipe->element_size, .spill = spill});
}

static void flow_tally(const struct flow *flow) {
    const struct problem *problem = flow->strip.job->problem;
    for (int64_t i = 0; problem->type.arg && i < flow->feed.count; i++) {
        int64_t ordinal = dim_set_offset(&problem->entry, flow->feed.entries[i], COLUMN_ORDINAL);
        tally_winners(&flow->strip, flow->chunk.table[i], &ordinal, 0);
    }
    for (int64_t i = 0; problem->type.count && i < flow->feed.count; i++)
        tally_arrivals(&flow->strip, flow->chunk.table[i], 1);
}

static void update_feed(const struct update *update, struct region region, struct spill spill) {
    struct job *job = update->direct->job;
    struct flow flow;
    flow_start(&flow, job, region, spill);
    if (!update->resets && update->direct->stripes == 1 && !replaces(job->problem, job->recipe) &&
        job->problem->place.rank == 1)
        flow_allow_sweep(&flow, job->buffers->out, job->problem->place.dims[0].stride[OPERAND_OUT],
                         NULL);
    while (flow_next(&flow)) {
        chunk_keep_stripe(&flow.chunk, update, recipe_row_bytes(job->recipe));
        feed_list_chunk(&flow.feed, job, &flow.chunk);
        int64_t room[CHUNK], count = flow.feed.count;
        const int64_t *to =
            points_locate(&job->problem->place, OPERAND_OUT, flow.chunk.table, count, room);
        if (update->resets) {
            job->recipe->mover->fill(&(struct rows){strip_out(&flow.strip), to,
                                                    update->direct->identity, NULL, count,
                                                    flow.strip.width, update->hints});
            continue;
        }
        if (replaces(job->problem, job->recipe))
            feed_assign(&flow.feed, &flow.strip, to, update->hints);
        else
            feed_accumulate(&flow.feed, &flow.strip, strip_out(&flow.strip), NULL, to);
        flow_tally(&flow);
        flow_spill(&flow, flow.strip.offset[OPERAND_OUT], to);
    }
}

static void part_update(void *context, int64_t part, int worker) {
    const struct direct *direct = context;
    struct job *job = direct->job;
    const struct recipe *recipe = job->recipe;
    struct region region = regions_at(&direct->regions, job, part / direct->stripes);
    struct update update = {direct, part % direct->stripes, .resets = true};
    if (recipe_table_is_far(recipe))
        update.hints |= FETCH_TO;
    if (direct->stripes > 1 || job->problem->type.source_index)
        update.hints |= FETCH_FROM;
    if (job->problem->unique && recipe_should_stream(recipe, job->problem->entry.size))
        update.hints |= STREAM_TO;
    if (direct->identity)
        (recipe->is_fed ? update_feed : update_walk)(&update, region, (struct spill){0});
    update.resets = false;
    (recipe->is_fed ? update_feed : update_walk)(
        &update, region,
        spill_start(job, worker, job_out(job, region.columns.begin), range_size(region.columns)));
}

static void direct_run(struct job *job) {
    const struct recipe *recipe = job->recipe;
    struct direct direct = {job, {1, 1, 1}, 1, NULL};
    if (recipe->shares_lines)
        direct.stripes = (int)least(job->workers, MAX_STRIPES);
    else
        direct.regions =
            regions_make(recipe, job->workers, job->problem->entry.size, !job->problem->unique);
    alignas(16) unsigned char identity[sizeof job->problem->fill];
    if (reset_is_needed(job)) {
        recipe->reducer->clear(identity, 1);
        direct.identity = identity;
    }
    job_start_out(job);
    tallies_start(job);
    job_share(job, job->workers, part_update, &direct,
              regions_count(&direct.regions) * direct.stripes);
}

/* Choosing a stripe's entries takes longer than sweeping them all, unless memory sets the pace. */
static bool one_sweep_beats_stripes(const struct problem *problem, const struct recipe *recipe) {
    return recipe_row_bytes(recipe) <= SHORT_ROW_BYTES / least(recipe->workers, MAX_STRIPES) &&
           recipe_table_bytes(recipe) <= SHARED_CACHE_BYTES && !recipe->is_fed &&
           walk_would_sweep(problem, recipe, sweep_for(problem, recipe));
}

/* After a sort, a row that another overwrites is not copied. Each line must repay the set-up. */
static bool sort_saves_copying(const struct recipe *recipe) {
    return !recipe->reducer && recipe_sort_is_free(recipe) && recipe->entries >= MIN_SORTED_ROWS &&
           product_capped(recipe->entries, recipe_row_bytes(recipe)) > CORE_CACHE_BYTES;
}

static struct verdict judge_stripes(const struct problem *problem, const struct recipe *recipe) {
    VERDICT_IF(recipe_sort_is_dear(recipe), SUITS, "the rows are too narrow to pay for a sort");
    VERDICT_IF(recipe->reducer && recipe_row_bytes(recipe) <= SHORT_ROW_BYTES &&
                   recipe->workers <= FEW_STRIPES &&
                   recipe_table_bytes(recipe) > SHARED_CACHE_BYTES &&
                   !reset_may_be_needed(problem, recipe),
               SUITS, "the rows are short, and the threads too few to pay for a sort");
    return (struct verdict){SLOWER, "the rows are wide enough to pay for a sort"};
}

static struct verdict direct_judge(const struct problem *problem, const struct recipe *recipe) {
    const char *obstacle = obstacle_to_out(problem, recipe);
    VERDICT_IF(obstacle, CANNOT, obstacle);
    if (recipe->shares_lines)
        return judge_stripes(problem, recipe);
    VERDICT_IF(problem->unique, SUITS, "the index is unique, so threads can share the entries");
    VERDICT_IF(sort_saves_copying(recipe), SLOWER, "it would copy long rows that others overwrite");
    VERDICT_IF(reset_may_be_needed(problem, recipe) && !recipe_sort_is_dear(recipe) &&
                   recipe_table_is_far(recipe),
               SLOWER, "it would visit each row twice, to reset it and to update it");
    VERDICT_IF(recipe->workers == 1, SUITS, "it runs on one thread, and needs no preparation");
    struct regions regions = regions_make(recipe, recipe->workers, recipe->entries, true);
    VERDICT_IF(regions_count(&regions) >= recipe->workers, SUITS,
               "there are lines or columns for every thread");
    VERDICT_IF((recipe_sort_is_dear(recipe) && !recipe_table_is_far(recipe)) ||
                   one_sweep_beats_stripes(problem, recipe),
               SUITS, "out fits the cache, where an update costs less than dealing it to a thread");
    return (struct verdict){SLOWER, "it would leave threads idle"};
}

const struct cpu_strategy cpu_direct = {
    {"each thread updates its own lines, columns or unique entries in out",
     "each thread reads the whole index, and updates its own pages of out"},
    direct_judge,
    .run = direct_run,
    .spills = true,
};
