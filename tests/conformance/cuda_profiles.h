/* The CUDA back end's strategies, each forced on problems that it should serve. */
#ifndef STREW_TESTS_CONFORMANCE_CUDA_PROFILES_H
#define STREW_TESTS_CONFORMANCE_CUDA_PROFILES_H

#include "tests/conformance/suite.h"

#define ODD_ROWS .odd_rows = true, .ops = ONLY(STREW_SCATTER), .dtypes = NARROW_TYPES

#define ORDERED                                                                                    \
    .ops = SCATTERS, .reductions = ONLY(STREW_SUM) | ONLY(STREW_MEAN) | ONLY(STREW_PROD),          \
    .dtypes = FLOAT_TYPES, .deterministic = ALWAYS, .groups = NEVER,                               \
    .may_have = WITH_WEIGHTS | WITH_COUNT | WITH_CONVERSION

/* Any load and store. */
#define FUSED_ON(way, count, extras)                                                               \
    .strategy = (way), .families = (count), .cases = 4, .ops = ONLY(STREW_SCATTER),                \
    .has = (extras), .groups = NEVER, .may_have = WITH_ANY & ~WITH_OFFSETS

#define CUDA_PROFILES(X)                                                                           \
    COMMON_PROFILES(X)                                                                             \
    X(vector_gather, .strategy = "vector", .families = 12, .ops = GATHERS)                         \
    X(vector_scatter, .strategy = "vector", .families = 12, .ops = SCATTERS, .unique = ALWAYS,     \
      .groups = NEVER)                                                                             \
    X(tile_gather, .strategy = "tile", .families = 9, .ops = GATHERS, .max_places = 2000)          \
    X(tile_scatter, .strategy = "tile", .families = 12, .ops = SCATTERS, .max_places = 2000,       \
      .deterministic = NEVER, .groups = NEVER)                                                     \
    X(private, .strategy = "private", .families = 12, .ops = SCATTERS, .max_places = 128,          \
      .max_lines = 8, .deterministic = NEVER, .groups = NEVER)                                     \
    X(atomic, .strategy = "atomic", .families = 12, .ops = SCATTERS, .reductions = SUM_MIN_MAX,    \
      .dtypes = WORD_TYPES, .deterministic = NEVER, .groups = NEVER)                               \
    X(staged, .strategy = "staged", .families = 8, .ops = SCATTERS, .max_places = 8,               \
      .deterministic = NEVER, .groups = NEVER)                                                     \
    X(ranked, .strategy = "ranked", .families = 6, .ops = SCATTERS, .has = WITH_ARG,               \
      .max_places = 8, .reductions = ONLY(STREW_MIN) | ONLY(STREW_MAX), .dtypes = NARROW_TYPES,    \
      .groups = NEVER)                                                                             \
    X(winner, .strategy = "winner", .families = 6, .ops = SCATTERS,                                \
      .reductions = ONLY(STREW_ASSIGN), .groups = NEVER)                                           \
    X(marked, .strategy = "marked", .families = 6, .ops = SCATTERS,                                \
      .reductions = ONLY(STREW_ASSIGN), .dtypes = WORD_TYPES, .groups = NEVER)                     \
    X(marked_narrow, .strategy = "marked", .families = 3, .ops = SCATTERS,                         \
      .reductions = ONLY(STREW_ASSIGN), .dtypes = WORD_TYPES, .max_lines = 2, .groups = NEVER)     \
    X(small, .strategy = "small", .families = 12, .ops = SCATTERS, .max_entries = 1024,            \
      .no_batch = true, .groups = NEVER)                                                           \
    X(fused_vector, FUSED_ON("vector", 5, WITH_SOURCE), .unique = ALWAYS)                          \
    X(fused_small, FUSED_ON("small", 8, WITH_SOURCE), .max_entries = 1024)                         \
    X(fused_small_runs, FUSED_ON("small", 3, WITH_SOURCE), .max_entries = 1024, .long_group = 64,  \
      .unique = NEVER, .deterministic = ALWAYS, .dtypes = ONLY(STREW_F32))                         \
    X(fused_tile, FUSED_ON("tile", 8, WITH_SOURCE), .max_places = 2000, .deterministic = NEVER,    \
      .dtypes = NARROW_TYPES)                                                                      \
    X(fused_tile_gather, .strategy = "tile", .families = 2, .ops = GATHERS, .max_places = 2000,    \
      .has = WITH_CONVERSION, .dtypes = FLOAT_TYPES)                                               \
    X(fused_private, FUSED_ON("private", 4, WITH_ARG), .max_places = 128, .max_lines = 8,          \
      .reductions = ONLY(STREW_MIN) | ONLY(STREW_MAX), .dtypes = NARROW_TYPES)                     \
    X(fused_atomic, .strategy = "atomic", .families = 5, .ops = ONLY(STREW_SCATTER),               \
      .has = WITH_WEIGHTS, .may_have = WITH_SOURCE, .reductions = SUM_MIN_MAX,                     \
      .dtypes = ONLY(STREW_F32) | ONLY(STREW_F64), .deterministic = NEVER, .groups = NEVER)        \
    X(fused_staged, FUSED_ON("staged", 4, WITH_COUNT), .max_places = 8,                            \
      .reductions = ONLY(STREW_SUM) | ONLY(STREW_MEAN), .deterministic = NEVER,                    \
      .dtypes = FLOAT_TYPES)                                                                       \
    X(fused_ranked, FUSED_ON("ranked", 4, WITH_ARG), .max_places = 8,                              \
      .reductions = ONLY(STREW_MIN) | ONLY(STREW_MAX), .dtypes = NARROW_TYPES)                     \
    X(fused_winner, FUSED_ON("winner", 5, WITH_SOURCE), .reductions = ONLY(STREW_ASSIGN))          \
    X(fused_marked, .strategy = "marked", .families = 4, .ops = ONLY(STREW_SCATTER),               \
      .has = WITH_SOURCE, .may_have = WITH_ARG | WITH_WEIGHTS | WITH_CONVERSION,                   \
      .reductions = ONLY(STREW_ASSIGN), .dtypes = WORD_TYPES, .groups = NEVER)                     \
    X(fused_grouped, FUSED_ON("grouped", 6, WITH_SOURCE))                                          \
    X(fused_grouped_arg, FUSED_ON("grouped", 3, WITH_ARG), .long_group = 64, .unique = NEVER,      \
      .reductions = WINNERS)                                                                       \
    X(custom_small, .strategy = "small", .families = 3, CUSTOM, .dtypes = REAL_TYPES,              \
      .ops = SCATTERS, .max_entries = 1024, .no_batch = true, .groups = NEVER)                     \
    X(custom_vector, .strategy = "vector", .families = 2, CUSTOM, .dtypes = REAL_TYPES,            \
      .ops = SCATTERS, .unique = ALWAYS, .groups = NEVER)                                          \
    X(grouped, .strategy = "grouped", .families = 12, .ops = SCATTERS)                             \
    X(grouped_sorted, .strategy = "grouped", .families = 4, .ops = SCATTERS, .sorted = ALWAYS)     \
    X(grouped_narrow, .strategy = "grouped", .families = 4, .cases = 6, .ops = SCATTERS,           \
      .max_lines = 2, .max_elements = 200000)                                                      \
    X(grouped_by_radix, .strategy = "grouped", .families = 4, .cases = 2, .ops = SCATTERS,         \
      .unique = NEVER, .min_entries = 1 << 14, .min_places = 1300000, .max_lines = 2,              \
      .no_batch = true)                                                                            \
    X(bucket_few, .strategy = "grouped", .families = 8, .cases = 4, .ops = SCATTERS,               \
      .groups = NEVER, .min_entries = 1025, .max_entries = 8000, .max_places = 2000,               \
      .max_lines = 4)                                                                              \
    X(bucket_few_fused, FUSED_ON("grouped", 4, WITH_SOURCE), .min_entries = 1025,                  \
      .max_places = 2000, .max_lines = 4)                                                          \
    X(bucket_many, .strategy = "grouped", .families = 8, .cases = 4, .ops = SCATTERS,              \
      .sorted = NEVER, .unique = NEVER, .min_entries = 1 << 14, .max_places = 20000,               \
      .max_lines = 2, .max_elements = 200000)                                                      \
    X(bucket_many_fused, FUSED_ON("grouped", 4, WITH_SOURCE), .sorted = NEVER, .unique = NEVER,    \
      .min_entries = 1 << 14, .max_places = 20000, .max_lines = 2, .max_elements = 100000)         \
    X(bucket_hot, .strategy = "grouped", .families = 6, .cases = 2, .ops = SCATTERS,               \
      .sorted = NEVER, .unique = NEVER, .long_group = 20000, .max_places = 3000, .max_lines = 2)   \
    X(bucket_runs, .strategy = "grouped", .families = 4, .cases = 2, .ops = ONLY(STREW_SCATTER),   \
      .sorted = NEVER, .reductions = ONLY(STREW_SUM) | ONLY(STREW_MEAN), .dtypes = NARROW_TYPES,   \
      .unique = NEVER, .groups = NEVER, .long_group = 20000, .max_places = 4,                      \
      .single_elements = true)                                                                     \
    X(bucket_carried, .strategy = "grouped", .families = 3, .cases = 3,                            \
      .ops = ONLY(STREW_SCATTER), .sorted = NEVER, .reductions = SUM_MIN_MAX,                      \
      .dtypes = NARROW_TYPES, .unique = NEVER, .groups = NEVER, .min_entries = 1 << 14,            \
      .single_elements = true)                                                                     \
    X(tile_ordered, .strategy = "tile", .families = 10, ORDERED, .max_places = 2000)               \
    X(tile_ordered_over_4096, .strategy = "tile", .families = 2, .cases = 2, ORDERED,              \
      .max_places = 100, .long_group = 4096, .unique = NEVER, .max_lines = 4)                      \
    X(private_hot_copies, .strategy = "private", .families = 3, .cases = 4, .ops = SCATTERS,       \
      .reductions = SUM_MIN_MAX, .dtypes = FLOAT_TYPES, .min_places = 1024, .max_places = 4000,    \
      .min_entries = 4000, .single_elements = true, .deterministic = NEVER, .groups = NEVER)       \
    X(tile_sharded, .strategy = "tile", .families = 3, .cases = 3, .ops = SCATTERS,                \
      .reductions = SUM_MIN_MAX, .dtypes = FLOAT_TYPES, .min_places = 60000, .max_lines = 2,       \
      .max_elements = 400000, .deterministic = NEVER, .groups = NEVER)                             \
    X(grouped_odd_rows, .strategy = "grouped", .families = 8, ODD_ROWS,                            \
      .may_have = WITH_OFFSETS | WITH_COUNT | WITH_CONVERSION)                                     \
    X(grouped_odd_rows_over_4096, .strategy = "grouped", .families = 3, .cases = 2, ODD_ROWS,      \
      .long_group = 4096, .unique = NEVER, .max_lines = 24)                                        \
    X(grouped_over_4096, .strategy = "grouped", .families = 6, .cases = 2, .ops = SCATTERS,        \
      .long_group = 4096, .unique = NEVER, .max_lines = 8)

#endif
