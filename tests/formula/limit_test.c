/* Each stated limit can be reached, and not passed. */
#include <pthread.h>

#include "tests/formula/fixture.h"

/* "out = ", then `middle` inside so many of `before` and `after`. It lasts until the next call. */
static char *nested(const char *before, const char *middle, const char *after, int levels) {
    static char text[2 * STREW_FORMULA_MAX_LENGTH];
    char *end = stpcpy(text, "out = ");
    for (int i = 0; i < levels; i++)
        end = stpcpy(end, before);
    end = stpcpy(end, middle);
    for (int i = 0; i < levels; i++)
        end = stpcpy(end, after);
    return text;
}

static strew_status try_parsing(const char *text) {
    strew_formula *formula = NULL;
    strew_status status = strew_formula_create(text, &formula);
    cr_expect_eq(formula != NULL, status == STREW_OK);
    strew_formula_destroy(formula);
    return status;
}

FORMULA_TEST(limit, of_length) {
    int spaces = STREW_FORMULA_MAX_LENGTH - (int)strlen("out = 1");
    cr_expect_eq(try_parsing(nested(" ", "1", "", spaces)), STREW_OK);
    cr_expect_eq(try_parsing(nested(" ", "1", "", spaces + 1)), STREW_ERROR_ARGUMENT);
    EXPECT_ERROR_SAYS("65536");
}

FORMULA_TEST(limit, of_nesting) {
    const char *forms[][2] = {{"(", ")"},  {"-", ""},    {"abs(", ")"}, {"x[", "]"},
                              {"", "[:]"}, {"", " + x"}, {"x**", ""},   {"sum(", ",axis=0)"}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const char *before = forms[i][0], *after = forms[i][1];
        cr_expect_eq(try_parsing(nested(before, "x", after, STREW_FORMULA_MAX_NESTING - 1)),
                     STREW_OK, "%sx%s: %s", before, after, strew_last_error());
        const int too_many[] = {STREW_FORMULA_MAX_NESTING + 1, 5000};
        for (size_t j = 0; j < COUNT_OF(too_many); j++) {
            cr_expect_eq(try_parsing(nested(before, "x", after, too_many[j])), STREW_ERROR_ARGUMENT,
                         "%d of %sx%s", too_many[j], before, after);
            EXPECT_ERROR_SAYS("64");
        }
    }
}

/* Each statement adds 1 to the name before. */
static char *chain_of_names(int count) {
    static char text[4096];
    int length = sprintf(text, "t2 = x + 1");
    for (int i = 3; i < count; i++)
        length += sprintf(text + length, "\nt%d = t%d + 1", i, i - 1);
    (void)sprintf(text + length, "\nout = t%d + 1", count - 1);
    return text;
}

FORMULA_TEST(limit, of_names) {
    const strew_tensor *out = FILLED(0, STREW_I32, 2), *x = VECTOR(STREW_I32, 1, 101);
    cr_expect_eq(RUN(chain_of_names(STREW_FORMULA_MAX_NAMES), NAMED(out), NAMED(x)), STREW_OK);
    EXPECT_VALUES(out, 64, 164);
    cr_expect_eq(try_parsing(chain_of_names(STREW_FORMULA_MAX_NAMES + 1)), STREW_ERROR_ARGUMENT);
    EXPECT_ERROR_SAYS("64");
}

FORMULA_TEST(limit, of_names_allows_a_tensor_for_each) {
    strew_binding bindings[STREW_FORMULA_MAX_NAMES + 1] = {0};
    char names[STREW_FORMULA_MAX_NAMES][16], text[1024];
    char *end = text;
    for (int i = 0; i < STREW_FORMULA_MAX_NAMES; i++) {
        (void)sprintf(names[i], "x%d", i);
        bindings[i] = (strew_binding){names[i], .tensor = FILLED(i, STREW_F32, 5)};
        end = stpcpy(stpcpy(end, i == 0 ? "" : i == 1 ? " = " : " + "), names[i]);
    }
    cr_expect_eq(run_with(text, bindings, NULL), STREW_OK, "%s", strew_last_error());
    EXPECT_VALUES(bindings[0].tensor, 2016);
}

