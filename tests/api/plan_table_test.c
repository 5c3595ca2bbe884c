/* The plans that a stream keeps for direct calls. */
#include "api/run/stream.h"
#include "tests/api/fixture.h"

API_SUITE(plan_table);

enum { CAPACITY = PLAN_TABLE_SETS * PLAN_TABLE_WAYS, LONGEST = 8 * CAPACITY };

static uint64_t plans_made(void) {
    uint64_t count = 0;
    ASSERT_OK(strew_runtime_counter(runtime, "plans", &count));
    return count;
}

/* Counts `length` entries into one cell, so that any other length's plan gives another result. */
static void count_to(int64_t length) {
    static _Alignas(16) int32_t zeros[LONGEST], one = 1, total;
    strew_tensor ones = TENSOR(&one, I32, length);
    ones.strides = LIST(0);
    ASSERT_OK(strew_scatter(stream, &TENSOR(&total, I32, 1), NULL, &TENSOR(zeros, I32, length),
                            &ones, &STREW_OPTIONS(.reduce = STREW_SUM)));
    cr_assert_eq(total, length);
}

Test(plan_table, a_repeated_call_is_planned_once) {
    for (int i = 0; i < 30; i++)
        count_to(5 + i % 3);
    cr_expect_eq(plans_made(), 3);
}

Test(plan_table, it_stays_bounded_and_right_after_eviction) {
    size_t references = runtime->references; /* each live plan holds one */
    for (int round = 0; round < 2; round++)
        for (int length = 1; length <= LONGEST; length++) {
            count_to(length);
            cr_assert_leq(runtime->references - references, CAPACITY);
        }
    cr_expect_geq(plans_made(), 2 * LONGEST - CAPACITY);
}

Test(plan_table, a_call_in_steady_use_is_never_evicted) {
    for (int length = 1; length <= LONGEST; length++) {
        count_to(1);
        count_to(length);
    }
    cr_expect_eq(plans_made(), LONGEST);
}

Test(plan_table, a_changed_setting_makes_a_new_plan) {
    count_to(5);
    ASSERT_OK(strew_runtime_set(runtime, "deterministic", "on"));
    count_to(5);
    cr_expect_eq(plans_made(), 2);
}

Test(plan_table, calls_that_differ_in_one_option_do_not_share_a_plan) {
    const struct {
        strew_options options;
        int32_t expected;
    } cases[] = {
        {STREW_OPTIONS(), 30},
        {STREW_OPTIONS(.index.base = -1), 10},
        {STREW_OPTIONS(.index.base = -2), 20},
        {STREW_OPTIONS(.index.padding = strew_int(-1)), 0},
        {STREW_OPTIONS(.index.padding = strew_int(-1), .fill = strew_int(7)), 7},
        {STREW_OPTIONS(.index.padding = strew_int(-1), .fill = strew_float(8)), 8},
        {STREW_OPTIONS(.index.padding = strew_int(-1), .fill = strew_float(9)), 9},
        {STREW_OPTIONS(.index.padding = strew_int(-2)), 30},
        {STREW_OPTIONS(.index.bounds = STREW_BOUNDS_CLAMP), 30},
        {STREW_OPTIONS(.index.bounds = STREW_BOUNDS_CLAMP, .index.no_negative = true), 10},
        {STREW_OPTIONS(.index.bounds = STREW_BOUNDS_SKIP, .index.no_negative = true), 0},
    };
    int32_t data[] = {10, 20, 30}, last = -1, out = 0;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ASSERT_OK(strew_gather(stream, &TENSOR(&out, I32, 1), &TENSOR(data, I32, 3),
                               &TENSOR(&last, I32, 1), &cases[i].options));
        cr_expect_eq(out, cases[i].expected, "case %zu gave %d", i, out);
    }
}
