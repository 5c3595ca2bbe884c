/* A bad index is reported with its place in the text, its position and its value. */
#include "tests/formula/fixture.h"

/* A `$` marks the place that the report must name. */
static void expect_report(const char *marked_text, const strew_binding *bindings,
                          const char *says) {
    struct marked_text marked = unmark(marked_text);
    strew_status status = run_with(marked.text, bindings, NULL);
    cr_assert_eq(status, STREW_ERROR_INDEX, "%s gave %s", marked.text, strew_status_name(status));
    EXPECT_ERROR_SAYS(marked.place);
    EXPECT_ERROR_SAYS(says);
}

FORMULA_TEST(report, of_a_read_names_the_lowest_position_and_leaves_a_zero) {
    static double places[3000];
    places[812] = 5000;
    places[2900] = -4097;
    const strew_tensor *index = tensor_create(SHAPED(STREW_I32, 3000), places, COUNT_OF(places));
    const strew_tensor *x = FILLED(2, STREW_F32, 4096), *out = FILLED(9, STREW_F32, 3000);
    expect_report("t = x + 1\nout = 1 + t[$index]", STREW_BIND(NAMED(out), NAMED(x), NAMED(index)),
                  "[812] = 5000 is outside an axis of size 4096");
    for (size_t i = 0; i < COUNT_OF(places); i++)
        places[i] = places[i] == 0 ? 4 : 1;
    cr_expect(tensor_holds(out, places, COUNT_OF(places)));
    cr_expect_eq(strew_stream_sync(rig.stream), STREW_OK, "it was reported twice");
}

FORMULA_TEST(report, of_a_computed_index_gives_the_computed_value) {
    const strew_tensor *x = FILLED(1, STREW_F32, 10), *out = FILLED(9, STREW_F32, 2);
    const strew_tensor *ids = VECTOR(STREW_I8, 0, 2);
    expect_report("out = x[ids * 1000 $+ 7]", STREW_BIND(NAMED(out), NAMED(x), NAMED(ids)),
                  "[1] = 2007 ");
    EXPECT_VALUES(out, 1, 0);
}

FORMULA_TEST(report, of_a_u64_index_is_exact_and_does_not_count_from_the_end) {
    const strew_tensor *x = FILLED(1, STREW_F32, 10), *out = FILLED(9, STREW_F32, 2);
    const strew_tensor *ids = FILLED(0, STREW_U64, 2);
    static const uint64_t places[] = {3, UINT64_MAX};
    REQUIRE_OK(strew_copy(rig.stream, ids->data, places, sizeof places));
    const strew_binding *bindings = STREW_BIND(NAMED(out), NAMED(x), NAMED(ids));
    expect_report("out = x[$ids]", bindings, "[1] = 18446744073709551615 ");
    EXPECT_VALUES(out, 1, 0);
    expect_report("x[$ids] += out + 1", bindings, "[1] = 18446744073709551615 ");
    EXPECT_VALUES(x, 1, 1, 1, 3, 1, 1, 1, 1, 1, 1);
}

FORMULA_TEST(report, names_the_axis_that_has_the_bad_index) {
    const strew_tensor *grid = FILLED(1, STREW_F32, 9, 3), *out = FILLED(9, STREW_F32, 2);
    const strew_tensor *ids = VECTOR(STREW_I32, 5, 0), *same = VECTOR(STREW_I32, 5, 0);
    expect_report("out = grid[ids, $same]",
                  STREW_BIND(NAMED(out), NAMED(grid), NAMED(ids), NAMED(same)),
                  "[0] = 5 is outside an axis of size 3");
    EXPECT_VALUES(out, 0, 1);
}

FORMULA_TEST(report, of_a_list_goes_by_the_length_of_each_table) {
    const strew_tensor tables[] = {*FILLED(1, STREW_F32, 5), *FILLED(2, STREW_F32, 2)};
    const strew_tensor *which = VECTOR(STREW_I32, 0, 1, 1), *ids = VECTOR(STREW_I32, 4, -1, 4);
    const strew_tensor *out = FILLED(9, STREW_F32, 3);
    const strew_binding *bindings = STREW_BIND(NAMED(out), NAMED(which), NAMED(ids),
                                               {"tables", .tensor = tables, .table_count = 2});
    expect_report("out = tables[which, $ids]", bindings, "[2] = 4 is outside an axis of size 2");
    EXPECT_VALUES(out, 1, 2, 0);
    tensor_fill(which, LIST(0, 7, 0));
    expect_report("out = tables[$which, ids]", bindings, "[1] = 7 ");
    EXPECT_VALUES(out, 1, 0, 1);
}

FORMULA_TEST(report, of_a_group_or_a_write_drops_only_that_entry) {
    const strew_tensor *x = VECTOR(STREW_F32, 1, 2, 4, 8), *ids = VECTOR(STREW_I64, 0, -1, 3, 0);
    const strew_tensor *out = FILLED(9, STREW_F32, 3);
    const strew_binding *bindings = STREW_BIND(NAMED(out), NAMED(x), NAMED(ids));
    expect_report("out = sum(x, by=$ids)", bindings, "[2] = 3 is outside an axis of size 3");
    EXPECT_VALUES(out, 9, 0, 2);
    expect_report("out[$ids] = -x", bindings, "[2] = 3 is outside an axis of size 3");
    EXPECT_VALUES(out, -8, 0, -2);
}

