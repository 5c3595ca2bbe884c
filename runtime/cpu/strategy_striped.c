#include "runtime/cpu/reset.h"
#include "runtime/cpu/strategy.h"
#include "runtime/cpu/update.h"

/* With no more, each one's reading of the index costs less than its share of a sort. */
enum { FEW_STRIPES = 4 };

struct stripes {
    struct job *job;
    int count;
    bool resets;
};

static void stripe_update(void *context, int64_t stripe, int worker) {
    const struct stripes *stripes = context;
    struct region all = grid_region(&(struct grid){1, 1, 1}, stripes->job, 0);
    update_region(stripes->job, worker, all, stripes->resets, (int)stripe, stripes->count);
}

static void striped_run(struct job *job) {
    struct stripes stripes = {job, (int)least(job->workers, MAX_STRIPES), reset_is_needed(job)};
    job_start_out(job);
    job_share(job, job->workers, stripe_update, &stripes, stripes.count);
}

static const char *striped_merit(const struct problem *problem, const struct recipe *recipe) {
    if (recipe_sort_is_dear(recipe))
        return "the rows are too narrow to pay for a sort";
    if (recipe->reducer && recipe_row_bytes(recipe) <= SHORT_ROW_BYTES &&
        recipe->workers <= FEW_STRIPES && recipe_table_bytes(recipe) > SHARED_CACHE_BYTES &&
        !reset_may_be_needed(problem, recipe))
        return "the rows are short, and the threads too few to pay for a sort";
    return NULL;
}

const struct strategy strategy_striped = {
    .name = "striped",
    .summary = "each thread reads the whole index, and updates its own pages of out",
    .obstacle = update_obstacle,
    .merit = striped_merit,
    .run = striped_run,
    .spills = true,
};
