/* A problem as the CPU sees it: what every strategy needs to know, worked out once.
 *
 * The loops take packed rows only. So the slice gives up its packed dimension, if it has one, as
 * the *row*. Its other dimensions are *repeats*, and those and the batch together are the *lines*.
 * No two lines share a cell of `out`. */
#ifndef STREW_RUNTIME_CPU_JOB_RECIPE_H
#define STREW_RUNTIME_CPU_JOB_RECIPE_H

#include "runtime/cpu/job/arithmetic.h"
#include "runtime/cpu/job/range.h"
#include "runtime/problem/problem.h"

enum { WORKER_BYTES = 256 << 10 }; /* about as long to move as a sleeping thread takes to wake */

/* What one core can expect to keep in its own cache, and all cores in the one they share. */
enum { CORE_CACHE_BYTES = 512 << 10, SHARED_CACHE_BYTES = 16 << 20 };

/* The deterministic order reduces runs of this many values from left to right. */
enum { RUN_LENGTH = 64 };

/* What the machine and the settings allow. */
struct allowance {
    const struct loops *loops;
    int threads;
    int64_t scratch_limit; /* 0: none */
    const char *strategy;  /* empty: choose */
    bool always_splits;
};

struct recipe {
    const struct loops *loops;
    const struct mover *mover;
    const struct reducer *reducer; /* NULL unless the problem is a scatter that reduces */
    struct arithmetic arithmetic;
    int64_t element_size; /* of out */
    int64_t input_size;   /* of a gather's data or a scatter's updates */
    int64_t cell_bytes;   /* the most that a cell has in any one output */
    struct dim row;
    int64_t width;   /* of the row */
    int64_t entries; /* a run may have fewer */
    int64_t places;
    int64_t batches;
    /* Above 1 where lines lie closer together than entries do, or are very short. That many are
     * then walked side by side, an entry at a time, unless one sweep can run through them all. */
    int64_t lanes;
    bool has_short_lines; /* the second reason */
    bool is_fed; /* a scatter whose load or store is more than the tuned loops know; it has one lane
                  */
    bool shares_lines; /* all threads work on each line; see the strategies */
    int threads;
    int workers;         /* the threads that the entries are worth */
    bool always_splits;  /* even the smallest work, so that tests reach every path */
    int64_t spill_bytes; /* for each worker; see spill.h */
    struct dim_set repeats;
    struct dim_set lines;
    struct dim_set cells;  /* for a scatter's first copy or fill, and its arg */
    struct dim_set counts; /* the cells that have a count of their own */
    struct dim_set slice_counts;
};

void recipe_init(struct recipe *recipe, const struct problem *problem,
                 const struct allowance *allowance);

/* For a run with offsets that has fewer places than were planned. */
void recipe_set_places(struct recipe *recipe, const struct problem *problem);

/* The threads that are worth waking to move so many bytes. */
int recipe_workers_for_bytes(const struct recipe *recipe, int64_t bytes);
int recipe_workers_for_entries(const struct recipe *recipe, int64_t entries);

static inline int64_t recipe_row_bytes(const struct recipe *recipe) {
    return recipe->width * most(recipe->element_size, recipe->input_size);
}

/* The bytes of one row in every line, `count` times. */
static inline int64_t recipe_bytes(const struct recipe *recipe, int64_t count) {
    return product_capped(product_capped(recipe->lines.size, count), recipe_row_bytes(recipe));
}

/* The part of the table that is in use at one time. */
static inline int64_t recipe_table_bytes(const struct recipe *recipe) {
    return product_capped(recipe->places, product_capped(recipe->lanes, recipe_row_bytes(recipe)));
}

static inline bool recipe_table_is_far(const struct recipe *recipe) {
    return recipe_table_bytes(recipe) > CORE_CACHE_BYTES;
}

/* Sorting an entry costs about as much as moving a cache line or two. */
static inline bool recipe_sort_is_dear(const struct recipe *recipe) {
    return recipe_row_bytes(recipe) < CACHE_LINE;
}

static inline bool recipe_sort_is_free(const struct recipe *recipe) {
    return recipe_row_bytes(recipe) >= 16 * CACHE_LINE;
}

/* Whether writing `count` rows in every line should bypass the cache. */
static inline bool recipe_should_stream(const struct recipe *recipe, int64_t count) {
    return recipe_row_bytes(recipe) >= 4 * (int64_t)CACHE_LINE &&
           recipe_bytes(recipe, count) >= SHARED_CACHE_BYTES;
}

#endif
