/* A mistake is refused with its line and column, and before any write. */
#include "tests/formula/fixture.h"

/* A `$` marks the place that the message must name. */
struct mistake {
    const char *text;
    const char *says[2];
};

/* Each follows a right statement, which must not take effect either. */
static void expect_refusals(const struct mistake *mistakes, size_t count) {
    const strew_tensor *first = FILLED(5, STREW_F32, 4), *out = FILLED(5, STREW_F32, 3);
    const strew_tensor *x = FILLED(1, STREW_F32, 4), *grid = FILLED(1, STREW_F32, 4, 6);
    const strew_tensor *ids = VECTOR(STREW_I32, 0, 1, 1, 2), *five = FILLED(0, STREW_I32, 5);
    const strew_tensor tables[] = {*x, *FILLED(1, STREW_F32, 7)};
    strew_groups *groups = NULL;
    REQUIRE_OK(strew_groups_create(rig.stream, ids, 3, NULL, &groups));
    const strew_binding *bindings =
        STREW_BIND(NAMED(first), NAMED(out), NAMED(x), NAMED(grid), NAMED(ids), NAMED(five),
                   {"tables", .tensor = tables, .table_count = 2}, {"groups", .groups = groups},
                   {"rate", .number = strew_float(0.5)});
    for (size_t i = 0; i < count; i++) {
        char whole[200];
        (void)snprintf(whole, sizeof whole, "first = x\n%s", mistakes[i].text);
        struct marked_text marked = unmark(whole);
        if (run_with(marked.text, bindings, NULL) != STREW_ERROR_ARGUMENT) {
            cr_expect_fail("%s was not refused as a mistake", mistakes[i].text);
            continue;
        }
        const char *wanted[] = {marked.place, mistakes[i].says[0], mistakes[i].says[1]};
        for (size_t j = 0; j < COUNT_OF(wanted) && wanted[j]; j++)
            cr_expect(strstr(strew_last_error(), wanted[j]), "%s: \"%s\" lacks \"%s\"",
                      mistakes[i].text, strew_last_error(), wanted[j]);
    }
    EXPECT_VALUES(first, 5);
    EXPECT_VALUES(out, 5);
    strew_groups_destroy(groups);
}

#define MISTAKES(name, ...)                                                                        \
    FORMULA_TEST(mistake, name) {                                                                  \
        static const struct mistake mistakes[] = {__VA_ARGS__};                                    \
        expect_refusals(mistakes, COUNT_OF(mistakes));                                             \
    }

// clang-format off
MISTAKES(of_syntax,
    {"out = (x$", {")"}},
    {"out = x[ids$", {"]"}},
    {"out = x +$", {0}},
    {"out = x $x", {0}},
    {"out = x $@ x", {0}},
    {"out = x$)", {0}},
    {"out = $'x'", {0}},
    {"out = x$.T", {0}},
    {"out = $\xc3\xa9", {0}},
    {"out = 0 < x $< 1", {"chain"}},
    {"out = $99999999999999999999", {0}},
    {"out /$= 2", {0}},
    {"$3 = x", {0}},
    {"out = 1\n\n  # a comment\nout = 2; out = $* 3", {0}})

MISTAKES(of_names,
    {"out = $summ(x, by=ids)", {"summ", "\"sum\""}},
    {"out = sum(x, by=$idz)", {"idz", "ids"}},
    {"out = sum(x, $bye=ids)", {"bye"}},
    {"$result = x[ids]", {"result"}},
    {"out = $later; later = 1; first = later", {"later"}},
    {"$missing[ids] = x", {"missing"}},
    {"$rate = 2", {"rate"}},
    {"out = $groups + 1", {"groups"}},
    {"out = $tables + 1", {"tables"}})

MISTAKES(of_arguments,
    {"out = $exp(out, out)", {"exp"}},
    {"out = $clip(out, 1)", {"clip"}},
    {"out = $sum(x)", {"axis", "by"}},
    {"out = $sum(x, axis=0, by=ids)", {0}},
    {"out = sum(x, by=ids, $by=ids)", {"by"}},
    {"out = $sum(x, by=ids, ddof=1)", {"ddof"}},
    {"out = exp(out, $axis=0)", {0}},
    {"out = sum(x, axis=$1)", {"axis"}},
    {"out = sum(x, axis=$ids)", {0}},
    {"total = $sum(x, by=ids); out = softmax(total, axis=0)", {"size"}},
    {"out = sum(x, by=ids, size=$-3)", {"size"}},
    {"out = sum(x, by=groups, size=$7)[0:3]", {0}})

