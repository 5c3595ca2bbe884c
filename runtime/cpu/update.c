#include "runtime/cpu/update.h"

#include <stdalign.h>

#include "runtime/cpu/strategy.h"

enum { STRIPE_BYTES = 4096 };

struct update {
    int stripe;
    int stripes;
    unsigned hints;
    rows_fn *apply;
    const void *identity; /* set in the pass that resets cells */
};

const char *update_obstacle(const struct problem *problem, const struct recipe *recipe) {
    const struct reducer *reducer = recipe->reducer;
    if (reducer && (!reducer->is_native || reducer->divide))
        return "out cannot hold this reduction's partial results";
    return obstacle_to_index_order(problem);
}

static bool update_replaces(const struct problem *problem, const struct recipe *recipe) {
    return !recipe->reducer || (problem->unique && problem->exclude_self);
}

sweep_fn *update_sweep(const struct problem *problem, const struct recipe *recipe) {
    if (update_replaces(problem, recipe))
        return recipe_row_bytes(recipe) <= SHORT_ROW_BYTES ? recipe->mover->scatter : NULL;
    return recipe->width == 1 ? recipe->reducer->sweep : NULL;
}

/* Pages are dealt out by a hash, so that a busy range of places is shared too. */
static void chunk_keep_stripe(struct chunk *chunk, const struct recipe *recipe,
                              const struct update *update) {
    int shift = recipe->always_splits ? 0 : __builtin_ctzll(STRIPE_BYTES / recipe->element_size);
    uint64_t stripe = (uint64_t)update->stripe, stripes = (uint64_t)update->stripes;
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

static void chunk_update(const struct walk *walk, struct chunk *chunk) {
    const struct update *update = walk->context;
    const struct job *job = walk->job;
    struct range columns = walk->region.columns;
    if (update->stripes > 1)
        chunk_keep_stripe(chunk, job->recipe, update);
    update->apply(&(struct rows){
        .to = job_out(job, columns.begin),
        .to_offsets = chunk->table,
        .from = update->identity ? update->identity : job_updates(job, columns.begin),
        .from_offsets = chunk->gathered,
        .count = chunk->count,
        .width = range_size(columns),
        .hints = update->hints,
    });
}

void update_region(struct job *job, int worker, struct region region, bool resets, int stripe,
                   int stripes) {
    const struct problem *problem = job->problem;
    const struct recipe *recipe = job->recipe;
    struct update update = {.stripe = stripe, .stripes = stripes};
    struct walk walk = {.job = job, .region = region, .consume = chunk_update, .context = &update};
    if (recipe_table_is_far(recipe))
        update.hints |= FETCH_TO;
    if (stripes > 1)
        update.hints |= FETCH_FROM;
    if (problem->unique && recipe_should_stream(recipe, problem->entry.size))
        update.hints |= STREAM_TO;

    alignas(16) unsigned char identity[sizeof problem->fill];
    if (resets) {
        recipe->reducer->clear(identity, 1);
        update.apply = recipe->mover->fill;
        update.identity = identity;
        walk_run(&walk);
    }
    update.apply =
        update_replaces(problem, recipe) ? recipe->mover->move : recipe->reducer->accumulate;
    update.identity = NULL;
    walk.sweep = stripes == 1 ? update_sweep(problem, recipe) : NULL;
    walk.table = job->buffers->out;
    walk.table_size = recipe->element_size;
    walk.spill =
        spill_start(job, worker, job_out(job, region.columns.begin), range_size(region.columns));
    walk_run(&walk);
}
