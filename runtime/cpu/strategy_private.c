#include "runtime/cpu/sheet.h"
#include "runtime/cpu/strategy.h"
#include "runtime/cpu/update.h"

/* The entries are cut the same way on every run, so a result depends on nothing but the number of
 * threads. */
struct copies {
    struct job *job;
    int64_t band;
    int64_t count;
    int64_t merge_parts;
};

/* No more copies than the entries could fill, which keeps scratch memory in proportion. */
static int64_t copies_count(const struct recipe *recipe) {
    if (recipe->always_splits)
        return recipe->workers;
    return clamp(recipe->entries / most(recipe->places, 1), 1, recipe->workers);
}

static struct sheet copies_sheet(const struct copies *copies, int64_t copy) {
    return sheet_at(copies->job, copies->job->recipe->lanes, copy, copies->band);
}

static void copy_reduce(void *context, int64_t copy, int worker) {
    (void)worker;
    const struct copies *copies = context;
    struct sheet sheet = copies_sheet(copies, copy);
    sheet_reduce(&sheet, range_part(copies->job->problem->entry.size, copies->count, copy),
                 copy == 0);
}

static void copies_merge(void *context, int64_t part, int worker) {
    (void)worker;
    const struct copies *copies = context;
    struct range places = range_part(copies->job->recipe->places, copies->merge_parts, part);
    struct sheet first = copies_sheet(copies, 0);
    for (int64_t copy = 1; copy < copies->count; copy++) {
        struct sheet other = copies_sheet(copies, copy);
        sheet_merge(&first, &other, places);
    }
    sheet_write(&first, places);
}

static void private_run(struct job *job) {
    const struct recipe *recipe = job->recipe;
    int64_t count = least(copies_count(recipe), job->workers);
    int mergers = recipe_workers_for_bytes(recipe, count * sheet_bytes(recipe, recipe->lanes));
    mergers = (int)least(mergers, job->workers);
    struct copies copies = {.job = job, .count = count, .merge_parts = items_for(mergers)};
    sheets_prepare(job);
    for (; copies.band < divide_up(recipe->lines.size, recipe->lanes); copies.band++) {
        job_share(job, job->workers, copy_reduce, &copies, count);
        job_share(job, mergers, copies_merge, &copies, copies.merge_parts);
    }
}

static int64_t private_workspace(const struct problem *problem, const struct recipe *recipe) {
    (void)problem;
    return product_capped(copies_count(recipe), sheet_bytes(recipe, recipe->lanes));
}

static const char *private_obstacle(const struct problem *problem, const struct recipe *recipe) {
    if (problem->deterministic && !problem->unique)
        return "its order depends on the number of threads";
    return sheet_obstacle(problem, recipe);
}

static const char *private_merit(const struct problem *problem, const struct recipe *recipe) {
    if (recipe->lines.size / recipe->lanes >= recipe->workers || problem->unique)
        return NULL;
    if (recipe->entries / recipe->workers / 2 >= recipe->places &&
        sheets_beat_sorting(recipe, recipe->workers))
        return "many updates reach each cell";
    if (recipe_sort_is_dear(recipe) && update_obstacle(problem, recipe) &&
        recipe->entries >= recipe->places)
        return "out cannot hold the partial results, and the rows are too narrow to pay for a sort";
    return NULL;
}

const struct strategy strategy_private = {
    .name = "private",
    .summary = "each thread reduces its entries into a copy of out, and the copies are merged",
    .obstacle = private_obstacle,
    .merit = private_merit,
    .workspace = private_workspace,
    .run = private_run,
    .spills = true,
};
