/* gather: each thread copies rows to its own part of out, or, if they share the line, an equal
 * share of the entries in the table's order. In a table of many small pages, a row at random waits
 * for memory twice: for its entry in the page table, and then for itself. In order, rows share the
 * first. */
#include "runtime/cpu/partition/sort.h"
#include "runtime/cpu/partition/walk.h"
#include "runtime/cpu/strategies/strategy.h"

enum {
    MIN_TABLE_BYTES = 768 << 20, /* a smaller one's page table stays in the caches */
    MAX_GAP_BYTES = 8 << 10,     /* between rows; a cache line of the page table maps 32 KB */
    MIN_ROW_BYTES = 512,         /* shorter ones lose more by being written at random */
};

struct gather {
    struct job *job;
    struct regions regions;
    unsigned hints;
    struct sorted sorted;
};

static void chunk_gather(const struct region_walk *walk, struct chunk *chunk) {
    const struct gather *gather = walk->context;
    const struct job *job = walk->job;
    const struct recipe *recipe = job->recipe;
    struct range columns = walk->region.columns;
    if (chunk->count > 0 && !recipe->shares_lines)
        arithmetic_move(
            &recipe->arithmetic,
            &(struct rows){job_out(job, columns.begin), chunk->gathered,
                           (const char *)job->buffers->data + columns.begin * recipe->input_size,
                           chunk->table, chunk->count, range_size(columns), gather->hints},
            recipe->element_size, recipe->input_size);
    if (chunk->skipped_count > 0)
        recipe->mover->fill(&(struct rows){job_out(job, columns.begin), chunk->skipped,
                                           job->problem->fill, NULL, chunk->skipped_count,
                                           range_size(columns), 0});
}

/* After a sort, this only fills the rows of the entries that it left out. */
static void region_gather(void *context, int64_t item, int worker) {
    (void)worker;
    const struct gather *gather = context;
    const struct recipe *recipe = gather->job->recipe;
    bool sweeps = recipe_row_bytes(recipe) <= SHORT_ROW_BYTES &&
                  !problem_converts(gather->job->problem) && !recipe->shares_lines;
    walk_run(&(struct region_walk){
        .job = gather->job,
        .region = regions_at(&gather->regions, gather->job, item),
        .consume = chunk_gather,
        .context = gather,
        .sweep = sweeps ? recipe->mover->gather : NULL,
        .table = gather->job->buffers->data,
        .table_size = recipe->element_size,
    });
}

static void part_gather(void *context, int64_t part, int worker) {
    (void)worker;
    const struct gather *gather = context;
    const struct job *job = gather->job;
    const struct recipe *recipe = job->recipe;
    const struct sorted sorted = gather->sorted;
    struct range positions = range_part(sorted.count, items_for(job->workers), part);
    int64_t to[CHUNK], from[CHUNK];
    struct rows rows = {job->buffers->out, to,           job->buffers->data, from, 0,
                        recipe->width,     gather->hints};
    for (int64_t at = positions.begin; at < positions.end; at += CHUNK) {
        rows.count = least(CHUNK, positions.end - at);
        for (int64_t i = 0; i < rows.count; i++) {
            int64_t entry = number_get(sorted.order, at + i, sorted.is_wide);
            to[i] = dim_set_offset(&job->problem->entry, entry, OPERAND_OUT);
            from[i] =
                dim_set_offset(&job->problem->place, sorted_place(&sorted, at + i), OPERAND_DATA);
        }
        arithmetic_move(&recipe->arithmetic, &rows, recipe->element_size, recipe->input_size);
    }
}

static void gather_run(struct job *job) {
    const struct recipe *recipe = job->recipe;
    int64_t entries = job->problem->entry.size;
    struct gather gather = {job, .regions = regions_make(recipe, job->workers, entries, false)};
    if (recipe_table_is_far(recipe))
        gather.hints |= FETCH_FROM;
    if (recipe_should_stream(recipe, entries) && !job->maps_out)
        gather.hints |= STREAM_TO;
    if (recipe->shares_lines) {
        gather.hints |= FETCH_TO;
        gather.sorted = sort_entries(job, 0, recipe->workers, job->workspace);
        job_share(job, job->workers, part_gather, &gather, items_for(job->workers));
    }
    if (gather.sorted.count < entries)
        job_share(job, job->workers, region_gather, &gather, regions_count(&gather.regions));
}

static int64_t gather_workspace(const struct problem *problem, const struct recipe *recipe) {
    return recipe->shares_lines ? sort_bytes(problem, recipe, recipe->workers) : 0;
}

static struct verdict gather_judge(const struct problem *problem, const struct recipe *recipe) {
    int64_t table_bytes = recipe_table_bytes(recipe);
    VERDICT_IF(problem->direction != DIRECTION_GATHER, CANNOT, "it only gathers");
    VERDICT_IF(!recipe->shares_lines, SUITS, "there is no reason to reorder the entries");
    VERDICT_IF(recipe->lines.size > 1, CANNOT, "it takes only one line");
    VERDICT_IF(table_bytes >= MIN_TABLE_BYTES && recipe->entries >= table_bytes / MAX_GAP_BYTES &&
                   recipe_row_bytes(recipe) >= MIN_ROW_BYTES,
               SUITS, "many rows come from a very large table");
    return (struct verdict){SLOWER, "only many long rows from a very large table pay for a sort"};
}

const struct cpu_strategy cpu_gather = {
    {"each thread copies rows from the table to its own part of out",
     "entries are sorted by place, and threads copy equal shares of them"},
    gather_judge,
    gather_workspace,
    .run = gather_run,
};
