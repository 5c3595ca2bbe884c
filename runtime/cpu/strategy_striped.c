#include "runtime/cpu/strategy.h"
#include "runtime/cpu/update.h"

/* Every thread reads the whole index, which soon costs more than its share of narrow rows. */
enum { MAX_STRIPES = 8 };

static int stripes_count(const struct job *job) {
    return (int)least(job->workers, MAX_STRIPES);
}

static void stripe_update(void *context, int64_t stripe, int worker) {
    (void)worker;
    struct job *job = context;
    update_region(job, grid_region(&(struct grid){1, 1, 1}, job, 0), (int)stripe,
                  stripes_count(job));
}

static void striped_run(struct job *job) {
    job_start_out(job);
    job_share(job, job->workers, stripe_update, job, stripes_count(job));
}

static const char *striped_merit(const struct problem *problem, const struct recipe *recipe) {
    (void)problem;
    return recipe_sort_is_dear(recipe) ? "the rows are too narrow to pay for a sort" : NULL;
}

const struct strategy strategy_striped = {
    .name = "striped",
    .summary = "each thread reads the whole index, and updates its own pages of out",
    .obstacle = update_obstacle,
    .merit = striped_merit,
    .run = striped_run,
};
