/* Scatters of vectors that were worked by hand. They hold the reference to account too. */
#ifndef STREW_TESTS_CONFORMANCE_WORKED_H
#define STREW_TESTS_CONFORMANCE_WORKED_H

#include <math.h>

#include "tests/support/rig.h"

struct values {
    strew_dtype dtype;
    int64_t count;
    const double *values;
};

#define OF(type, ...)                                                                              \
    {                                                                                              \
        STREW_##type, sizeof((double[]){__VA_ARGS__}) / sizeof(double), (double[]) {               \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

/* One that has data works in place. */
struct worked {
    strew_options options;
    struct values data, index, updates, offsets, source, weights;
    struct values out, arg, count;
};

void worked_check(enum rig_kind kind, struct worked example);

#define WORKED_TEST(suite, kind, test, ...)                                                        \
    Test(suite, test) {                                                                            \
        worked_check(kind, (struct worked){__VA_ARGS__});                                          \
    }

#define WORKED_EXAMPLES(X)                                                                         \
    X(a_weighted_mean_divides_by_the_entries_that_arrive,                                          \
      .options = {.reduce = STREW_MEAN, .fill = strew_int(9), .source.padding = strew_int(-1)},    \
      .updates = OF(F16, 1, 10, 100), .offsets = OF(I32, 1, 4, 4, 5),                              \
      .source = OF(I32, 77, 2, -1, 1, -1, 77), .weights = OF(F32, 5, 0.5, 5, 3, 5, 5),             \
      .out = OF(F32, 40, 9, 9), .count = OF(I64, 2, 0, 0))                                         \
    X(arg_prefers_data_then_the_first_tie_or_nan, .options.reduce = STREW_MAX,                     \
      .data = OF(F32, 5, 0, 1, -0.0, 8), .index = OF(I64, 0, 1, 1, 2, 2, 2, 3, 3),                 \
      .updates = OF(F32, 5, 7, 7, INFINITY, NAN, NAN, -0.0, 0), .out = OF(F32, 5, 7, NAN, 0, 8),   \
      .arg = OF(I64, -1, 1, 4, 7, -1))                                                             \
    X(a_skipped_source_does_not_win_an_assign, .options.source.bounds = STREW_BOUNDS_SKIP,         \
      .data = OF(I32, 1, 2), .index = OF(I64, 0, 0, 0, 1), .updates = OF(I32, 10, 20),             \
      .source = OF(I32, 0, -1, 2, -3), .out = OF(I32, 20, 2), .arg = OF(I64, 1, -1))               \
    X(a_conversion_rounds_once_to_even, .options.unique = true, .index = OF(I64, 0, 1, 2, 3, 4),   \
      .updates = OF(F64, 2049, 2051, 2049 + 0x1p-30, 65519, 65520),                                \
      .out = OF(F16, 2048, 2052, 2050, 65504, INFINITY))                                           \
    X(fp8_saturates, .options.unique = true, .index = OF(I64, 0, 1, 2, 3),                         \
      .updates = OF(F32, 465, -INFINITY, NAN, 17), .out = OF(F8E4M3, 448, -448, NAN, 16))          \
    X(wide_weights_widen_the_sum, .options = {.reduce = STREW_SUM, .deterministic = true},         \
      .index = OF(I64, 0, 0, 0), .updates = OF(F32, 0x1p30, 1, 0x1p30),                            \
      .weights = OF(F64, 1, 1, -1), .out = OF(F32, 1))

#endif