FORMULA_TEST(limit, of_rank) {
    const strew_tensor *x = tensor_create(SHAPED(STREW_I32, 2, 1, 2, 1, 2, 1, 2, 2), LIST(1, 2));
    const strew_tensor *out = FILLED(0, STREW_I32, 2, 2, 2, 2, 2, 2, 2, 2);
    const strew_tensor *nine = FILLED(0, STREW_I32, 1, 1, 1, 1, 1, 1, 1, 1, 1);
    cr_expect_eq(RUN("out = x * 3", NAMED(out), NAMED(x)), STREW_OK);
    const char *texts[] = {"out = sum(x[None], axis=0)", "out = x[x][0]", "out = nine[0]",
                           "nine = 1"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        cr_expect_eq(RUN(texts[i], NAMED(out), NAMED(x), NAMED(nine)), STREW_ERROR_ARGUMENT, "%s",
                     texts[i]);
        EXPECT_ERROR_SAYS("8");
    }
    EXPECT_VALUES(out, 3, 6);
}

FORMULA_TEST(limit, of_tables) {
    strew_tensor tables[STREW_FORMULA_MAX_TABLES + 1];
    for (int i = 0; i <= STREW_FORMULA_MAX_TABLES; i++)
        tables[i] = *FILLED(i, STREW_F32, 1 + i % 3);
    const strew_tensor *out = FILLED(0, STREW_F32, 3), *which = VECTOR(STREW_I32, 199, 0, 77);
    const char *text = "out = tables[which, which % 3]";
    cr_expect_eq(RUN(text, NAMED(out), NAMED(which),
                     {"tables", .tensor = tables, .table_count = STREW_FORMULA_MAX_TABLES}),
                 STREW_OK, "%s", strew_last_error());
    EXPECT_VALUES(out, 199, 0, 77);
    cr_expect_eq(RUN(text, NAMED(out), NAMED(which),
                     {"tables", .tensor = tables, .table_count = COUNT_OF(tables)}),
                 STREW_ERROR_ARGUMENT);
    EXPECT_ERROR_SAYS("200");
}

static void *explain_and_run(void *text) {
    const strew_tensor *out = FILLED(7, STREW_I64, 2), *x = VECTOR(STREW_I64, 1, 0);
    char *explanation = NULL;
    REQUIRE_OK(strew_formula_plan_explain(planned(text, STREW_BIND(NAMED(out), NAMED(x))),
                                          STREW_EXPLAIN_SOURCE, &explanation));
    free(explanation);
    REQUIRE_OK(RUN(text, NAMED(out), NAMED(x)));
    return (void *)out;
}

/* musl and many pools give their threads that much. */
static const strew_tensor *on_a_small_stack(char *text) {
#if defined(__SANITIZE_ADDRESS__)
    enum { STACK = 1 << 20 }; /* it pads every local */
#else
    enum { STACK = 128 << 10 };
#endif
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK);
    pthread_attr_setguardsize(&attributes, 1 << 20); /* so that no frame steps over it */
    pthread_t thread;
    void *out = NULL;
    cr_assert_eq(pthread_create(&thread, &attributes, explain_and_run, text), 0);
    pthread_join(thread, &out);
    pthread_attr_destroy(&attributes);
    return out;
}

static char *deepest(const char *before, const char *after) {
    int levels = STREW_FORMULA_MAX_NESTING + 1;
    while (try_parsing(nested(before, "x", after, levels)) != STREW_OK)
        cr_assert_gt(--levels, 0);
    return nested(before, "x", after, levels);
}

FORMULA_TEST(limit, of_nesting_fits_a_stack_of_128_kb) {
    EXPECT_VALUES(on_a_small_stack(deepest("maximum(x, ", ")")), 1, 0);
    EXPECT_VALUES(on_a_small_stack(deepest("x[1 - ", "]")), 1, 0);
    EXPECT_VALUES(on_a_small_stack(deepest("max(", ", axis=0, keepdims=True)")), 1, 1);
}

/* The limit of nesting is for one statement, and a temporary carries its depth into the next. */
FORMULA_TEST(limit, of_length_fits_a_stack_of_128_kb) {
    static char text[STREW_FORMULA_MAX_LENGTH];
    char *end = stpcpy(text, "t = x");
    for (int i = 0; i < 500; i++)
        end = stpcpy(end, "\nt = (t ^ 2) + x");
    stpcpy(end, "\nout = t & 1");
    EXPECT_VALUES(on_a_small_stack(text), 1, 0);
}
