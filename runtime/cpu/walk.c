#include "runtime/cpu/walk.h"

/* Threads that share a row should each get many cache lines of it. */
enum { COLUMN_PART_BYTES = 1024 };

struct grid grid_make(const struct recipe *recipe, int workers, int64_t entries,
                      bool keep_entries) {
    struct grid grid = {1, 1, 1};
    if (workers == 1)
        return grid;
    int64_t wanted = items_for(workers);
    grid.lines = least(wanted, divide_up(recipe->lines.size, recipe->is_eager ? 1 : recipe->lanes));
    if (!keep_entries)
        grid.entries = clamp(entries, 1, divide_up(wanted, grid.lines));
    int64_t columns =
        recipe->is_eager ? recipe->width : recipe_row_bytes(recipe) / COLUMN_PART_BYTES;
    grid.columns = clamp(columns, 1, divide_up(workers, grid.lines * grid.entries));
    return grid;
}

struct region grid_region(const struct grid *grid, const struct job *job, int64_t i) {
    const struct recipe *recipe = job->recipe;
    int64_t entries = job->problem->entry.size;
    if (grid_size(grid) == 1)
        return (struct region){{0, recipe->lines.size}, {0, entries}, {0, recipe->width}};
    return (struct region){
        .lines = range_part(recipe->lines.size, grid->lines, i / grid->columns / grid->entries),
        .entries = range_part(entries, grid->entries, i / grid->columns % grid->entries),
        .columns = range_part(recipe->width, grid->columns, i % grid->columns),
    };
}

static void walk_flush(const struct walk *walk, struct chunk *chunk) {
    walk->consume(walk, chunk);
    chunk_clear(chunk);
}

/* Adds the points of `along`, which is `lines` or `entries`, at the first point of the other. */
static inline void walk_add(const struct walk *walk, struct chunk *chunk,
                            const struct stretch *lines, const struct stretch *entries,
                            const struct stretch *along) {
    const struct problem *problem = walk->job->problem;
    enum operand table = problem_table(problem), gathered = problem_gathered(problem);
    struct entries added = {
        .count = along->count,
        .index = {lines->offset[OPERAND_INDEX] + entries->offset[OPERAND_INDEX],
                  along->stride[OPERAND_INDEX]},
        .table = {lines->offset[table], along->stride[table]},
        .gathered = {lines->offset[gathered] + entries->offset[gathered], along->stride[gathered]},
        .place_stride = problem->place.rank == 1 ? problem->place.dims[0].stride[table] : 0,
    };
    if (walk->place_stride) {
        added.table.first = (lines->first - walk->region.lines.begin) * walk->line_stride;
        added.table.step = along == lines ? walk->line_stride : 0;
        added.place_stride = walk->place_stride;
    }
    if (chunk_room(chunk) < added.count)
        walk_flush(walk, chunk);
    chunk_add(chunk, walk->job, &added);
}

void walk_run(const struct walk *walk) {
    const struct recipe *recipe = walk->job->recipe;
    bool has_lanes = recipe->lanes > 1;
    struct chunk chunk;
    chunk_clear(&chunk);
    struct range line_range = walk->region.lines;
    struct stretch lines, entries;
    while (stretch_take(&recipe->lines, &line_range, recipe->lanes, &lines)) {
        struct range range = walk->region.entries;
        while (stretch_take(&walk->job->problem->entry, &range, has_lanes ? 1 : CHUNK, &entries))
            walk_add(walk, &chunk, &lines, &entries, has_lanes ? &lines : &entries);
    }
    if (chunk_room(&chunk) < CHUNK)
        walk_flush(walk, &chunk);
}
