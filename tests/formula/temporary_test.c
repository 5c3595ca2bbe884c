/* Writes to temporaries through a subscript, and the functions that derivatives are spelled with.
 */
#include "tests/formula/fixture.h"

FORMULA_TEST(temporary, an_indexed_write_leaves_the_tensor_that_it_began_as) {
    const strew_tensor *x = VECTOR(STREW_F32, 1, 2, 3), *i = VECTOR(STREW_I64, 2, 0, 2),
                       *v = VECTOR(STREW_F32, 10, 20, 30), *out = FILLED(0, STREW_F32, 3);
    REQUIRE_OK(
        RUN("t = x; t[i] += v; t[i] *= 2; out = t + x", NAMED(x), NAMED(i), NAMED(v), NAMED(out)));
    EXPECT_VALUES(out, 43, 4, 175);
    EXPECT_VALUES(x, 1, 2, 3);
}

FORMULA_TEST(temporary, indices_and_slices_choose_its_cells) {
    const strew_tensor *i = VECTOR(STREW_I64, 1, 1), *v = VECTOR(STREW_I32, 5, 7),
                       *out = FILLED(9, STREW_F32, 2, 2, 3);
    REQUIRE_OK(
        RUN("t = zeros_like(out); t[i, i - 1, 1:] = v[:, None]; t[0, :, -1] -= v / 2; out = t",
            NAMED(i), NAMED(v), NAMED(out)));
    EXPECT_VALUES(out, 0, 0, -2.5, 0, 0, -3.5, 0, 7, 7, 0, 0, 0);
}

FORMULA_TEST(temporary, a_view_of_it_keeps_its_value_after_its_tensor_is_written) {
    const strew_tensor *x = VECTOR(STREW_F32, 1, 2), *out = FILLED(9, STREW_F32, 2, 2);
    REQUIRE_OK(RUN("t = x; x = 0; out = 10 * t[:, None] + t + t[1]", NAMED(x), NAMED(out)));
    EXPECT_VALUES(out, 13, 14, 23, 24);
}

FORMULA_TEST(temporary, it_needs_a_value_first) {
    const strew_tensor *x = VECTOR(STREW_F32, 1, 2);
    cr_expect_eq(RUN("t[0] = 1; x = t", NAMED(x)), STREW_ERROR_ARGUMENT);
    EXPECT_ERROR_SAYS("\"t\" is written through a subscript");
    cr_expect_eq(RUN("_7[0] = 1; x = _7", NAMED(x), {"_7", .tensor = x}), STREW_ERROR_ARGUMENT);
    EXPECT_ERROR_SAYS("_7 is read before it is assigned");
}

FORMULA_TEST(spelling, a_slice_may_end_at_a_length_from_unique) {
    const strew_tensor *x = VECTOR(STREW_F32, 1, 2, 3, 4), *i = VECTOR(STREW_I64, 5, 3, 5),
                       *out = FILLED(9, STREW_F32, 4);
    REQUIRE_OK(RUN("u = unique(i); out = x[:len(u)] * u", NAMED(x), NAMED(i), NAMED(out)));
    EXPECT_VALUES(out, 3, 10, 0, 0);
}

FORMULA_TEST(spelling, per_entry_repeats_each_row_between_its_offsets) {
    const strew_tensor *x = VECTOR(STREW_F32, 1, 2, 3), *o = VECTOR(STREW_I32, 1, 3, 3, 4),
                       *out = FILLED(9, STREW_F32, 5);
    REQUIRE_OK(RUN("out = per_entry(x, o, len(out))", NAMED(x), NAMED(o), NAMED(out)));
    EXPECT_VALUES(out, 0, 1, 1, 3, 0);
    cr_expect_eq(RUN("out = per_entry(x[1:], o, 5)", NAMED(x), NAMED(o), NAMED(out)),
                 STREW_ERROR_ARGUMENT);
    EXPECT_ERROR_SAYS("need a row for each group");
}

FORMULA_TEST(spelling, an_optional_index_is_skipped_in_silence) {
    const strew_tensor *x = VECTOR(STREW_F32, 1, 2), *i = VECTOR(STREW_I64, 1, 8),
                       *out = FILLED(9, STREW_F32, 2);
    REQUIRE_OK(
        RUN("out = x[optional(i)] + 10 * sum(x, by=optional(i))", NAMED(x), NAMED(i), NAMED(out)));
    EXPECT_VALUES(out, 2, 10);
    cr_expect_eq(RUN("out = x[optional(i)] + x[i]", NAMED(x), NAMED(i), NAMED(out)),
                 STREW_ERROR_INDEX);
}

FORMULA_TEST(spelling, stacked_row_counts_through_a_list) {
    const strew_tensor tables[] = {*FILLED(0, STREW_F32, 2), *FILLED(0, STREW_F32, 3)};
    const strew_tensor *which = VECTOR(STREW_I64, 0, 1, 1), *row = VECTOR(STREW_I64, -1, 0, -1),
                       *out = FILLED(9, STREW_I64, 3);
    REQUIRE_OK(RUN("out = stacked_row(tables, which, row)",
                   {"tables", .tensor = tables, .table_count = 2}, NAMED(which), NAMED(row),
                   NAMED(out)));
    EXPECT_VALUES(out, 1, 2, 4);
}
