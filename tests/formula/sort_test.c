/* Sorts that one formula hands to another, and writes that follow a sort. */
#include <stdlib.h>

#include "tests/formula/fixture.h"

static int count_in_plan(const char *text, const strew_binding *bindings, const char *words) {
    char *explanation = NULL;
    int count = 0;
    strew_formula_plan *plan = NULL;
    REQUIRE_OK(strew_formula_plan_create(rig.runtime, parsed(text), bindings, NULL, &plan));
    REQUIRE_OK(strew_formula_plan_explain(plan, 0, &explanation));
    strew_formula_plan_destroy(plan);
    for (const char *at = explanation; (at = strstr(at, words)); at++)
        count++;
    free(explanation);
    return count;
}

static int count_sorts(const char *text, const strew_binding *bindings) {
    return count_in_plan(text, bindings, "sorts entries") +
           count_in_plan(text, bindings, "scatters, with");
}

FORMULA_TEST(sort, it_lists_the_offsets_and_then_the_entries) {
    const strew_tensor *i = tensor_create(SHAPED(STREW_I64, 2, 3), LIST(2, 0, 9, 2, -1, 0)),
                       *s = FILLED(7, STREW_I32, 11);
    const strew_binding *bindings = STREW_BIND(NAMED(i), NAMED(s));
    REQUIRE_OK(run_with("s = sort(by=optional(i), size=4)", bindings, NULL));
    EXPECT_VALUES(s, 0, 2, 2, 4, 5, 1, 5, 0, 3, 4, -1);
    cr_expect_eq(run_with("s = sort(by=i, size=4)", bindings, NULL), STREW_ERROR_INDEX);

    strew_formula_result result;
    REQUIRE_OK(strew_formula_describe(parsed("s = sort(by=i, size=3)"), STREW_BIND(NAMED(i)), "s",
                                      &result));
    cr_expect(result.dtype == STREW_I32 && result.rank == 1 && result.shape[0] == 10);
}

FORMULA_TEST(sort, it_may_have_no_entries_or_no_groups) {
    const strew_tensor *i = FILLED(0, STREW_I64, 0), *j = VECTOR(STREW_I64, 4, 5),
                       *s = FILLED(7, STREW_I32, 3), *out = FILLED(7, STREW_I64, 2);
    const strew_binding *bindings = STREW_BIND(NAMED(i), NAMED(j), NAMED(s), NAMED(out));
    REQUIRE_OK(run_with("s = sort(by=i, size=2)", bindings, NULL));
    EXPECT_VALUES(s, 0);
    REQUIRE_OK(run_with("sort(by=i) = s; out = argmax(i, by=i)", bindings, NULL));
    EXPECT_VALUES(out, -1);
    REQUIRE_OK(run_with("s = sort(by=optional(j), size=0)", bindings, NULL));
    EXPECT_VALUES(s, 0, -1, -1);
}

FORMULA_TEST(sort, a_step_leaves_the_one_that_it_makes_and_another_takes_it) {
    const strew_tensor *x = VECTOR(STREW_F32, 1, 2, 4, 8), *i = VECTOR(STREW_I32, 2, 0, 2, 2),
                       *s = FILLED(7, STREW_I32, 8), *out = FILLED(7, STREW_F32, 3);
    const strew_binding *bindings = STREW_BIND(NAMED(x), NAMED(i), NAMED(s), NAMED(out));
    const char *leaves = "out = max(x, by=i) - min(x, by=i); s = sort(by=optional(i))",
               *takes = "sort(by=i) = s; out = mean(x, by=i, where=x > 1) + argmax(x, by=i)",
               *lone = "sort(by=i) = s; out = sum(x, by=i)";
    REQUIRE_OK(run_with(leaves, bindings, NULL));
    EXPECT_VALUES(out, 0, 0, 7);
    REQUIRE_OK(run_with(takes, bindings, NULL));
    EXPECT_VALUES(out, 3, -1, 9);
    REQUIRE_OK(run_with(lone, bindings, NULL));
    EXPECT_VALUES(out, 2, 0, 13);
    cr_expect_eq(count_sorts(leaves, bindings), 1);
    cr_expect_eq(count_sorts(takes, bindings), 0);
    cr_expect_eq(count_sorts(lone, bindings), 0);
}

