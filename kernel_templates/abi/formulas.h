/* What a map computes at each point. C and CUDA both read these expressions, in terms of:
 *
 *   x, y      the entry's two values; y is 1 if there is none
 *   c         x * y: an update times its weight
 *   a, b      the values of two tables at the entry's place
 *   n         the second table's value, if it holds integers
 *   ordinal   what `arg` calls the entry
 *
 * and of the type Float, and are_tied: equal bits, or both NaN. */
#ifndef STREW_KERNEL_ABI_FORMULAS_H
#define STREW_KERNEL_ABI_FORMULAS_H

#define FORMULAS(X)                                                                                \
    X(CONTRIBUTION, c)                                                                             \
    X(PASS, a)                                                                                     \
    X(SHARE, a / (Float)n)                                                                         \
    X(IF_UNREACHED, n == 0 ? a : 0)                                                                \
    X(IF_WINNER, n == ordinal ? a : 0)                                                             \
    /* Min and max: b is the result. */                                                            \
    X(IS_TIED, are_tied(c, b))                                                                     \
    X(IF_TIED, are_tied(c, b) ? a : 0)                                                             \
    /* Prod: a is in proportion to the product without its zeros, and n counts those. */           \
    X(IS_ZERO, c == 0)                                                                             \
    X(UNLESS_ZERO, c == 0 ? 1 : c)                                                                 \
    X(OTHER_FACTORS, n != (c == 0) ? 0 : c == 0 ? a : a / c)

#define FORMULA_NAME(name, expression) FORMULA_##name,
enum formula { FORMULAS(FORMULA_NAME) FORMULA_COUNT };
#undef FORMULA_NAME

/* What the formula's value is then multiplied by. */
enum factor { FACTOR_NONE, FACTOR_X, FACTOR_Y };

/* An entry that lost has no part in the result, so it gets 0 even if its factor is not finite. */
#define TIMES_FACTOR(formula, value, factor, is_tied, is_last)                                     \
    ((factor)*0 != 0 &&                                                                            \
             ((formula) == FORMULA_IF_TIED ? !(is_tied)                                            \
                                           : (formula) == FORMULA_IF_WINNER && !(is_last))         \
         ? (value)                                                                                 \
         : (value) * (factor))

/* A sum of terms goes into this many partial sums in turn. Then neighbours are added, pair by pair,
 * until one is left. That is quick on a GPU, and the CPU follows it to get the same bits. */
enum { PARTIAL_SUMS = 64 };

#endif
