/* What differences cannot tell: ties, zeros, empty groups and entries that are left out. */
#include <math.h>

#include "tests/formula/fixture.h"

static strew_formula *derived(const char *text, const strew_binding *bindings,
                              const strew_formula_options *options,
                              const strew_derivative *wanted) {
    strew_formula *formula = parsed(text), *made = NULL;
    REQUIRE_OK(strew_formula_derive(formula, bindings, options, wanted, &made));
    return made;
}

static void run_gradient(const char *text, const strew_binding *bindings,
                         const strew_formula_options *options) {
    strew_formula *gradient = derived(text, bindings, options, NULL);
    cr_expect_eq(run_with(strew_formula_text(gradient), bindings, options), STREW_OK, "%s in\n%s",
                 strew_last_error(), strew_formula_text(gradient));
    strew_formula_destroy(gradient);
}

/* Of out = reduction(x, by=i), where the three groups have the gradients 6, 12 and 100. */
static const strew_tensor *gradient_by(const char *text, const strew_tensor *x,
                                       const strew_tensor *i) {
    const strew_tensor *out = FILLED(0, STREW_F32, 3), *grad_out = VECTOR(STREW_F32, 6, 12, 100),
                       *grad_x = FILLED(-1, STREW_F32, x->shape[0]);
    run_gradient(text, STREW_BIND(NAMED(out), NAMED(x), NAMED(i), NAMED(grad_out), NAMED(grad_x)),
                 &STREW_FORMULA_OPTIONS(.index.padding = strew_int(9)));
    return grad_x;
}

FORMULA_TEST(rule, ties_share_the_gradient) {
    const strew_tensor *i = VECTOR(STREW_I32, 0, 0, 0, 1, 1, 9);
    EXPECT_VALUES(gradient_by("out = max(x, by=i)", VECTOR(STREW_F32, 5, 1, 5, -0.0, 0, 0), i), 3,
                  0, 3, 0, 12, 0);
    EXPECT_VALUES(gradient_by("out = max(x, by=i)", VECTOR(STREW_F32, NAN, 1, NAN, 2, 2, 7), i), 3,
                  0, 3, 6, 6, 0);
}

FORMULA_TEST(rule, a_product_is_right_at_zeros) {
    const strew_tensor *i = VECTOR(STREW_I32, 0, 0, 0, 1, 1, 1, 9);
    EXPECT_VALUES(gradient_by("out = prod(x, by=i)", VECTOR(STREW_F32, 2, 0, 4, 0, 3, 0, 0), i), 0,
                  48, 0, 0, 0, 0, 0);
}

FORMULA_TEST(rule, a_constant_group_has_no_spread_to_change) {
    const strew_tensor *i = VECTOR(STREW_I32, 0, 0, 0, 1, 1, 2);
    EXPECT_VALUES(gradient_by("out = std(x, by=i)", VECTOR(STREW_F32, 0.1, 0.1, 0.1, 1, 3, 8), i),
                  0, 0, 0, -6, 6, 0);
}

FORMULA_TEST(rule, an_entry_that_is_left_out_makes_no_nan) {
    const strew_tensor *i = VECTOR(STREW_I32, 0, 0, 1, 9), *x = VECTOR(STREW_F32, 2, 0, 4, 0);
    EXPECT_VALUES(gradient_by("out = sum(log(x), by=i, where=x > 0)", x, i), 3, 0, 3, 0);
    EXPECT_VALUES(gradient_by("out = sum(where(x > 0, log(x), 0), by=i)", x, i), 3, 0, 3, 0);
    EXPECT_VALUES(gradient_by("out = sum(log(x), by=i)", VECTOR(STREW_F32, 2, 1, 4, 0), i), 3, 6, 3,
                  0);
}

FORMULA_TEST(rule, a_mask_holds_through_a_shared_value_and_a_broadcast) {
    const strew_tensor *i = VECTOR(STREW_I32, 0, 0, 1), *x = VECTOR(STREW_F32, 2, 0, 4);
    EXPECT_VALUES(
        gradient_by("out = sum(where(x > 0, log(x), 0) + where(x > 3, log(x), 0), by=i)", x, i), 3,
        0, 6);
    EXPECT_VALUES(gradient_by("out = sum(sum(log(x)[:, None] * arange(3), by=i, size=3, where=(x > "
                              "0)[:, None]), axis=1)",
                              x, i),
                  9, 0, 9);
}

FORMULA_TEST(rule, an_f64_gradient_does_not_pass_through_f32) {
    const strew_tensor *x = FILLED(1, STREW_F32, 1), *w = FILLED(1, STREW_F64, 1),
                       *out = FILLED(0, STREW_F64, 1), *grad_x = FILLED(0, STREW_F32, 1),
                       *grad_w = FILLED(0, STREW_F64, 1), *grad_out = FILLED(0x1p200, STREW_F64, 1);
    run_gradient(
        "out = (x + w) * 2 * 3 * 4",
        STREW_BIND(NAMED(x), NAMED(w), NAMED(out), NAMED(grad_x), NAMED(grad_w), NAMED(grad_out)),
        NULL);
    EXPECT_VALUES(grad_w, 0x18p200);
}

FORMULA_TEST(rule, padding_that_where_leaves_out_is_not_reported) {
    const strew_tensor *table = FILLED(1, STREW_F32, 3, 2), *out = FILLED(0, STREW_F32, 2, 2),
                       *ids = tensor_create(SHAPED(STREW_I64, 2, 2), LIST(0, 2, 2, 77)),
                       *grad_out = FILLED(4, STREW_F32, 2, 2),
                       *grad_table = FILLED(-1, STREW_F32, 3, 2);
    run_gradient(
        "out = mean(table[ids] ** 2, axis=1, where=(ids != 77)[..., None])",
        STREW_BIND(NAMED(table), NAMED(out), NAMED(ids), NAMED(grad_out), NAMED(grad_table)), NULL);
    EXPECT_VALUES(grad_table, 4, 4, 0, 0, 12, 12);
}

