/* The generator. It works from the top down: each function is told what shape and type to give, and
 * gives the text together with its result. Whatever is drawn must end up in the formula. */
#ifndef STREW_TESTS_FORMULA_RANDOM_DRAW_H
#define STREW_TESTS_FORMULA_RANDOM_DRAW_H

#include "tests/formula/random/trial.h"

enum {
    NAMES_TO_STOP_AT = 30, /* what is under way by then still fits */
    RANK_TO_STOP_AT = 5,
    FREE = -1,    /* an extent or a rank that is left to the function */
    SKIPPED = -1, /* the place of an index that names none */
    REPORTED = -2 /* likewise, and it is an error */
};

struct want {
    struct shape shape;
    enum type type; /* SINGLE stands for either float */
    int depth;
    bool exact;          /* no cell may have slack */
    bool reaches_output; /* through elementwise arithmetic alone, so `size=` can be left out */
};

/* An index expression for an axis of `extent` places. */
struct index {
    struct value value;
    int64_t extent;
    struct name *name; /* NULL if it is computed */
};

/* A subscript, and which cell of the table each cell of its result is. */
struct selection {
    const char *text;
    struct shape table;
    struct value places; /* SKIPPED and REPORTED too */
};

/* The same for a part of the expression. */
static inline struct want want_below(struct want want, enum type type, struct shape shape) {
    return (struct want){
        .shape = shape, .type = type, .depth = want.depth - 1, .exact = want.exact};
}

static inline struct want want_exactly(struct want want, enum type type, struct shape shape) {
    want.exact = true;
    return want_below(want, type, shape);
}

/* draw_leaf.c */

struct name *add_name(struct trial *trial, enum role role, struct value value);
struct name *add_tensor(struct trial *trial, enum role role, strew_dtype dtype, enum layout layout,
                        struct value value);
strew_dtype draw_dtype(struct trial *trial, enum type type);
struct value draw_contents(struct trial *trial, strew_dtype dtype, struct shape shape);

/* One that keeps a value small, if its other axes have the shape `beside`. */
int64_t draw_extent(struct trial *trial, struct shape beside);
struct shape draw_shape(struct trial *trial, int rank, struct shape beside);

/* A shape that broadcasts to `shape`. */
struct shape draw_narrower(struct trial *trial, struct shape shape);

/* A name, new or old. */
struct value draw_leaf(struct trial *trial, struct want want);

/* A literal, a bound number, a length, or arithmetic on those. */
struct value draw_number(struct trial *trial, enum type type);

/* The text of a number that a shape depends on. */
const char *draw_constant(struct trial *trial, int64_t constant);

/* draw_index.c */

/* Applies the index rules. */
int64_t resolve(struct trial *trial, int64_t value, int64_t extent);

/* A new tensor, for ROLE_INDEX or ROLE_GROUPS. */
struct name *add_index(struct trial *trial, enum role role, struct shape shape, int64_t extent,
                       enum order order);

/* An earlier one that fits, or NULL. The extent and the shape's rank may be FREE. */
struct name *find_index(struct trial *trial, enum role role, struct shape shape, int64_t extent,
                        enum order order);
struct index index_of_name(struct name *name);
struct index draw_index(struct trial *trial, struct shape shape, int64_t extent, enum order order,
                        int depth);

/* draw_subscript.c */

struct selection draw_selection(struct trial *trial, struct shape result, enum order order,
                                int depth);
struct selection select_rows(struct trial *trial, struct index index, struct shape row);
struct value read_selection(struct value table, struct selection selection);
struct value draw_read(struct trial *trial, struct want want);
struct value draw_list_read(struct trial *trial, struct want want);

/* draw_reduction.c */

struct value draw_along_axis(struct trial *trial, struct want want);
struct value draw_by_groups(struct trial *trial, struct want want);
struct value draw_by_index(struct trial *trial, struct want want, struct index index);

/* draw_expression.c */

struct value draw(struct trial *trial, struct want want);
struct value draw_themed(struct trial *trial, struct want want, enum theme theme);

/* A number, or a value that broadcasts to the shape; its type may be an earlier one. */
struct value draw_operand(struct trial *trial, struct want want);

/* draw_statement.c */

void add_statement(struct trial *trial, const char *target, const char *sign, struct value value);
struct value add_temporary(struct trial *trial, struct value value);
void draw_statement(struct trial *trial, enum theme theme);

/* draw_unique.c */

/* unique(i) and its argument. */
struct distinct {
    struct index of;
    struct index values;
};

bool may_use_unique(const struct trial *trial);
struct distinct draw_distinct(struct trial *trial, struct shape row);

/* A value with a row of the wanted shape for each distinct value. */
struct value draw_distinct_rows(struct trial *trial, struct distinct distinct, struct want want);

#endif
