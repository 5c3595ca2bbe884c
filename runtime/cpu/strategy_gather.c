#include "runtime/cpu/strategy.h"
#include "runtime/cpu/walk.h"

struct gather {
    struct job *job;
    struct grid grid;
    unsigned hints;
};

static void chunk_gather(const struct walk *walk, struct chunk *chunk) {
    const struct gather *gather = walk->context;
    const struct job *job = walk->job;
    const struct recipe *recipe = job->recipe;
    struct range columns = walk->region.columns;
    if (chunk->count > 0) {
        const char *from = (const char *)job->buffers->data + columns.begin * recipe->input_size;
        struct rows rows = {.to = job_out(job, columns.begin),
                            .to_offsets = chunk->gathered,
                            .from = from,
                            .from_offsets = chunk->table,
                            .count = chunk->count,
                            .width = range_size(columns),
                            .hints = gather->hints};
        arithmetic_move(&recipe->arithmetic, &rows, recipe->element_size, recipe->input_size);
    }
    chunk_fill_skipped(walk, chunk);
}

static void region_gather(void *context, int64_t item, int worker) {
    (void)worker;
    const struct gather *gather = context;
    const struct recipe *recipe = gather->job->recipe;
    bool sweeps =
        recipe_row_bytes(recipe) <= SHORT_ROW_BYTES && !gather->job->problem->fused.input_dtype;
    walk_run(&(struct walk){
        .job = gather->job,
        .region = grid_region(&gather->grid, gather->job, item),
        .consume = chunk_gather,
        .context = gather,
        .sweep = sweeps ? recipe->mover->gather : NULL,
        .table = gather->job->buffers->data,
        .table_size = recipe->element_size,
    });
}

static void gather_run(struct job *job) {
    const struct recipe *recipe = job->recipe;
    int64_t entries = job->problem->entry.size;
    struct gather gather = {job, grid_make(recipe, job->workers, entries, false), 0};
    if (recipe_table_is_far(recipe))
        gather.hints |= FETCH_FROM;
    if (recipe_should_stream(recipe, entries) && !job->maps_out)
        gather.hints |= STREAM_TO;
    job_share(job, job->workers, region_gather, &gather, grid_size(&gather.grid));
}

static const char *gather_obstacle(const struct problem *problem, const struct recipe *recipe) {
    (void)recipe;
    return problem->direction == DIRECTION_GATHER ? NULL : "it only gathers";
}

static const char *gather_merit(const struct problem *problem, const struct recipe *recipe) {
    (void)problem;
    (void)recipe;
    return "there is no reason to reorder the entries";
}

const struct strategy strategy_gather = {
    .name = "gather",
    .summary = "each thread copies rows from the table to its own part of out",
    .obstacle = gather_obstacle,
    .merit = gather_merit,
    .run = gather_run,
    .writes_in_order = true,
};
