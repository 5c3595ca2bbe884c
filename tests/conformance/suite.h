/* The conformance suite: each test runs one profile's random cases on one device.
 *
 *   STREW_TEST_CASE=host/tile/1/4/7   runs only that case, as a failure spells it
 *   STREW_TEST_SEED=2                 draws other cases
 *   STREW_TEST_SCALE=0.1              multiplies their number; STREW_TEST_LONG=1 stands for 16 */
#ifndef STREW_TESTS_CONFORMANCE_SUITE_H
#define STREW_TESTS_CONFORMANCE_SUITE_H

#include <criterion/criterion.h>

#include "tests/conformance/profile.h"
#include "tests/conformance/worked.h"
#include "tests/support/rig.h"

/* `scale` multiplies the profile's numbers of families and cases, each by its square root. */
void suite_run(enum rig_kind kind, double scale, struct profile profile);

/* The arguments after the name are fields of a profile. */
#define CONFORMANCE_TEST(suite, kind, scale, test, ...)                                            \
    Test(suite, test) {                                                                            \
        suite_run(kind, scale, (struct profile){.name = #test, __VA_ARGS__});                      \
    }

/* For every device, with the strategy left to the library. */
#define COMMON_PROFILES(X)                                                                         \
    X(chosen, .families = 18)                                                                      \
    X(highest_rank, .families = 6, .cases = 3, .highest_rank = true, .max_lines = 4)               \
    X(prepared_groups, .families = 4, .ops = ONLY(STREW_SCATTER), .groups = ALWAYS)                \
    X(groups_over_4096, .families = 4, .cases = 2, LONG_GROUPS(4096), .max_lines = 8)              \
    X(groups_over_262144, .families = 1, .cases = 1, LONG_GROUPS(262144), .max_lines = 1)          \
    X(fused_bags, .families = 8, FUSED(WITH_OFFSETS), .groups = NEVER)                             \
    X(fused_messages, .families = 6, FUSED(WITH_SOURCE | WITH_WEIGHTS), .dtypes = FLOAT_TYPES)     \
    X(fused_groups, .families = 3, FUSED(WITH_SOURCE), .groups = ALWAYS)                           \
    X(fused_arg, .families = 9, .ops = SCATTERS, .reductions = WINNERS, .has = WITH_ARG,           \
      .may_have = WITH_ANY)                                                                        \
    X(fused_count, .families = 3, .ops = SCATTERS, .has = WITH_COUNT, .may_have = WITH_ANY)        \
    X(fused_over_64, .families = 3, .cases = 8, LONG_FUSED(64))                                    \
    X(fused_over_4096, .families = 3, .cases = 4, LONG_FUSED(4096))                                \
    X(fused_arg_over_4096, .families = 2, .cases = 4, FUSED(WITH_ARG), .long_group = 4096,         \
      .reductions = ONLY(STREW_MIN) | ONLY(STREW_MAX), .unique = NEVER, .max_lines = 8)            \
    X(fused_conversions, .families = 30, .cases = 2, .has = WITH_CONVERSION,                       \
      .dtypes = FLOAT_TYPES, .reductions = ONLY(STREW_ASSIGN), .unique = ALWAYS, .groups = NEVER)  \
    X(custom_fused, .families = 3, CUSTOM, FUSED(WITH_SOURCE), .dtypes = FLOAT_TYPES)              \
    X(custom_over_4096, .families = 1, .cases = 2, CUSTOM, .ops = SCATTERS, .long_group = 4096,    \
      .unique = NEVER, .deterministic = ALWAYS, .dtypes = ONLY(STREW_F32), .max_lines = 8)

#define CUSTOM .as_custom = true, .reductions = ONLY(STREW_SUM) | ONLY(STREW_PROD)

#define FUSED(extras) .ops = ONLY(STREW_SCATTER), .has = (extras), .may_have = WITH_ANY

/* Long groups take further levels of the deterministic order, which these types show best. */
#define LONG_GROUPS(length)                                                                        \
    .long_group = (length), .ops = SCATTERS, .unique = NEVER, .deterministic = ALWAYS,             \
    .reductions = ONLY(STREW_SUM) | ONLY(STREW_MEAN) | ONLY(STREW_PROD), .max_places = 300,        \
    .dtypes = ONLY(STREW_F32) | ONLY(STREW_F64) | ONLY(STREW_C64)

#define LONG_FUSED(length)                                                                         \
    FUSED(WITH_SOURCE),                                                                            \
        .long_group = (length), .unique = NEVER, .deterministic = ALWAYS, .max_lines = 8,          \
        .reductions = ONLY(STREW_SUM) | ONLY(STREW_MEAN) | ONLY(STREW_PROD), .max_places = 300,    \
        .dtypes = ONLY(STREW_F32) | ONLY(STREW_F64)

#endif
