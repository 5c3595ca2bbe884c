/* Random formulas against a plain evaluation. BUILD sets DEVICE. */
#include <criterion/criterion.h>

#include "tests/formula/random/suite.h"

/* On the host driver each kernel costs a run of the C++ compiler. */
#define CASES (DEVICE == RIG_CPU ? 400 : DEVICE == RIG_HOST ? 2 : 24)

/* The arguments after the share of CASES are fields of a profile. */
#define RANDOM_TEST(test, share, ...)                                                              \
    Test(random, test) {                                                                           \
        suite_run(DEVICE, CASES *(share), (struct profile){.name = #test, __VA_ARGS__});           \
    }

#define ONE_STATEMENT(kind, levels) .theme = (kind), .depth = (levels), .statements = 1
#define LONG_GROUPS(kind, length) ONE_STATEMENT(kind, 2), .long_group = (length)

RANDOM_TEST(arithmetic, 1.5, ONE_STATEMENT(ARITHMETIC, 4))
RANDOM_TEST(subscripts, 1, ONE_STATEMENT(SUBSCRIPTS, 2))
RANDOM_TEST(along_axes, 1, ONE_STATEMENT(ALONG_AXES, 2))
RANDOM_TEST(by_groups, 1, ONE_STATEMENT(BY_GROUPS, 2))
RANDOM_TEST(fused_by_groups, 1, ONE_STATEMENT(BY_GROUPS, 4))
RANDOM_TEST(scatters, 1, ONE_STATEMENT(SCATTERS, 3))
RANDOM_TEST(unique_rows, 1, ONE_STATEMENT(UNIQUE_ROWS, 3))
RANDOM_TEST(several_statements, 1, .depth = 2, .statements = 4)
RANDOM_TEST(deep, 0.5, .depth = 5, .statements = 2)
RANDOM_TEST(deterministic, 1, .depth = 3, .statements = 2, .deterministic = true)
RANDOM_TEST(groups_over_64, 0.5, LONG_GROUPS(BY_GROUPS, 64))
RANDOM_TEST(groups_over_4096, 0.5, LONG_GROUPS(BY_GROUPS, 4096))
RANDOM_TEST(deterministic_groups_over_4096, 0.5, LONG_GROUPS(BY_GROUPS, 4096),
            .deterministic = true)
RANDOM_TEST(axes_over_4096, 0.5, LONG_GROUPS(ALONG_AXES, 4096))
RANDOM_TEST(scatters_over_4096, 0.5, LONG_GROUPS(SCATTERS, 4096))
