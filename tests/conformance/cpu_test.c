/* The CPU back end. It compiles nothing, so it gets many families. */
#include "tests/conformance/suite.h"

#define X(...) CONFORMANCE_TEST(cpu, RIG_CPU, 4, __VA_ARGS__)
COMMON_PROFILES(X)
X(every_form, .families = 600, .cases = 2, .max_elements = 4000, .max_lines = 60)
X(fused_every_form, .families = 400, .cases = 2, .may_have = WITH_ANY, .max_elements = 4000,
  .max_lines = 60)
X(fused_floats, .families = 300, .cases = 2, FUSED(0), .dtypes = FLOAT_TYPES, .max_elements = 4000,
  .max_lines = 60)
X(fused_large, .families = 8, .cases = 1, FUSED(0), .max_elements = 1000000)
X(custom_every_form, .families = 120, .cases = 2, CUSTOM, .dtypes = REAL_TYPES, .ops = SCATTERS,
  .may_have = WITH_ANY, .max_elements = 4000, .max_lines = 60)
X(large, .families = 18, .cases = 1, .max_elements = 1000000)

#define FORCED(name, ...) X(name, .strategy = #name, .families = 100, .cases = 2, __VA_ARGS__)
#define IN_INDEX_ORDER .ops = SCATTERS, .deterministic = NEVER, .groups = NEVER
#define REDUCES_IN_OUT                                                                             \
    .reductions = ~ONLY(STREW_MEAN), .dtypes = ~(ONLY(STREW_F16) | ONLY(STREW_BF16))
FORCED(gather, .ops = GATHERS)
FORCED(ordered, .ops = GATHERS, .no_batch = true, .may_have = WITH_CONVERSION)
X(ordered_by_high_bits, .strategy = "ordered", .families = 20, .cases = 2, .ops = GATHERS,
  .no_batch = true, .max_places = 20000, .max_lines = 1, .max_elements = 100000)
FORCED(tile, IN_INDEX_ORDER)
FORCED(private, IN_INDEX_ORDER)
FORCED(direct, IN_INDEX_ORDER, REDUCES_IN_OUT)
FORCED(striped, IN_INDEX_ORDER, REDUCES_IN_OUT)
FORCED(grouped, .ops = SCATTERS)
#define FED(name, extras, ...)                                                                     \
    X(fed_##name##_##extras, .strategy = #name, .families = 100, .cases = 2, IN_INDEX_ORDER,       \
      .may_have = (extras), __VA_ARGS__)
#define FED_INTO_OUT(name)                                                                         \
    FED(name, WITH_LOADS, .reductions = ~ONLY(STREW_MEAN),                                         \
        .dtypes = ONLY(STREW_F64) | ONLY(STREW_I32))                                               \
    FED(name, WITH_ARG, .has = WITH_SOURCE | WITH_COUNT, .reductions = ONLY(STREW_ASSIGN),         \
        .no_batch = true, .max_lines = 2)
#define FED_INTO_SHEETS(name)                                                                      \
    FED(name, WITH_LOADS, .reductions = ~ONLY(STREW_ASSIGN))                                       \
    FED(name, WITH_ARG, .has = WITH_SOURCE | WITH_COUNT, .reductions = SUM_MIN_MAX,                \
        .no_batch = true, .max_lines = 2)
FED_INTO_OUT(direct)
FED_INTO_OUT(striped)
FED_INTO_SHEETS(tile)
FED_INTO_SHEETS(private)
X(weighted_short_rows, .families = 60, .cases = 3, .ops = ONLY(STREW_SCATTER), .has = WITH_WEIGHTS,
  .reductions = ONLY(STREW_SUM), .dtypes = ONLY(STREW_F32), .deterministic = NEVER, .groups = NEVER,
  .min_entries = 256, .max_lines = 4)
#define FEW_ENTRIES                                                                                \
    .strategy = "hashed", .ops = SCATTERS, .reductions = ~ONLY(STREW_ASSIGN), .groups = NEVER,     \
    .no_batch = true, .max_entries = 255
X(hashed, FEW_ENTRIES, .families = 200, .cases = 2, .may_have = WITH_ANY & ~WITH_OFFSETS,
  .max_lines = 4)
X(hashed_in_order, FEW_ENTRIES, .families = 60, .cases = 3, .dtypes = FLOAT_TYPES,
  .deterministic = ALWAYS, .max_places = 3, .max_lines = 1)
X(hashed_elements, FEW_ENTRIES, .families = 150, .cases = 2,
  .may_have = WITH_SOURCE | WITH_WEIGHTS | WITH_CONVERSION, .max_lines = 1)
X(hashed_winners, .strategy = "hashed", .families = 100, .cases = 2, .ops = SCATTERS,
  .reductions = ONLY(STREW_MIN) | ONLY(STREW_MAX), .groups = NEVER, .no_batch = true,
  .max_entries = 255, .has = WITH_ARG, .may_have = WITH_SOURCE | WITH_WEIGHTS | WITH_CONVERSION,
  .max_lines = 3)
X(runs_of_elements, .families = 80, .cases = 2, .ops = ONLY(STREW_SCATTER),
  .reductions = SUM_MIN_MAX | ONLY(STREW_MEAN), .dtypes = FLOAT_TYPES & ~ONLY(STREW_F64),
  .has = WITH_OFFSETS, .may_have = WITH_SOURCE | WITH_WEIGHTS, .max_lines = 1, .max_elements = 4000)
X(wide_runs, .strategy = "grouped", .families = 60, .cases = 2, .ops = ONLY(STREW_SCATTER),
  .reductions = SUM_MIN_MAX | ONLY(STREW_MEAN), .dtypes = FLOAT_TYPES & ~ONLY(STREW_F64),
  .may_have = WITH_OFFSETS | WITH_SOURCE | WITH_WEIGHTS, .max_lines = 300, .max_elements = 20000)
X(many_runs_of_halves, .families = 24, .cases = 2, FUSED(WITH_SOURCE), .reductions = SUM_MIN_MAX,
  .dtypes = ONLY(STREW_F16) | ONLY(STREW_BF16), .max_lines = 300, .max_elements = 400000)
X(fused_grouped, .strategy = "grouped", .families = 200, .cases = 2, .may_have = WITH_ANY,
  .ops = SCATTERS)
X(custom_grouped, .strategy = "grouped", .families = 30, .cases = 2, CUSTOM, .dtypes = REAL_TYPES,
  .ops = SCATTERS, .may_have = WITH_ANY)

#define WORKED(...) WORKED_TEST(cpu, RIG_CPU, __VA_ARGS__)
WORKED_EXAMPLES(WORKED)
