/* A formula as expressions that depend on nothing but the bindings' first values. Writes have
 * become values, and equal expressions are one. A derivative is more such expressions, which are
 * printed.
 *
 * Expression 0 stands for none, and so for a derivative that is zero. After a failure every
 * function returns it. */
#ifndef STREW_RUNTIME_FORMULA_DERIVE_EXPRESSION_H
#define STREW_RUNTIME_FORMULA_DERIVE_EXPRESSION_H

#include "runtime/formula/check/check.h"

enum { MOST_EXPRESSIONS = 16384, MOST_PARTS = KEYWORD_COUNT, MOST_MASKS = 8 };

/* All that a derivative's text depends on of a shape. */
struct outline {
    int rank;
    unsigned wide; /* the axes whose extent is not 1, with the last as bit 0 */
};

/* It is a phrase, but for three kinds. A reduction has its parts by keyword. */
enum {
    EXPRESSION_UPDATE =
        PHRASE_STATEMENT, /* the operation (table, keys, value): the table after it */
    EXPRESSION_SUBSCRIPT = PHRASE_SUBSCRIPT, /* (table, keys) */
    EXPRESSION_KEYS = PHRASE_STATEMENT + 1,  /* (first, any others) */
};

struct expression {
    int kind;
    int code;
    int parts[MOST_PARTS];
    union {
        int64_t integer;
        double real;
    };

    /* The rest does not tell expressions apart. */
    struct outline outline;
    enum width { ADAPTS, NARROW, IN_F64 } width; /* a number adapts to the other operand */
    bool is_real;
    bool has_length; /* from `unique` */
    int cells; /* of an update: the subscript. Of a read of a list: that of its stacked rows */
    int name;  /* of a temporary that it was assigned to, plus 1 */
};

/* The formula's names, and after them those of their derivatives. */
enum { DERIVED_NAMES = MOST_NAMES, ALL_NAMES = 2 * MOST_NAMES };

struct expressions {
    const struct formula_task *task;
    strew_status status;
    int count;
    char names[ALL_NAMES][NAME_SIZE];
    struct expression at[MOST_EXPRESSIONS];
};

/* 0 if there is no such axis, as in the blank expression that a failure leaves. */
static inline unsigned axis_bit(int rank, int axis) {
    return axis < rank ? 1U << (rank - 1 - axis) : 0;
}

static inline unsigned leading_bit(int rank) {
    return axis_bit(rank, 0);
}

#define ALL_AXES (~0U)

static inline struct outline outline_of(const struct expressions *all, int value) {
    return all->at[value].outline;
}

static inline bool is_call(const struct expression *expression, enum function function) {
    return expression->kind == PHRASE_CALL && expression->code == (int)function;
}

static inline bool is_reducing(const struct expression *expression) {
    return expression->kind == PHRASE_CALL && expression->code >= FUNCTION_sum;
}

static inline bool is_elementwise(const struct expression *expression) {
    return (expression->kind >= PHRASE_OPERATION && expression->kind <= PHRASE_CAST) ||
           is_call(expression, FUNCTION_where);
}

static inline bool is_operation(const struct expression *expression, enum operation operation) {
    return expression->kind == PHRASE_OPERATION && expression->code == (int)operation;
}

struct outline outline_from(const struct extents *shape);

int add_expression(struct expressions *all, struct expression expression);

/* With the shape that its parts broadcast to. */
int elementwise(struct expressions *all, enum phrase_kind kind, int code, int a, int b, int c);

#define OPERATION(all, name, a, b) elementwise(all, PHRASE_OPERATION, OPERATION_##name, a, b, 0)

int integer(struct expressions *all, int64_t value);
int name_of(struct expressions *all, int name, struct outline outline);
int call_of(struct expressions *all, enum function function, int argument, struct outline outline);
int keys_of(struct expressions *all, int first, int others);
int whole_axis(struct expressions *all);
int subscript_of(struct expressions *all, int table, int keys, struct outline outline);
int update_of(struct expressions *all, int table, int keys, int operation, int value, int cells);

/* `value` in f64, if `operand` becomes one in that operation. */
int as_wide_as(struct expressions *all, int value, int operand, int operation);

int zeros_like(struct expressions *all, int like);
int extent_of(struct expressions *all, int value, int axis);
/* table[:len(like)], for a length from `unique`. */
int leading_rows(struct expressions *all, int table, int like);

/* where(truth, value, 0), which the rules keep outermost, so that what is left out makes no NaN. */
int masked(struct expressions *all, int truth, int value);
bool is_masked(const struct expressions *all, int value);

/* Either may be 0. */
int plus(struct expressions *all, int a, int b);
/* The same, and masked where both are, for a sum that a rule will multiply. */
int plus_masked(struct expressions *all, int a, int b);

/* Views, by bits of the one that has more axes. */
int with_axes(struct expressions *all, int value, int rank, unsigned new_axes);
int without_axes(struct expressions *all, int value, unsigned axes);
int with_trailing_axes(struct expressions *all, int value, int rank);

/* Broadcast to the rank of `like`, and to its extent on at least those axes. */
int widened(struct expressions *all, int value, int like, unsigned axes);

/* The reverse: a derivative of `wide`, summed over the axes along which `narrow` was broadcast. */
int narrowed(struct expressions *all, int derivative, int wide, int narrow);

#endif
