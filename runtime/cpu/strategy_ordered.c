/* A gather in the table's order. In a table of many small pages, a row at random waits for memory
 * twice: for its entry in the page table, and then for itself. In order, rows share the first. */
#include "runtime/cpu/sort.h"
#include "runtime/cpu/strategy.h"
#include "runtime/cpu/walk.h"

enum {
    MIN_TABLE_BYTES = 768 << 20, /* a smaller one's page table stays in the caches */
    MAX_GAP_BYTES = 8 << 10,     /* between rows; a cache line of the page table maps 32 KB */
    MIN_ROW_BYTES = 512,         /* shorter ones lose more by being written at random */
};

struct ordered {
    struct job *job;
    struct sorted sorted;
    int64_t parts;
    unsigned hints;
};

static void part_gather(void *context, int64_t part, int worker) {
    (void)worker;
    const struct ordered *ordered = context;
    const struct job *job = ordered->job;
    const struct recipe *recipe = job->recipe;
    const struct sorted sorted = ordered->sorted;
    struct range positions = range_part(sorted.count, ordered->parts, part);
    int64_t to[CHUNK], from[CHUNK];
    struct rows rows = {job->buffers->out, to, job->buffers->data, from, 0, recipe->width,
                        ordered->hints};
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

/* Fills the rows of the entries that the sort left out. */
static void part_fill(void *context, int64_t part, int worker) {
    (void)worker;
    const struct ordered *ordered = context;
    struct job *job = ordered->job;
    struct range entries = range_part(job->problem->entry.size, ordered->parts, part);
    walk_run(&(struct walk){.job = job,
                            .region = {{0, 1}, entries, {0, job->recipe->width}},
                            .consume = chunk_fill_skipped});
}

static void ordered_run(struct job *job) {
    int64_t entries = job->problem->entry.size;
    struct ordered ordered = {
        .job = job,
        .sorted = sort_entries(job, 0, job->recipe->workers, job->workspace),
        .parts = items_for(job->workers),
        .hints =
            FETCH_FROM | FETCH_TO | (recipe_should_stream(job->recipe, entries) ? STREAM_TO : 0),
    };
    job_share(job, job->workers, part_gather, &ordered, ordered.parts);
    if (ordered.sorted.count < entries)
        job_share(job, job->workers, part_fill, &ordered, ordered.parts);
}

static int64_t ordered_workspace(const struct problem *problem, const struct recipe *recipe) {
    return sort_bytes(problem, recipe, recipe->workers);
}

static const char *ordered_obstacle(const struct problem *problem, const struct recipe *recipe) {
    if (problem->direction != DIRECTION_GATHER)
        return "it only gathers";
    return recipe->lines.size == 1 ? NULL : "it takes only one line";
}

static const char *ordered_merit(const struct problem *problem, const struct recipe *recipe) {
    (void)problem;
    int64_t table_bytes = recipe_table_bytes(recipe);
    bool suits = table_bytes >= MIN_TABLE_BYTES && recipe->entries >= table_bytes / MAX_GAP_BYTES &&
                 recipe_row_bytes(recipe) >= MIN_ROW_BYTES;
    return suits ? "many rows come from a very large table" : NULL;
}

const struct strategy strategy_ordered = {
    .name = "ordered",
    .summary = "entries are sorted by place, and threads copy equal shares of them",
    .obstacle = ordered_obstacle,
    .merit = ordered_merit,
    .workspace = ordered_workspace,
    .run = ordered_run,
};
