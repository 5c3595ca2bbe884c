/* tile: updates are reduced in sheets of scratch memory, and out is written once. Each thread takes
 * whole bands of lines, or, if they share the lines, a part of the entries into a private copy of
 * each band. */
#include "runtime/cpu/reduce/reset.h"
#include "runtime/cpu/reduce/sheet.h"
#include "runtime/cpu/strategies/strategy.h"

enum {
    BAND_CELLS = 2048, /* short lines are taken together, up to this many cells */
    INTERLEAVED_BAND_CELLS = CORE_CACHE_BYTES / 8,
    PLACES_PER_ENTRY = 4, /* a sheet costs time for every place, reached or not */
};

static int64_t band_size(const struct recipe *recipe) {
    int64_t band = recipe->lanes;
    if (recipe->shares_lines)
        return band;
    int64_t line_cells = most(product_capped(recipe->places, recipe->width), 1);
    /* Lines that interleave in out share its cache lines, so they are best written together. That
     * slows the updates, which must therefore be the lesser work. */
    bool writes_together = dim_set_inner(&recipe->lines)->stride[OPERAND_OUT] == 1 &&
                           recipe->places >= recipe->entries;
    if (band == 1)
        band = (writes_together ? INTERLEAVED_BAND_CELLS : BAND_CELLS) / line_cells;
    return clamp(band, 1, divide_up(recipe->lines.size, recipe->workers));
}

static int64_t band_count(const struct recipe *recipe) {
    return divide_up(recipe->lines.size, band_size(recipe));
}

static void band_run(void *context, int64_t i, int worker) {
    struct job *job = context;
    struct sheet sheet = sheet_at(job, band_size(job->recipe), worker, i);
    sheet_reduce(&sheet, (struct range){0, job->problem->entry.size}, true);
    sheet_write(&sheet, (struct range){0, job->recipe->places});
}

/* The entries are cut the same way on every run, so a result depends on nothing but the number of
 * threads. */
struct copies {
    struct job *job;
    int64_t band;
    int64_t count;
    int64_t merge_parts;
};

/* There are no more copies than the entries could fill, which keeps scratch memory in proportion.
 */
static int64_t sheet_count(const struct recipe *recipe) {
    if (!recipe->shares_lines)
        return least(recipe->workers, band_count(recipe));
    return recipe->always_splits
               ? recipe->workers
               : clamp(recipe->entries / most(recipe->places, 1), 1, recipe->workers);
}

static void copy_reduce(void *context, int64_t copy, int worker) {
    (void)worker;
    const struct copies *copies = context;
    struct sheet sheet = sheet_at(copies->job, copies->job->recipe->lanes, copy, copies->band);
    sheet_reduce(&sheet, range_part(copies->job->problem->entry.size, copies->count, copy),
                 copy == 0);
}

static void copies_merge(void *context, int64_t part, int worker) {
    (void)worker;
    const struct copies *copies = context;
    const struct recipe *recipe = copies->job->recipe;
    struct range places = range_part(recipe->places, copies->merge_parts, part);
    struct sheet first = sheet_at(copies->job, recipe->lanes, 0, copies->band);
    for (int64_t copy = 1; copy < copies->count; copy++) {
        struct sheet other = sheet_at(copies->job, recipe->lanes, copy, copies->band);
        sheet_merge(&first, &other, places);
    }
    sheet_write(&first, places);
}

static void tile_run(struct job *job) {
    const struct recipe *recipe = job->recipe;
    sheets_prepare(job);
    if (!recipe->shares_lines) {
        job_share(job, job->workers, band_run, job, band_count(recipe));
        return;
    }
    int64_t count = least(sheet_count(recipe), job->workers);
    int mergers = (int)least(
        recipe_workers_for_bytes(recipe, count * sheet_bytes(recipe, recipe->lanes)), job->workers);
    for (struct copies copies = {job, 0, count, items_for(mergers)};
         copies.band < band_count(recipe); copies.band++) {
        job_share(job, job->workers, copy_reduce, &copies, count);
        job_share(job, mergers, copies_merge, &copies, copies.merge_parts);
    }
}

static int64_t tile_workspace(const struct problem *problem, const struct recipe *recipe) {
    (void)problem;
    return product_capped(sheet_count(recipe), sheet_bytes(recipe, band_size(recipe)));
}

static struct verdict judge_copies(const struct problem *problem, const struct recipe *recipe) {
    VERDICT_IF(problem->deterministic && !problem->unique, CANNOT,
               "its order depends on the number of threads");
    VERDICT_IF(recipe->lines.size / recipe->lanes >= recipe->workers || problem->unique, SLOWER,
               "threads can work apart without copies");
    /* Beside long rows a sort costs little, while each copy is still cleared and merged. */
    int64_t per_cell = recipe_row_bytes(recipe) < 8 * (int64_t)CACHE_LINE ? 2 : RUN_LENGTH;
    VERDICT_IF(recipe->entries / recipe->workers / per_cell >= recipe->places &&
                   sheets_beat_sorting(recipe, recipe->workers),
               SUITS, "many updates reach each cell");
    VERDICT_IF(
        recipe_sort_is_dear(recipe) && obstacle_to_out(problem, recipe) &&
            recipe->entries >= recipe->places,
        SUITS,
        "out cannot hold the partial results, and the rows are too narrow to pay for a sort");
    return (struct verdict){SLOWER, "copies of out would cost more than they save"};
}

static struct verdict tile_judge(const struct problem *problem, const struct recipe *recipe) {
    const char *obstacle = obstacle_to_index_order(problem, recipe);
    VERDICT_IF(obstacle, CANNOT, obstacle);
    VERDICT_IF(!recipe->reducer, CANNOT, "it does not assign");
    if (recipe->shares_lines)
        return judge_copies(problem, recipe);
    VERDICT_IF(recipe->places / PLACES_PER_ENTRY > recipe->entries, SLOWER,
               "the updates reach little of out");
    VERDICT_IF(band_count(recipe) < recipe->workers, SLOWER,
               "there are too few lines for the threads");
    VERDICT_IF(!sheets_beat_sorting(recipe, recipe->workers), SLOWER,
               "its sheets would not stay in the cache");
    VERDICT_IF(obstacle_to_out(problem, recipe), SUITS,
               "out cannot hold the partial results, and every thread has lines of its own");
    VERDICT_IF(reset_may_be_needed(problem, recipe), SUITS,
               "cells start afresh, and every thread has lines of its own");
    return (struct verdict){SLOWER, "out can take the updates itself"};
}

const struct cpu_strategy cpu_tile = {
    {"each thread reduces whole lines in scratch memory, and writes them once",
     "each thread reduces its entries into a copy of out, and the copies are merged"},
    tile_judge,
    tile_workspace,
    tile_run,
    .spills = true,
};
