/* What the operators, functions and casts mean. */
#ifndef STREW_TESTS_FORMULA_RANDOM_ELEMENTWISE_H
#define STREW_TESTS_FORMULA_RANDOM_ELEMENTWISE_H

#include "tests/formula/random/value.h"

enum accuracy {
    ROUNDED,     /* exact operands give one result */
    STEPPED,     /* likewise, but it jumps, so its operands must be exact */
    APPROXIMATE, /* within a few ulps */
};

/* The name, the text, the precedence, the number of operands, the least and the greatest type that
 * it works in, and the accuracy. */
#define OPERATIONS(X)                                                                              \
    X(ADD, "+", SUM, 2, WHOLE, DOUBLE, ROUNDED)                                                    \
    X(SUBTRACT, "-", SUM, 2, WHOLE, DOUBLE, ROUNDED)                                               \
    X(MULTIPLY, "*", PRODUCT, 2, WHOLE, DOUBLE, ROUNDED)                                           \
    X(DIVIDE, "/", PRODUCT, 2, SINGLE, DOUBLE, ROUNDED)                                            \
    X(QUOTIENT, "//", PRODUCT, 2, WHOLE, DOUBLE, STEPPED)                                          \
    X(REMAINDER, "%", PRODUCT, 2, WHOLE, DOUBLE, STEPPED)                                          \
    X(RAISE, "**", POWER, 2, WHOLE, DOUBLE, APPROXIMATE)                                           \
    X(NEGATE, "-", PREFIX, 1, WHOLE, DOUBLE, ROUNDED)                                              \
    X(INVERT, "~", PREFIX, 1, TRUTH, WHOLE, STEPPED)                                               \
    X(AND, "&", BIT_AND, 2, TRUTH, WHOLE, STEPPED)                                                 \
    X(OR, "|", BIT_OR, 2, TRUTH, WHOLE, STEPPED)                                                   \
    X(XOR, "^", BIT_XOR, 2, TRUTH, WHOLE, STEPPED)                                                 \
    X(SHIFT_LEFT, "<<", SHIFT, 2, WHOLE, WHOLE, STEPPED)                                           \
    X(SHIFT_RIGHT, ">>", SHIFT, 2, WHOLE, WHOLE, STEPPED)                                          \
    X(EQUAL, "==", COMPARISON, 2, TRUTH, DOUBLE, STEPPED)                                          \
    X(UNEQUAL, "!=", COMPARISON, 2, TRUTH, DOUBLE, STEPPED)                                        \
    X(LESS, "<", COMPARISON, 2, TRUTH, DOUBLE, STEPPED)                                            \
    X(AT_MOST, "<=", COMPARISON, 2, TRUTH, DOUBLE, STEPPED)                                        \
    X(GREATER, ">", COMPARISON, 2, TRUTH, DOUBLE, STEPPED)                                         \
    X(AT_LEAST, ">=", COMPARISON, 2, TRUTH, DOUBLE, STEPPED)                                       \
    X(ABS, "abs", ATOM, 1, WHOLE, DOUBLE, ROUNDED)                                                 \
    X(SQRT, "sqrt", ATOM, 1, SINGLE, DOUBLE, ROUNDED)                                              \
    X(RSQRT, "rsqrt", ATOM, 1, SINGLE, DOUBLE, APPROXIMATE)                                        \
    X(EXP, "exp", ATOM, 1, SINGLE, DOUBLE, APPROXIMATE)                                            \
    X(LOG, "log", ATOM, 1, SINGLE, DOUBLE, APPROXIMATE)                                            \
    X(LOG1P, "log1p", ATOM, 1, SINGLE, DOUBLE, APPROXIMATE)                                        \
    X(TANH, "tanh", ATOM, 1, SINGLE, DOUBLE, APPROXIMATE)                                          \
    X(SIGMOID, "sigmoid", ATOM, 1, SINGLE, DOUBLE, APPROXIMATE)                                    \
    X(ERF, "erf", ATOM, 1, SINGLE, DOUBLE, APPROXIMATE)                                            \
    X(SIN, "sin", ATOM, 1, SINGLE, DOUBLE, APPROXIMATE)                                            \
    X(COS, "cos", ATOM, 1, SINGLE, DOUBLE, APPROXIMATE)                                            \
    X(FLOOR, "floor", ATOM, 1, WHOLE, DOUBLE, STEPPED)                                             \
    X(ROUND, "round", ATOM, 1, WHOLE, DOUBLE, STEPPED)                                             \
    X(RELU, "relu", ATOM, 1, WHOLE, DOUBLE, ROUNDED)                                               \
    X(LEAKY_RELU, "leaky_relu", ATOM, 2, SINGLE, DOUBLE, ROUNDED)                                  \
    X(MINIMUM, "minimum", ATOM, 2, TRUTH, DOUBLE, ROUNDED)                                         \
    X(MAXIMUM, "maximum", ATOM, 2, TRUTH, DOUBLE, ROUNDED)                                         \
    X(CLIP, "clip", ATOM, 3, WHOLE, DOUBLE, ROUNDED)

enum operation {
#define X(name, ...) name,
    OPERATIONS(X)
#undef X
        OPERATION_COUNT
};

struct operation_facts {
    const char *text;
    enum precedence precedence;
    int arity;
    enum type least;
    enum type greatest;
    enum accuracy accuracy;
};

extern const struct operation_facts FACTS[OPERATION_COUNT];

struct value apply(enum operation operation, const struct value *operands);
struct value apply_where(struct value condition, struct value a, struct value b);
struct value apply_cast(strew_dtype dtype, struct value value);

#define APPLY(operation, ...) apply(operation, (struct value[3]){__VA_ARGS__})

/* The order of min and max, but for NaN: -0 comes before 0. */
bool real_precedes(double a, double b);

#endif
