/* An expression's text together with its result, as one small packed array. */
#ifndef STREW_TESTS_FORMULA_RANDOM_VALUE_H
#define STREW_TESTS_FORMULA_RANDOM_VALUE_H

#include <math.h>

#include "strew.h"
#include "tests/formula/random/arena.h"
#include "tests/support/points.h"

/* The types that values are worked on in. Of two operands, the later type wins. */
enum type { TRUTH, WHOLE, SINGLE, DOUBLE };

/* Python's, from the loosest. */
enum precedence { COMPARISON, BIT_OR, BIT_XOR, BIT_AND, SHIFT, SUM, PRODUCT, PREFIX, POWER, ATOM };

struct shape {
    int rank;
    int64_t shape[STREW_FORMULA_MAX_RANK];
};

struct cell {
    int64_t whole;
    double real;
    /* How far a right answer may lie from `real`, as the order of sums is free and functions are
     * approximate. 0 asks for the same bits, and infinity for nothing. */
    double slack;
    bool tainted; /* it was computed from a read that must be reported */
};

struct value {
    const char *text;
    enum precedence precedence;
    enum type type;
    bool is_number; /* it takes the other operand's type */
    struct shape shape;
    struct cell *cells;
};

#define UNKNOWN ((struct cell){.slack = INFINITY})

static inline int64_t shape_count(struct shape shape) {
    return points_count(shape.rank, shape.shape);
}

static inline struct shape shape_of_length(int64_t length) {
    return (struct shape){1, {length}};
}

bool shape_equals(struct shape a, struct shape b);
struct shape shape_part(struct shape shape, int first, int end);
struct shape shape_join(struct shape a, struct shape b);
struct shape shape_broadcast(struct shape a, struct shape b);

enum type type_of(strew_dtype dtype);

/* Half the distance from 1 to the next float, and the least normal float. */
double type_rounding(enum type type);
double type_tiny(enum type type);
double type_round(enum type type, double real);

/* Tells -0 from 0, and no NaN from another. */
bool reals_are_same(double a, double b);

/* `to` is no earlier than `from`, or both are floats. */
struct cell cell_convert(struct cell cell, enum type from, enum type to);

/* What is read back after a store. */
struct cell cell_narrow(struct cell cell, enum type from, strew_dtype to);

struct cell cell_load(strew_dtype dtype, const void *element);
void cell_store(strew_dtype dtype, void *element, struct cell cell);

/* Zeros. */
struct value value_create(const char *text, enum type type, struct shape shape);
struct value value_of_whole(const char *text, int64_t whole);
struct value value_broadcast(struct value value, struct shape shape);
bool value_is_exact(struct value value);

/* The text, in parentheses if it binds more loosely than `least`. */
const char *value_text(struct value value, enum precedence least);

#endif
