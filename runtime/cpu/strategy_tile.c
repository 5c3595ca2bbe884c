#include "runtime/cpu/reset.h"
#include "runtime/cpu/sheet.h"
#include "runtime/cpu/strategy.h"
#include "runtime/cpu/update.h"

enum {
    BAND_CELLS = 2048, /* short lines are taken together, up to this many cells */
    INTERLEAVED_BAND_CELLS = CORE_CACHE_BYTES / 8,
    PLACES_PER_ENTRY = 4, /* a sheet costs time for every place, reached or not */
};

static int64_t band_size(const struct recipe *recipe) {
    int64_t band = recipe->lanes;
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

static void tile_run(struct job *job) {
    sheets_prepare(job);
    job_share(job, job->workers, band_run, job, band_count(job->recipe));
}

static int64_t tile_workspace(const struct problem *problem, const struct recipe *recipe) {
    (void)problem;
    return product_capped(least(recipe->workers, band_count(recipe)),
                          sheet_bytes(recipe, band_size(recipe)));
}

static const char *tile_merit(const struct problem *problem, const struct recipe *recipe) {
    bool is_dense = recipe->places / PLACES_PER_ENTRY <= recipe->entries;
    if (!is_dense || band_count(recipe) < recipe->workers ||
        !sheets_beat_sorting(recipe, recipe->workers))
        return NULL;
    if (update_obstacle(problem, recipe))
        return "out cannot hold the partial results, and every thread has lines of its own";
    if (reset_may_be_needed(problem, recipe))
        return "cells start afresh, and every thread has lines of its own";
    return NULL;
}

const struct strategy strategy_tile = {
    .name = "tile",
    .summary = "each thread reduces whole lines in scratch memory, and writes them once",
    .obstacle = sheet_obstacle,
    .merit = tile_merit,
    .workspace = tile_workspace,
    .run = tile_run,
    .spills = true,
};