FORMULA_TEST(sort, a_given_one_serves_only_that_index_and_size) {
    const strew_tensor *x = VECTOR(STREW_F32, 1, 2), *i = VECTOR(STREW_I64, 1, 0),
                       *s = VECTOR(STREW_I32, 0, 1, 2, 1, 0), *out = FILLED(7, STREW_F32, 2),
                       *more = FILLED(7, STREW_F32, 3);
    const strew_binding *bindings =
        STREW_BIND(NAMED(x), NAMED(i), NAMED(s), NAMED(out), NAMED(more));
    REQUIRE_OK(run_with("sort(by=i) = s; s = 0; more = max(x, by=i, size=3)\n"
                        "out = max(x, by=i, size=2); i = 0; out += 10 * max(x, by=i, size=2)",
                        bindings, NULL));
    EXPECT_VALUES(more, 2, 1, 0);
    EXPECT_VALUES(out, 22, 1);
}

FORMULA_TEST(sort, reductions_by_an_optional_index_share_no_size_or_report_with_others) {
    const strew_tensor *x = VECTOR(STREW_F32, 1, 2, 4), *i = VECTOR(STREW_I64, 0, 0, 2),
                       *few = FILLED(7, STREW_F32, 1), *out = FILLED(7, STREW_F32, 3);
    const strew_binding *bindings = STREW_BIND(NAMED(x), NAMED(i), NAMED(few), NAMED(out));
    REQUIRE_OK(
        run_with("few = sum(x, by=optional(i), size=1); out = sum(x, by=i)", bindings, NULL));
    EXPECT_VALUES(out, 3, 0, 4);
    REQUIRE_OK(run_with("t = var(x, by=i, size=1); few = var(x, by=i, size=len(t), where=i < 1)",
                        bindings, NULL));
    EXPECT_VALUES(few, 0.25);
}

FORMULA_TEST(sort, a_false_one_reaches_nothing_outside_the_tensors) {
    const strew_tensor *x = FILLED(1, STREW_F32, 3, 8), *i = VECTOR(STREW_I64, 0, 1, 1),
                       *s = VECTOR(STREW_I64, 0, 1, 3, -1e15, 1e15, 3),
                       *out = FILLED(7, STREW_F32, 2, 8);
    const strew_binding *bindings = STREW_BIND(NAMED(x), NAMED(i), NAMED(s), NAMED(out));
    const char *text = "sort(by=i) = s; out = mean(x, by=i) + std(x, by=i)";
    REQUIRE_OK(run_with(text, bindings, NULL));
    EXPECT_VALUES(out, 1);
    tensor_fill(s, LIST(0, 1e15, 3, 0, 1, 2));
    cr_expect_eq(run_with(text, bindings, NULL), STREW_ERROR_INDEX);
    EXPECT_ERROR_SAYS("offsets");
}

FORMULA_TEST(sort, mistakes_are_named) {
    const strew_tensor *x = FILLED(1, STREW_F32, 6), *i = FILLED(0, STREW_I64, 3),
                       *s = FILLED(0, STREW_I32, 6);
    static const char *const cases[][2] = {
        {"s = sort(by=i)", "needs size="},
        {"s = sort(x, by=i, size=2)", "takes 0 values"},
        {"s = sort(axis=0)", "sort needs by="},
        {"s = sort(by=i, size=2, where=i > 0)", "takes only size="},
        {"s = sort(by=i, size=1 << 62)", "2^38"},
        {"sort(by=i) += s; x = 0", "can be assigned to"},
        {"sort(by=i) = x; s = 0", "this is f32 of shape [6]"},
        {"sort(by=i) = s[:3]; x = 0", "the sort of 3 entries is a longer list"},
        {"sort(by=i, size=3) = s; x = 0", "the 2 groups"},
        {"sort(by=unique(i)) = s; x = 0", "known lengths"},
        {"sort(by=x[:3]) = s; i = 0", "must be an integer"},
    };
    for (size_t number = 0; number < COUNT_OF(cases); number++) {
        cr_expect_eq(RUN(cases[number][0], NAMED(x), NAMED(i), NAMED(s)), STREW_ERROR_ARGUMENT,
                     "%s", cases[number][0]);
        EXPECT_ERROR_SAYS(cases[number][1]);
    }
}

FORMULA_TEST(sort, the_indices_that_a_run_would_sort_can_be_found) {
    const strew_tensor *x = FILLED(1, STREW_F32, 5, 8), *i = FILLED(0, STREW_I64, 5),
                       *j = FILLED(0, STREW_I64, 5), *out = FILLED(0, STREW_F32, 5, 8);
    const strew_binding *bindings = STREW_BIND(NAMED(x), NAMED(i), NAMED(j), NAMED(out));
    uint64_t positions = 1;
    REQUIRE_OK(
        strew_formula_find_sorts(parsed("out = sum(x[i], by=j)"), bindings, NULL, &positions));
    cr_expect_eq(positions, 1 << 3);
    REQUIRE_OK(strew_formula_find_sorts(parsed("out = x[i] + x[j]"), bindings, NULL, &positions));
    cr_expect_eq(positions, 0);
    cr_expect_eq(strew_formula_find_sorts(parsed("out = y"), bindings, NULL, &positions),
                 STREW_ERROR_ARGUMENT);
}

