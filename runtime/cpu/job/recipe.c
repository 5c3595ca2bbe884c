#include "runtime/cpu/job/recipe.h"

#include <stdlib.h>

enum {
    ENTRY_BYTES = 16,           /* resolving an index value costs about as much as moving these */
    MIN_SWEEP = 8,              /* fewer lanes do not pay for starting a loop */
    SHORT_LINE = 48,            /* nor, if there is a choice, do fewer entries */
    SHORT_LINES_ENTRIES = 1024, /* short lines side by side must fit the first-level cache */
    MIN_LANES = 16,
    MAX_LANES = 256,
};

static void slice_split(struct recipe *recipe, const struct problem *problem) {
    recipe->row = (struct dim){.extent = 1};
    recipe->repeats.rank = 0;
    for (int d = 0; d < problem->slice.rank; d++) {
        const struct dim *dim = &problem->slice.dims[d];
        int64_t weights = dim->stride[OPERAND_WEIGHTS];
        if (dim->stride[problem_table(problem)] == 1 &&
            dim->stride[problem_gathered(problem)] == 1 && (weights == 0 || weights == 1) &&
            recipe->row.extent == 1)
            recipe->row = *dim;
        else
            dim_set_add(&recipe->repeats, *dim);
    }
    dim_set_merge(&recipe->repeats);
    recipe->width = recipe->row.extent;
}

static void counts_collect(struct dim_set *counts, const struct dim_set *cells) {
    counts->rank = 0;
    for (const struct dim *dim = cells->dims; dim < cells->dims + cells->rank; dim++)
        if (dim->stride[OPERAND_ARRIVALS] != 0)
            dim_set_add(counts, (struct dim){dim->extent,
                                             {[OPERAND_ARRIVALS] = dim->stride[OPERAND_ARRIVALS]}});
    dim_set_merge(counts);
}

static void lines_collect(struct recipe *recipe, const struct problem *problem) {
    recipe->lines = problem->batch;
    dim_set_add_all(&recipe->lines, &recipe->repeats);
    dim_set_sort(&recipe->lines, problem_gathered(problem));
    dim_set_merge(&recipe->lines);
}

static void lanes_choose(struct recipe *recipe, const struct problem *problem) {
    const struct dim *line = dim_set_inner(&recipe->lines), *entry = dim_set_inner(&problem->entry);
    enum operand gathered = problem_gathered(problem);
    int64_t lanes = 1;
    if (llabs(line->stride[gathered]) < llabs(entry->stride[gathered])) {
        int64_t line_bytes = product_capped(most(recipe->places, 1), recipe_row_bytes(recipe));
        if (line->extent >= least(entry->extent, MIN_SWEEP))
            lanes = clamp(CORE_CACHE_BYTES / 2 / line_bytes, MIN_LANES, MAX_LANES);
    } else if (line->stride[OPERAND_INDEX] == 0 && line->stride[problem_table(problem)] == 1 &&
               line->extent >= MIN_LANES) {
        lanes = MIN_LANES; /* alone, a line would use one element of each cache line */
    } else if (entry->extent < SHORT_LINE && line->extent > entry->extent) {
        lanes = least(SHORT_LINES_ENTRIES / most(entry->extent, 1), MAX_LANES);
        recipe->has_short_lines = true;
    }
    recipe->lanes = least(recipe->is_fed ? 1 : lanes, line->extent);
}

int recipe_workers_for_bytes(const struct recipe *recipe, int64_t bytes) {
    return recipe->always_splits ? recipe->threads
                                 : (int)clamp(bytes / WORKER_BYTES, 1, recipe->threads);
}

int recipe_workers_for_entries(const struct recipe *recipe, int64_t entries) {
    int64_t rows = product_capped(recipe->lines.size, entries);
    return recipe_workers_for_bytes(recipe,
                                    product_capped(rows, recipe_row_bytes(recipe) + ENTRY_BYTES));
}

void recipe_set_places(struct recipe *recipe, const struct problem *problem) {
    recipe->places = problem->place.size;
    if (problem->direction == DIRECTION_SCATTER &&
        (problem->start != START_IN_PLACE || problem_has_tallies(problem)))
        problem_cells(problem, &recipe->cells);
    if (problem->type.count) {
        counts_collect(&recipe->counts, &recipe->cells);
        counts_collect(&recipe->slice_counts, &problem->slice);
    }
}

void recipe_init(struct recipe *recipe, const struct problem *problem,
                 const struct allowance *allowance) {
    bool is_scatter = problem->direction == DIRECTION_SCATTER;
    size_t size = strew_dtype_size(problem->type.out);
    *recipe = (struct recipe){
        .loops = allowance->loops,
        .mover = &allowance->loops->movers[__builtin_ctzll(size)],
        .element_size = (int64_t)size,
        .input_size = (int64_t)size,
        .entries = problem->entry.size,
        .batches = problem->batch.size,
        .threads = allowance->threads,
        .always_splits = allowance->always_splits,
    };
    if (!problem_has_one_way(problem))
        recipe->input_size = (int64_t)strew_dtype_size(problem_input_dtype(problem));
    if (is_scatter || problem->direction == DIRECTION_GATHER)
        recipe->arithmetic = arithmetic_choose(problem, allowance->loops);
    recipe->reducer = recipe->arithmetic.reducer;
    bool has_tallies = problem_has_tallies(problem);
    recipe->is_fed = is_scatter && (has_tallies || !problem_loads_plainly(problem));
    recipe->cell_bytes = most(recipe->element_size, has_tallies ? sizeof(int64_t) : 0);
    recipe_set_places(recipe, problem);
    slice_split(recipe, problem);
    lines_collect(recipe, problem);
    lanes_choose(recipe, problem);
    recipe->workers = recipe_workers_for_entries(recipe, recipe->entries);
}