FORMULA_TEST(rule, a_name_that_is_read_and_written_has_one_gradient_tensor) {
    const strew_tensor *x = FILLED(0, STREW_F32, 3), *i = VECTOR(STREW_I64, 1, 1),
                       *v = FILLED(0, STREW_F32, 2), *grad_x = VECTOR(STREW_F32, 1, 2, 3),
                       *grad_v = FILLED(-1, STREW_F32, 2);
    run_gradient("x[i] = v", STREW_BIND(NAMED(x), NAMED(i), NAMED(v), NAMED(grad_x), NAMED(grad_v)),
                 NULL);
    EXPECT_VALUES(grad_x, 1, 0, 3);
    EXPECT_VALUES(grad_v, 0, 2);
}

FORMULA_TEST(rule, a_gradient_keeps_the_promises_of_its_formula) {
    const strew_tensor *x = FILLED(0, STREW_F32, 3), *out = FILLED(0, STREW_F32, 2),
                       *source = VECTOR(STREW_I64, 2, 0, 2, 1),
                       *target = VECTOR(STREW_I64, 0, 0, 1, 1),
                       *grad_out = VECTOR(STREW_F32, 1, 10), *grad_x = FILLED(-1, STREW_F32, 3);
    run_gradient("out = sum(x[source], by=target)",
                 STREW_BIND(NAMED(x), NAMED(out), NAMED(source), NAMED(target), NAMED(grad_out),
                            NAMED(grad_x)),
                 &STREW_FORMULA_OPTIONS(.sorted = true, .unique = true));
    EXPECT_VALUES(grad_x, 1, 10, 11);
}

#define ABSENT(type, ...) &SHAPED(type, __VA_ARGS__)
#define GRAPH                                                                                      \
    STREW_BIND({"out", .tensor = ABSENT(STREW_F32, 90, 8)},                                        \
               {"x", .tensor = ABSENT(STREW_F32, 90, 8)},                                          \
               {"edge", .tensor = ABSENT(STREW_F32, 700, 8)},                                      \
               {"source", .tensor = ABSENT(STREW_I64, 700)},                                       \
               {"target", .tensor = ABSENT(STREW_I64, 700)}, {"rate", .number = strew_float(2)})

static void expect_text(const char *text, const strew_derivative *wanted, const char *expected) {
    strew_formula *made = derived(text, GRAPH, NULL, wanted);
    cr_expect_str_eq(strew_formula_text(made), expected);
    strew_formula_destroy(made);
}

FORMULA_TEST(text, a_derivative_reads_as_if_written_by_hand) {
    const char *step = "out = sum(relu(x[source] + edge), by=target)";
    expect_text(step, NULL,
                "grad_edge = where(x[source] + edge > 0, grad_out[target], 0)\n"
                "grad_x = sum(grad_edge, by=source, size=len(x))\n");
    expect_text(step,
                &STREW_DERIVATIVE(.inputs = STREW_NAMES("edge"), .forward = true, .prefix = "d"),
                "dout = sum(where(x[source] + edge > 0, dedge, 0), by=target, size=len(out))\n");
    expect_text(
        "out = rate * x", &STREW_DERIVATIVE(.inputs = STREW_NAMES("rate")),
        "grad_rate = sum(sum(grad_out * x, axis=0, keepdims=True), axis=1, keepdims=True)[0, 0]\n");
}

static void expect_refusal(const char *text, const strew_derivative *wanted, const char *words) {
    strew_formula *made = NULL;
    cr_expect_eq(strew_formula_derive(parsed(text), GRAPH, NULL, wanted, &made),
                 STREW_ERROR_ARGUMENT);
    cr_expect_null(made);
    EXPECT_ERROR_SAYS(words);
}

FORMULA_TEST(text, what_cannot_be_derived_is_refused) {
    const char *step = "out = sum(x[source], by=target)";
    expect_refusal(step, &STREW_DERIVATIVE(.inputs = STREW_NAMES("source")),
                   "\"source\" is not bound to floats");
    expect_refusal(step, &STREW_DERIVATIVE(.outputs = STREW_NAMES("x")),
                   "\"x\" is not assigned floats");
    expect_refusal(step, &STREW_DERIVATIVE(.outputs = STREW_NAMES("outt")),
                   "the nearest is \"out\"");
    expect_refusal(step, &STREW_DERIVATIVE(.prefix = "x = 1; "),
                   "no name can start with the prefix");
    expect_refusal(step, &(strew_derivative){.forward = true}, "size");
    expect_refusal("grad_x = x; out = grad_x", NULL, "choose another prefix");
    expect_refusal("n = count(by=target, size=90) + len(x)", NULL, "it needs an output of floats");
    expect_refusal("out = x + edge", NULL, "formula 1:9: the shapes");
}

FORMULA_TEST(text, samples_with_indices_of_their_own_cannot_be_batched) {
    strew_formula *made = NULL;
    cr_expect_eq(strew_formula_batch(parsed("out = sum(x[source], by=target)"), GRAPH, NULL,
                                     STREW_NAMES("source"), &made),
                 STREW_ERROR_UNSUPPORTED);
    EXPECT_ERROR_SAYS("an index differs from sample to sample");
}