FORMULA_TEST(sort, a_formula_that_leaves_or_takes_one_can_be_derived) {
    const strew_tensor *x = VECTOR(STREW_F32, 1, 2, 4), *i = VECTOR(STREW_I64, 1, 0, 1),
                       *s = VECTOR(STREW_I32, 0, 1, 3, 1, 0, 2), *out = FILLED(0, STREW_F32, 2),
                       *grad_out = VECTOR(STREW_F32, 10, 20), *grad_x = FILLED(7, STREW_F32, 3);
    const strew_binding *bindings =
        STREW_BIND(NAMED(x), NAMED(i), NAMED(s), NAMED(out), NAMED(grad_out), NAMED(grad_x));
    const char *const texts[] = {"out = max(x, by=i); s = sort(by=i)",
                                 "sort(by=i) = s; out = max(x, by=i)",
                                 "t = sort(by=i, size=2); out = x[t[2 + t[1:3]]]"};
    for (size_t number = 0; number < COUNT_OF(texts); number++) {
        strew_formula *gradient = NULL;
        REQUIRE_OK(strew_formula_derive(parsed(texts[number]), bindings, NULL, NULL, &gradient));
        REQUIRE_OK(run_with(strew_formula_text(gradient), bindings, NULL));
        EXPECT_VALUES(grad_x, 0, 10, 20);
        strew_formula_destroy(gradient);
    }
}

/* Each text stores 1 to 7 in turn in the rows of m, and leaves the groups' greatest in out. */
FORMULA_TEST(sort, rows_are_stored_by_the_pass_that_reduces_them) {
    enum { ENTRIES = 7 * 36000, WIDTH = 136 };
    const strew_tensor *i = tensor_create(SHAPED(STREW_I32, ENTRIES), LIST(0, 1, 2, 9, 1, 4, 5)),
                       *w = tensor_create(SHAPED(STREW_F32, ENTRIES, 1), LIST(1, 2, 3, 4, 5, 6, 7)),
                       *m = FILLED(0, STREW_BF16, ENTRIES, WIDTH),
                       *out = FILLED(0, STREW_F32, 6, WIDTH), *least = FILLED(0, STREW_F32, 6),
                       *error = FILLED(0, STREW_F32, 1);
    const strew_binding *bindings =
        STREW_BIND(NAMED(i), NAMED(w), NAMED(m), NAMED(out), NAMED(least), NAMED(error));
    static const struct {
        const char *text;
        bool is_one_pass;
    } cases[] = {
        {"m = w + 0.001; out = max(m, by=optional(i))", true},
        {"m = w - out[optional(i)] * 0; out = max(m, by=optional(i))", true},
        {"t = m; m = w; out = max(m, by=optional(i)); error = t[0, 0] + 1", true},
        {"m = w; out = max(m, by=optional(i)); error = m[2, 1] - 3", true},
        {"m = w; t = m[2] + out[0]; out = max(m, by=optional(i)); error = t[1] - 2", false},
        {"m = w + m[optional(i)] * 0; out = max(m, by=optional(i))", false},
        {"m = w; out = max(m, by=optional(i + i64(m[:, 0] * 0)))", false},
        {"m = w; m[:6] = max(m, by=optional(i), size=6); out = m[:6]; m[:6] = w[:6]", false},
    };
    for (size_t number = 0; number < COUNT_OF(cases); number++) {
        const char *text = cases[number].text;
        cr_expect_eq(count_in_plan(text, bindings, "scatters, with") == 0,
                     cases[number].is_one_pass && rig.kind != RIG_CPU, "%s", text);
        if (rig.kind == RIG_HOST) /* too large to emulate */
            continue;
        REQUIRE_OK(run_with("m = -1; out = -1; error = 0", bindings, NULL));
        REQUIRE_OK(run_with(text, bindings, NULL));
        REQUIRE_OK(run_with("least = min(out, axis=1)\n"
                            "error += max(max(abs(m - w), axis=1), axis=0)",
                            bindings, NULL));
        EXPECT_VALUES(least, 1, 5, 3, 0, 6, 7);
        EXPECT_VALUES(error, 0);
    }
}