MISTAKES(of_types,
    {"first = x[$x]", {"integer"}},
    {"out = sum(x, by=$x)", {"integer"}},
    {"out = sum(x, offsets=$x)", {"integer"}},
    {"first = unique($x)", {"integer"}},
    {"first = x $& 1", {0}},
    {"first = $~x", {0}},
    {"first = ids $<< rate", {0}})

MISTAKES(of_shapes,
    {"out = x $+ out", {"[4]", "[3]"}},
    {"$out = x", {"[4]", "[3]"}},
    {"$out[ids] = five", {"[4]", "[5]"}},
    {"out = $sum(x, by=five)", {"[4]", "[5]"}},
    {"out = $sum(x, by=ids, where=five > 0)", {"[4]", "[5]"}},
    {"first = $x[ids, ids]", {0}},
    {"first = $grid[ids, five]", {"[4]", "[5]"}},
    {"first = grid[:, $ids]", {"leading"}},
    {"out = x[$4]", {"4"}},
    {"first = $grid[..., ...]", {0}},
    {"out = $len(rate)", {0}},
    {"first = unique(ids) $+ x", {"unique"}},
    {"grid = unique(ids)[None, $:]", {"unique"}})
// clang-format on

FORMULA_TEST(mistake, in_a_binding_is_refused) {
    const strew_tensor *out = FILLED(5, STREW_F32, 4), *x = FILLED(1, STREW_F32, 4);
    const strew_tensor *ids = FILLED(0, STREW_I32, 4);
    const strew_tensor mixed[] = {*x, *FILLED(1, STREW_F64, 4)};
    const strew_binding wrong[] = {
        {"table", .tensor = NULL},
        {"table", .tensor = FILLED(0, STREW_C64, 4)},
        {"table", .tensor = x, .number = strew_int(1)},
        {"table", .number = strew_complex(1, 2)},
        {"table", .tensor = &STREW_TENSOR(NULL, STREW_F32, 4)},
        {"table", .tensor = &STREW_TENSOR(x->data, STREW_F32, -4)},
        {"table", .tensor = &STREW_TENSOR((char *)x->data + 1, STREW_F32, 1)},
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        cr_expect_eq(RUN("out = table", NAMED(out), wrong[i]), STREW_ERROR_ARGUMENT, "%zu", i);
        EXPECT_ERROR_SAYS("table");
    }
    cr_expect_eq(RUN("out = tables[ids, ids]", NAMED(out), NAMED(ids),
                     {"tables", .tensor = mixed, .table_count = 2}),
                 STREW_ERROR_ARGUMENT);
    EXPECT_ERROR_SAYS("tables");
    EXPECT_VALUES(out, 5);
}

FORMULA_TEST(mistake, of_a_written_tensor_that_shares_memory_is_refused) {
    const strew_tensor *all = FILLED(5, STREW_F32, 8), *ids = FILLED(0, STREW_I32, 4);
    float *base = all->data;
    const strew_tensor *out = &STREW_TENSOR(base, STREW_F32, 4);
    const strew_tensor *shifted = &STREW_TENSOR(base + 3, STREW_F32, 4);
    const strew_tensor *beyond = &STREW_TENSOR(base + 4, STREW_F32, 4);
    const char *texts[] = {"out = x + 1", "out[ids] += x", "out = 1; x = 2"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        cr_expect_eq(RUN(texts[i], NAMED(out), NAMED(ids), {"x", .tensor = out}),
                     STREW_ERROR_ARGUMENT, "%s", texts[i]);
        cr_expect_eq(RUN(texts[i], NAMED(out), NAMED(ids), {"x", .tensor = shifted}),
                     STREW_ERROR_ARGUMENT, "%s", texts[i]);
        EXPECT_ERROR_SAYS("out");
    }
    strew_tensor folded = *out;
    folded.strides = (int64_t[]){0};
    cr_expect_eq(RUN("folded = ids", {"folded", .tensor = &folded}, NAMED(ids)),
                 STREW_ERROR_ARGUMENT);
    strew_formula_plan *plan = planned("out = beyond", STREW_BIND(NAMED(out), NAMED(beyond)));
    strew_argument arguments[] = {{.data = base}, {.data = base}};
    cr_expect_eq(strew_formula_plan_run(plan, rig.stream, arguments, NULL, 0),
                 STREW_ERROR_ARGUMENT);
    EXPECT_VALUES(all, 5);

    cr_expect_eq(RUN("out = a + b", NAMED(out), {"a", .tensor = beyond}, {"b", .tensor = beyond}),
                 STREW_OK, "inputs may share memory, and an output may end where they begin");
    EXPECT_VALUES(all, 10, 10, 10, 10, 5, 5, 5, 5);
}
