#include "runtime/cpu/reset.h"
#include "runtime/cpu/strategy.h"
#include "runtime/cpu/update.h"

enum { MIN_SORTED_ROWS = 16 };

struct direct {
    struct job *job;
    struct grid grid;
    bool resets;
};

static void region_update(void *context, int64_t item, int worker) {
    const struct direct *direct = context;
    update_region(direct->job, worker, grid_region(&direct->grid, direct->job, item),
                  direct->resets, 0, 1);
}

static void direct_run(struct job *job) {
    const struct problem *problem = job->problem;
    struct direct direct = {
        job, grid_make(job->recipe, job->workers, problem->entry.size, !problem->unique),
        reset_is_needed(job)};
    job_start_out(job);
    job_share(job, job->workers, region_update, &direct, grid_size(&direct.grid));
}

/* Choosing a stripe's entries takes longer than sweeping them all, unless memory sets the pace. */
static bool one_sweep_beats_stripes(const struct problem *problem, const struct recipe *recipe) {
    return recipe_row_bytes(recipe) <= SHORT_ROW_BYTES / least(recipe->workers, MAX_STRIPES) &&
           recipe_table_bytes(recipe) <= SHARED_CACHE_BYTES &&
           walk_would_sweep(problem, recipe, update_sweep(problem, recipe));
}

/* After a sort, a row that another overwrites is not copied. Each line must repay the set-up. */
static bool sort_saves_copying(const struct recipe *recipe) {
    return !recipe->reducer && recipe_sort_is_free(recipe) && recipe->entries >= MIN_SORTED_ROWS &&
           product_capped(recipe->entries, recipe_row_bytes(recipe)) > CORE_CACHE_BYTES;
}

static const char *direct_merit(const struct problem *problem, const struct recipe *recipe) {
    if (problem->unique)
        return "the index is unique, so threads can share the entries";
    if (sort_saves_copying(recipe))
        return NULL;
    if (reset_may_be_needed(problem, recipe) && !recipe_sort_is_dear(recipe) &&
        recipe_table_is_far(recipe))
        return NULL;
    if (recipe->workers == 1)
        return "it runs on one thread, and needs no preparation";
    struct grid grid = grid_make(recipe, recipe->workers, recipe->entries, true);
    if (grid_size(&grid) >= recipe->workers)
        return "there are lines or columns for every thread";
    if ((recipe_sort_is_dear(recipe) && !recipe_table_is_far(recipe)) ||
        one_sweep_beats_stripes(problem, recipe))
        return "out fits the cache, where an update costs less than dealing it to a thread";
    return NULL;
}

const struct strategy strategy_direct = {
    .name = "direct",
    .summary = "each thread updates its own lines, columns or unique entries in out",
    .obstacle = update_obstacle,
    .merit = direct_merit,
    .run = direct_run,
    .spills = true,
};