FORMULA_TEST(report, is_silent_only_for_entries_that_the_keyword_where_leaves_out) {
    const strew_tensor *x = VECTOR(STREW_F32, 1, 2, 4), *out = FILLED(9, STREW_F32, 2);
    const strew_tensor *from = VECTOR(STREW_I32, 0, 70, 2, 1), *to = VECTOR(STREW_I32, 0, 80, 1, 1);
    const strew_tensor *keep = VECTOR(STREW_BOOL, 1, 0, 1, 1), *all = FILLED(9, STREW_F32, 4);
    const strew_binding *bindings = STREW_BIND(NAMED(out), NAMED(x), {"source", .tensor = from},
                                               NAMED(to), NAMED(keep), NAMED(all));
    cr_expect_eq(run_with("out = sum(x[source], by=to, where=keep)", bindings, NULL), STREW_OK);
    EXPECT_VALUES(out, 1, 6);
    cr_expect_eq(run_with("out = sum(x[source], axis=0, where=keep)", bindings, NULL), STREW_OK);
    EXPECT_VALUES(out, 7, 7);
    expect_report("all = where(keep, x[$source], -1)", bindings, "[1] = 70 ");
    EXPECT_VALUES(all, 1, -1, 4, 2);

    tensor_fill(from, LIST(0, 70, 2, 60));
    expect_report("out = sum(x[$source], by=to, where=keep)", bindings, "[3] = 60 ");
    EXPECT_VALUES(out, 1, 4);
    tensor_fill(from, LIST(0, 70, 2, 1));
    tensor_fill(to, LIST(0, 80, 50, 1));
    expect_report("out = sum(x[source], by=$to, where=keep)", bindings, "[2] = 50 ");
    EXPECT_VALUES(out, 1, 2);
}

FORMULA_TEST(report, of_offsets_that_fall_or_pass_the_end) {
    const strew_tensor *x = FILLED(1, STREW_F32, 6), *out = FILLED(9, STREW_F32, 3);
    const strew_tensor *starts = VECTOR(STREW_I32, 0, 4, 2, 6);
    const strew_binding *bindings = STREW_BIND(NAMED(out), NAMED(x), NAMED(starts));
    const char *text = "out = sum(x, offsets=$starts)";
    expect_report(text, bindings, "[2] = 2 ");
    tensor_fill(starts, LIST(0, 2, 4, 1000000));
    expect_report(text, bindings, "[3] = 1000000 ");
    tensor_fill(starts, LIST(-1000000, 2, 4, 6));
    expect_report(text, bindings, "[0] = -1000000 ");
}

FORMULA_TEST(report, of_unique_with_too_little_room_or_a_negative_value) {
    const strew_tensor *ids = VECTOR(STREW_I32, 7, 3, 7, 5, 1), *all = FILLED(9, STREW_I32, 5);
    const strew_tensor *out = &STREW_TENSOR(all->data, STREW_I32, 3);
    const strew_binding *bindings = STREW_BIND(NAMED(out), NAMED(ids));
    expect_report("$out = unique(ids)", bindings, "3");
    EXPECT_VALUES(all, 1, 3, 5, 9, 9);
    tensor_fill(ids, LIST(7, 3, -2, 3, 7));
    expect_report("out = unique($ids)", bindings, "[2] = -2 is negative");
    EXPECT_VALUES(all, 3, 7, 0, 9, 9);
}

FORMULA_TEST(report, names_the_earliest_call_even_after_its_formula_is_gone) {
    const strew_tensor *x = FILLED(1, STREW_F32, 4), *out = FILLED(9, STREW_F32, 2);
    const strew_tensor *indices[] = {VECTOR(STREW_I32, 0, 1), VECTOR(STREW_I32, 0, 11),
                                     VECTOR(STREW_I32, 22, 0)};
    strew_stream *stream = NULL;
    strew_formula *formula = NULL;
    REQUIRE_OK(strew_stream_create(rig.runtime, &stream));
    REQUIRE_OK(strew_formula_create("out = x[ids]", &formula));
    for (size_t i = 0; i < COUNT_OF(indices); i++)
        REQUIRE_OK(strew_formula_run(
            stream, formula, STREW_BIND(NAMED(out), NAMED(x), {"ids", .tensor = indices[i]}),
            NULL));
    strew_formula_destroy(formula);
    cr_expect_eq(strew_stream_sync(stream), STREW_ERROR_INDEX);
    EXPECT_ERROR_SAYS("formula 1:9: ");
    EXPECT_ERROR_SAYS("[1] = 11 ");
    EXPECT_ERROR_SAYS("call 2 ");
    strew_stream_destroy(stream);
}

FORMULA_TEST(report, of_a_kept_entry_does_not_depend_on_the_passes) {
    static const char *const texts[] = {
        "out = sum(v, by=slots[$ids], where=kept)",
        "out = count(by=slots[$ids], where=kept)",
        "out = sum(sum(rows[$ids], axis=1), by=slots, where=kept)",
        "out = softmax(sum(rows[$ids], axis=1), axis=0, where=kept)",
        "out = sum(sum(v, by=$ids, size=4)[slots], by=slots, where=kept)",
    };
    const strew_tensor *out = FILLED(0, STREW_F32, 4), *v = FILLED(1, STREW_F32, 4),
                       *rows = FILLED(1, STREW_F32, 4, 16);
    const strew_tensor *ids = VECTOR(STREW_I32, 0, 50, 1, 100),
                       *slots = VECTOR(STREW_I32, 0, 1, 2, 3), *kept = VECTOR(STREW_U8, 1, 0, 1, 1);
    const strew_binding *bindings =
        STREW_BIND(NAMED(out), NAMED(v), NAMED(rows), NAMED(ids), NAMED(slots), NAMED(kept));
    for (size_t i = 0; i < COUNT_OF(texts); i++) /* the inner sum of the last leaves nothing out */
        expect_report(texts[i], bindings, i + 1 < COUNT_OF(texts) ? "[3] = 100 " : "[1] = 50 ");
}
