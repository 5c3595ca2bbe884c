/* One fused pass of a formula, as a back end sees it: scalar terms, which are evaluated at every
 * point of a *domain*.
 *
 * The domain's last axis is its *row*, and a back end takes several *columns* of that at once. A
 * pass may reduce *groups* of entries. The first axis then numbers the groups, and each point
 * evaluates the load at all the entries of its group, in the tree of 64, ahead of the stores. Or a
 * pass may reduce its rows. The load is then evaluated at every column, in any order, and the
 * stores once for each row.
 *
 * Sizes, strides, addresses and bound numbers are *words*, which are given to each run. So the
 * terms depend on nothing but the text, the types and a few facts of the layout. */
#ifndef STREW_RUNTIME_PROBLEM_PROGRAM_H
#define STREW_RUNTIME_PROBLEM_PROGRAM_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel_templates/abi/operations.h"
#include "kernel_templates/abi/program.h"
#include "strew/formula.h"

enum { MOST_AXES = STREW_FORMULA_MAX_RANK, MOST_TERMS = 4096, MOST_WORDS = 480, TERM_ARGS = 4 };

/* With `detail`, and then the arguments. */
enum term_kind {
    TERM_CONSTANT,   /* the bits of an i64, or of a double */
    TERM_WORD,       /* its number, plus any (offset) */
    TERM_COORDINATE, /* the axis of the domain */
    TERM_ENTRY,      /* the number of the entry being loaded */
    TERM_STEP,       /* the depth of the loop that it counts */
    TERM_OPERATION,  /* an enum operation (a, b, c) */
    TERM_SELECT,     /* (truth, a, b) */
    TERM_CONVERT,    /* (value) to the term's type. To an i64 it saturates, at those of `dtype` */
    TERM_ROUND,      /* (value) to the float `dtype`, and back */
    TERM_PLACE,      /* (value, extent) under the index rules; `dtype` is the index's */
    TERM_REPORT,     /* the word of a site (place, value, extent, position): gives the place, and
                        reports it if bad */
    TERM_LOAD,       /* the word of an address (offset, any truth): 0 unless that holds */
    TERM_STORE,      /* the same, and (a value) */
    TERM_ADD,        /* the same with an atomic, for a back end that `adds_atomically` */
    TERM_LOOP,       /* the depth (value, extent, step): `reduce` of the value, step by step */
    TERM_TOTAL,      /* (value, any store): `reduce` of it over the group, or the row. A back end
                        that `stores_entries` does that store at each entry */
};

/* What a term's value changes with. Loops take the bits from USES_LOOP on, by their depth. */
enum { USES_COLUMN = 1, USES_ENTRY = 2, USES_LOOP = 4 };

struct term {
    enum term_kind kind;
    strew_dtype type;  /* STREW_I64, STREW_F32 or STREW_F64 */
    strew_dtype dtype; /* in memory */
    strew_reduce reduce;
    int args[TERM_ARGS]; /* earlier terms. Term 0 stands for none */
    int64_t detail;
    unsigned uses;
    short is_along_row; /* an access that adds the column to its offset, which has none in it */
    short
        byte_alignment; /* of the vectors of such an access to bytes, which do not limit `lanes` */
};

/* An array of i32 or i64 values whose address is a word. It is absent if it has no type. */
struct list {
    strew_dtype dtype;
    int word;
};

enum reduces {
    REDUCES_NOTHING,
    REDUCES_ROWS,
    REDUCES_GROUPS,
    REDUCES_ONE_GROUP /* for all points */
};

struct program {
    int rank; /* the first words are the extents */
    int64_t extent[MOST_AXES + 1];
    struct list length; /* one value, which cuts the first axis short */
    int lanes;          /* the columns that every access along the row can take as a vector */
    int most_lanes;     /* that the narrowest of their elements would allow: 4 or 8 */
    bool is_wide;       /* an offset, a place or a count may need over 30 bits */
    int64_t bytes;      /* that a run must move, for `explain` */
    struct rules_argument rules;

    enum reduces reduces;
    bool has_inner_entries; /* they lie closer together than columns do, so it pays to finish a few
                               columns first */
    int64_t entries;        /* of all groups, at the most. It is the word after the extents */
    struct list
        offsets; /* group g has the positions from offsets[g] to offsets[g + 1]; without, all */
    struct list order; /* the entry at each position; without, the position itself */

    int word_count;
    int term_count;
    struct term *terms;
    /* The terms in an order to evaluate them in. A negated one opens that TERM_LOOP. Those ahead of
     * `load_begin` serve both the load and the stores, which follow from `store_begin`. */
    int *steps;
    int load_begin, store_begin, step_count;
};

static inline bool term_varies(const struct term *term) {
    return term->uses & USES_COLUMN;
}

static inline bool program_has_groups(const struct program *program) {
    return program->reduces >= REDUCES_GROUPS;
}

/* The last of the steps that this one begins. Whoever leaves a loop out must pass over all of it,
 * since other loops share the terms inside. */
static inline int program_step_end(const struct program *program, int step) {
    int last = step;
    while (program->steps[step] < 0 && program->steps[last] != -program->steps[step])
        last++;
    return last;
}

static inline int64_t program_points(const struct program *program) {
    int64_t points = 1;
    for (int axis = 0; axis < program->rank; axis++)
        points *= program->extent[axis];
    return points;
}

#endif
