/* What a formula tells about its names and results, with no device. */
#include <criterion/criterion.h>
#include <string.h>

#include "strew.h"
#include "tests/support/require.h"

Test(names, come_in_order_with_their_uses) {
    char text[] = "t = x[ids] * rate\ntotal += sum(t, by=ids)\nmid = t; out = mid\n"
                  "_1 = t; table[ids] = _1 + len(like) + len(x) + len(unique(keys))";
    const struct {
        const char *name;
        unsigned uses;
    } expected[] = {{"t", STREW_NAME_WRITTEN},
                    {"x", STREW_NAME_INPUT},
                    {"ids", STREW_NAME_INPUT},
                    {"rate", STREW_NAME_INPUT},
                    {"total", STREW_NAME_INPUT | STREW_NAME_WRITTEN | STREW_NAME_UNREAD},
                    {"mid", STREW_NAME_WRITTEN},
                    {"out", STREW_NAME_WRITTEN | STREW_NAME_UNREAD},
                    {"table", STREW_NAME_INPUT | STREW_NAME_WRITTEN | STREW_NAME_UNREAD},
                    {"like", STREW_NAME_INPUT | STREW_NAME_MEASURED},
                    {"keys", STREW_NAME_INPUT}};
    strew_formula *formula = NULL;
    REQUIRE_OK(strew_formula_create(text, &formula));
    cr_expect_str_eq(strew_formula_text(formula), text);
    memset(text, '?', sizeof text - 1); /* the formula has its own copy */
    size_t count = sizeof expected / sizeof *expected;
    for (size_t i = 0; i < count; i++) {
        unsigned uses = ~0U;
        cr_expect_str_eq(strew_formula_name(formula, i, &uses), expected[i].name);
        cr_expect_eq(uses, expected[i].uses, "%s has uses %u", expected[i].name, uses);
    }
    cr_expect_null(strew_formula_name(formula, count, NULL));
    cr_expect_null(strew_formula_name(formula, SIZE_MAX, NULL));
    cr_expect_eq(strew_formula_text(formula)[0], 't');
    strew_formula_destroy(formula);
}

/* Spells the result as "f32[3,8]". */
static strew_status describe(const char *text, const char *name, char *spelt) {
    const strew_binding *bindings =
        STREW_BIND({"x", .tensor = &STREW_TENSOR(NULL, STREW_BF16, 10, 8)},
                   {"wide", .tensor = &STREW_TENSOR(NULL, STREW_F64, 8)},
                   {"ids", .tensor = &STREW_TENSOR(NULL, STREW_I16, 10)},
                   {"n", .number = strew_int(3)}, {"rate", .number = strew_float(0.5)},
                   {"ignored", .tensor = &STREW_TENSOR(NULL, STREW_C64, 1)});
    strew_formula *formula = NULL;
    strew_formula_result result = {0};
    REQUIRE_OK(strew_formula_create(text, &formula));
    strew_status status = strew_formula_describe(formula, bindings, name, &result);
    strew_formula_destroy(formula);
    if (status != STREW_OK)
        return status;
    spelt += sprintf(spelt, "%s[", strew_dtype_name(result.dtype));
    for (int axis = 0; axis < result.rank; axis++)
        spelt += sprintf(spelt, "%s%lld", axis ? "," : "", (long long)result.shape[axis]);
    stpcpy(spelt, "]");
    return status;
}

Test(describe, gives_the_type_and_shape_of_a_result) {
    const char *cases[][2] = {
        {"out = x[ids]", "bf16[10,8]"},
        {"out = x * rate", "f32[10,8]"},
        {"out = x + wide", "f64[10,8]"},
        {"out = ids + n", "i64[10]"},
        {"out = ids * rate", "f32[10]"},
        {"out = ids / n", "f32[10]"},
        {"out = (x > 0) & (wide < 1)", "bool[10,8]"},
        {"out = u8(x[2:, None, -1])", "u8[8,1]"},
        {"out = sum(x, by=ids, size=n * 2)", "f32[6,8]"},
        {"out = mean(ids, axis=0)", "f32[]"},
        {"out = argmax(x, axis=-1, keepdims=True)", "i64[10,1]"},
        {"out = count(by=ids, size=len(wide))", "i64[8]"},
        {"out = softmax(x, by=ids, size=n)", "f32[10,8]"},
        {"out = sum(x, offsets=ids)", "f32[9,8]"},
        {"out = unique(ids)", "i64[10]"},
        {"out = 0; other = out + 1; out = arange(n)", "i64[3]"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char spelt[128] = "";
        cr_expect_eq(describe(cases[i][0], "out", spelt), STREW_OK, "%s", strew_last_error());
        cr_expect_str_eq(spelt, cases[i][1], "%s is %s", cases[i][0], spelt);
    }
}

Test(describe, refuses_what_it_cannot_know) {
    const char *cases[][3] = {{"out = x", "elsewhere", "elsewhere"},
                              {"out = sum(x, by=ids)", "out", "size"},
                              {"out = x + unbound", "out", "unbound"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char spelt[128];
        cr_expect_eq(describe(cases[i][0], cases[i][1], spelt), STREW_ERROR_ARGUMENT);
        cr_expect(strstr(strew_last_error(), cases[i][2]), "%s", strew_last_error());
    }
}
