/* Shapes for which a back end has loops of its own. The values are small integers, so sums are
 * exact. */
#include "tests/formula/fixture.h"
#include "tests/support/rng.h"

enum { ROOM = 1 << 16 };

static struct rng rng = {1};

static const strew_tensor *drawn(strew_tensor like, int64_t low, int64_t high, double *values) {
    for (size_t i = 0; i < tensor_count(&like); i++)
        values[i] = (double)rng_between(&rng, low, high);
    return tensor_create(like, values, tensor_count(&like));
}

/* The ids reach one past the table, which is skipped, and 0 is left out. */
static void check_bags(strew_dtype dtype, int64_t width, int64_t each) {
    enum { ROWS = 20, BAGS = 5 };
    static double codes[ROOM], scales[ROWS], biases[ROWS], places[ROOM], sums[ROOM];
    const strew_tensor *table = drawn(SHAPED(dtype, ROWS, width), dtype == STREW_U8 ? 100 : -100,
                                      dtype == STREW_U8 ? 255 : 100, codes);
    const strew_tensor *scale = drawn(SHAPED(STREW_F32, ROWS), -3, 3, scales),
                       *bias = drawn(SHAPED(STREW_F32, ROWS), -3, 3, biases);
    const strew_tensor *ids = drawn(SHAPED(STREW_I32, BAGS, each), 0, ROWS, places);
    const strew_tensor *along = FILLED(7, STREW_F32, BAGS, width),
                       *grouped = FILLED(7, STREW_F32, BAGS, width);
    memset(sums, 0, sizeof sums);
    for (int64_t entry = 0; entry < BAGS * each; entry++) {
        int64_t row = (int64_t)places[entry];
        for (int64_t column = 0; column < width && row > 0 && row < ROWS; column++)
            sums[entry / each * width + column] +=
                codes[row * width + column] * scales[row] + (dtype == STREW_F32 ? 0 : biases[row]);
    }
    char text[300];
    (void)snprintf(text, sizeof text,
                   "rows = scale[ids, None] * table[ids]%s; kept = (ids != 0)[..., None]\n"
                   "along = sum(rows, axis=1, where=kept)\n"
                   "grouped = sum(rows, by=arange(len(ids))[:, None] + 0 * ids, where=kept)",
                   dtype == STREW_F32 ? "" : " + bias[ids, None]");
    REQUIRE_OK(run_with(text,
                        STREW_BIND(NAMED(table), NAMED(scale), NAMED(bias), NAMED(ids),
                                   NAMED(along), NAMED(grouped)),
                        &STREW_FORMULA_OPTIONS(.index.bounds = STREW_BOUNDS_SKIP)));
    double *results[] = {tensor_values(along), tensor_values(grouped)};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        int64_t wrong = 0;
        for (int64_t at = 0; at < BAGS * width; at++)
            wrong += results[i][at] != sums[at];
        cr_expect_eq(wrong, 0, "%s, width %d, %d in a bag", strew_dtype_name(dtype), (int)width,
                     (int)each);
        free(results[i]);
    }
}

FORMULA_TEST(shape, bags_of_bytes) {
    check_bags(STREW_U8, 200, 70);
    check_bags(STREW_I8, 25, 33);
}

FORMULA_TEST(shape, weighted_bags) {
    check_bags(STREW_F32, 74, 9);
}

FORMULA_TEST(shape, short_groups_of_wide_rows_sum_their_own_columns) {
    enum { ENTRIES = 90, WIDTH = 128, ROWS = 200 };
    static double values[ROOM], places[ENTRIES], rows[ROWS * WIDTH], squares[ROWS];
    const strew_tensor *grad = drawn(SHAPED(STREW_F32, ENTRIES, WIDTH), 1, 5, values),
                       *ids = drawn(SHAPED(STREW_I64, ENTRIES), 0, ROWS - 1, places);
    const strew_tensor *table = FILLED(0, STREW_F32, ROWS, WIDTH),
                       *moment = FILLED(0, STREW_F32, ROWS);
    for (int at = 0; at < ENTRIES * WIDTH; at++)
        rows[(int)places[at / WIDTH] * WIDTH + at % WIDTH] += values[at];
    for (int at = 0; at < ROWS * WIDTH; at++)
        squares[at / WIDTH] += rows[at] * rows[at];
    REQUIRE_OK(RUN("used = unique(ids); g = sum(grad, by=ids, size=len(table))[used]\n"
                   "moment[used] += sum(g * g, axis=1); table[used] += g",
                   NAMED(grad), NAMED(ids), NAMED(table), NAMED(moment)));
    cr_expect(tensor_holds(table, rows, COUNT_OF(rows)));
    cr_expect(tensor_holds(moment, squares, COUNT_OF(squares)));
}

/* The sort leaves out the passes over digits that no key uses. */
FORMULA_TEST(shape, unique_takes_ids_with_unused_digits) {
    enum { ENTRIES = 700, DISTINCT = 7 };
    static double values[ENTRIES];
    const strew_tensor *ids = FILLED(0, STREW_I64, ENTRIES),
                       *found = FILLED(9, STREW_I64, DISTINCT);
    for (int shift = 0; shift <= 48; shift += 12) {
        double rising[DISTINCT];
        for (int i = 0; i < ENTRIES; i++)
            values[i] = rising[3 * i % DISTINCT] = (double)((int64_t)(3 * i % DISTINCT) << shift);
        tensor_fill(ids, values, ENTRIES);
        REQUIRE_OK(RUN("found = unique(ids)", NAMED(found), NAMED(ids)));
        cr_expect(tensor_holds(found, rising, DISTINCT), "shifted by %d", shift);
    }
}

FORMULA_TEST(shape, entries_may_be_the_innermost_axis) {
    enum { LINES = 37, ENTRIES = 300, GROUPS = 3 };
    static double values[LINES * ENTRIES], places[ENTRIES], sums[LINES * GROUPS],
        expected[LINES * ENTRIES];
    const strew_tensor *index = drawn(SHAPED(STREW_I32, ENTRIES), 0, GROUPS - 1, places);
    const strew_tensor *lines = drawn(SHAPED(STREW_F32, LINES, ENTRIES), 1, 9, values),
                       *results = FILLED(0, STREW_F32, LINES, ENTRIES);
    strew_tensor x = STREW_TENSOR(lines->data, STREW_F32, ENTRIES, LINES),
                 out = STREW_TENSOR(results->data, STREW_F32, ENTRIES, LINES);
    x.strides = out.strides = (int64_t[]){1, ENTRIES};
    for (int at = 0; at < LINES * ENTRIES; at++)
        sums[at / ENTRIES * GROUPS + (int)places[at % ENTRIES]] += values[at];
    for (int at = 0; at < LINES * ENTRIES; at++)
        expected[at] = values[at] + sums[at / ENTRIES * GROUPS + (int)places[at % ENTRIES]];
    REQUIRE_OK(RUN("out = x + sum(x, by=index, size=3)[index]", {"out", .tensor = &out},
                   {"x", .tensor = &x}, NAMED(index)));
    cr_expect(tensor_holds(results, expected, COUNT_OF(expected)));
}

FORMULA_TEST(shape, a_row_that_ends_in_one_number_is_added_once) {
    const strew_tensor *x = FILLED(1, STREW_F32, 4096), *one = FILLED(5, STREW_F32, 1);
    REQUIRE_OK(RUN("total += sum(x, axis=0)", NAMED(x),
                   {"total", .tensor = &(strew_tensor){.data = one->data, .dtype = STREW_F32}}));
    EXPECT_VALUES(one, 4101);
}

FORMULA_TEST(shape, a_sum_read_at_unique_costs_by_its_entries_under_any_rules) {
    const strew_tensor *ids = VECTOR(STREW_I64, 9, 0, 5, 9, 1, 4e12, 5),
                       *v = VECTOR(STREW_F32, 1, 2, 4, 8, 16, 32, 64),
                       *out = FILLED(7, STREW_F32, 6);
    REQUIRE_OK(
        run_with("out = sum(v, by=ids, size=1 << 40)[unique(ids)]",
                 STREW_BIND(NAMED(out), NAMED(v), NAMED(ids)),
                 &STREW_FORMULA_OPTIONS(.index = {.base = 1, .bounds = STREW_BOUNDS_CLAMP})));
    EXPECT_VALUES(out, 18, 18, 68, 9, 32, 0);
}

FORMULA_TEST(shape, a_long_chain_of_indices_with_many_axes_runs) {
    char text[1024] = "r = ids\n";
    size_t length = strlen(text);
    for (int i = 0; i <= 61; i++)
        length += (size_t)snprintf(text + length, sizeof text - length, "%s = next[r]\n",
                                   i < 61 ? "r" : "out");
    const strew_tensor *ids = FILLED(0, STREW_I32, 2, 2, 2, 2, 2, 2, 2, 2),
                       *out = FILLED(0, STREW_I32, 2, 2, 2, 2, 2, 2, 2, 2),
                       *next = VECTOR(STREW_I32, 1, 2, 0);
    REQUIRE_OK(RUN(text, NAMED(out), NAMED(ids), NAMED(next)));
    EXPECT_VALUES(out, 2);
}

/* A row is an odd number of vectors, so that the last thread's second piece lies past its end. */
FORMULA_TEST(shape, long_streams_reach_every_column_once) {
    enum { ROWS = 1024, WIDTH = 4 * 257 };
    const strew_tensor *out = FILLED(10, STREW_F32, ROWS, WIDTH),
                       *x = tensor_create(SHAPED(STREW_F32, 2, WIDTH), LIST(1, 2, 3, 4)),
                       *ids = tensor_create(SHAPED(STREW_I32, ROWS), LIST(1, 0));
    REQUIRE_OK(RUN("out += x[ids]", NAMED(out), NAMED(x), NAMED(ids)));
    EXPECT_VALUES(out, 11, 12, 13, 14);
}

/* Each pair of loops reads w alike, and runs in different parts of the pass. */
FORMULA_TEST(shape, loops_may_share_what_they_read) {
    const strew_tensor *w = VECTOR(STREW_F32, 1, 2),
                       *x = tensor_create(SHAPED(STREW_F32, 3, 2), LIST(1, 2, 3, 4, 5, 6)),
                       *i = VECTOR(STREW_I64, 1, 0, 1), *out = FILLED(0, STREW_F32, 2, 8);
    REQUIRE_OK(RUN("inside = sum(x * w, axis=1)[:, None] + sum((x[:, :, None] + arange(8)) * w[:, "
                   "None], axis=1)\n"
                   "a = sum(inside * sum(w, axis=0) - 9 * arange(8), by=i, size=2)\n"
                   "out = a + max(w, axis=0) + sum(max(x, by=i) * 0, axis=1, keepdims=True)",
                   NAMED(w), NAMED(x), NAMED(i), NAMED(out)));
    EXPECT_VALUES(out, 68, 68, 68, 68, 68, 68, 68, 68, 134, 134, 134, 134, 134, 134, 134, 134);
}

/* Tables that no cache holds have their entries written group by group. */
FORMULA_TEST(shape, entries_without_a_group_are_written_too) {
    enum { GROUPS = 1 << 16, WIDTH = 48 };
    const strew_tensor *x = tensor_create(SHAPED(STREW_F32, 4, WIDTH), LIST(1)),
                       *out = FILLED(-1, STREW_F32, 4, WIDTH), *rows = FILLED(0, STREW_F32, 4);
    const char *text =
        "v = x * (1 + arange(4))[:, None]\n"
        "out = v + 10 * min(v, by=i, size=n)[i] + 100 * max(v, by=i)[i] + 1000 * sum(v, by=i)[i]\n"
        "rows = mean(out, axis=1)";
    const strew_formula_options skips = STREW_FORMULA_OPTIONS(.index.bounds = STREW_BOUNDS_SKIP);
    const strew_tensor *i = VECTOR(STREW_I32, 7, GROUPS, 3, 7);
    const strew_binding *bindings =
        STREW_BIND(NAMED(x), NAMED(out), NAMED(rows), NAMED(i), {"n", .number = strew_int(GROUPS)});
    REQUIRE_OK(run_with(text, bindings, &skips));
    EXPECT_VALUES(rows, 5411, 2, 3333, 5414);
    tensor_fill(i, LIST(7, 3, 3, 7));
    REQUIRE_OK(run_with(text, bindings, &skips));
    EXPECT_VALUES(rows, 5411, 5322, 5323, 5414);
}

/* Four tables that no cache holds are worth a sort. One row stands for all of each. */
FORMULA_TEST(shape, a_write_of_recurring_rows_sorts_them_itself) {
    enum { ROWS = 1 << 16, WIDTH = 33, ENTRIES = 4 * ROWS };
    const strew_tensor *row = FILLED(1, STREW_F32, WIDTH), *picked = FILLED(0, STREW_F32, 3),
                       *out = FILLED(-1, STREW_I8, ENTRIES, WIDTH);
    const char *text = "i = arange(len(out)) * 7 % (n + 1)\n"
                       "a = row * (arange(n) % 5)[:, None]; b = a + 1; c = a + 2; d = a + 3\n"
                       "out = a[i] + b[i] + c[i] + d[i] + (arange(len(out)) % 2)[:, None]\n"
                       "picked = mean(out[at], axis=1)";
    const strew_tensor *at = VECTOR(STREW_I32, 1, 2, 18725); /* whose i are 7, 14 and 1 */
    const strew_binding *bindings = STREW_BIND(NAMED(row), NAMED(out), NAMED(picked), NAMED(at),
                                               {"n", .number = strew_int(ROWS)});
    const strew_formula_options skips = STREW_FORMULA_OPTIONS(.index.bounds = STREW_BOUNDS_SKIP);
    REQUIRE_OK(run_with(text, bindings, &skips));
    EXPECT_VALUES(picked, 15, 22, 11);
    tensor_fill(at, LIST(112349, 0, ENTRIES - 1)); /* n, which is skipped, 0 and 65502 */
    REQUIRE_OK(run_with(text, bindings, &skips));
    EXPECT_VALUES(picked, 1, 6, 15);
    char *explanation = NULL;
    REQUIRE_OK(strew_formula_plan_explain(planned(text, bindings), 0, &explanation));
    cr_expect(strstr(explanation, "sorts entries into groups"), "%s", explanation);
    free(explanation);
}

/* Byte b holds b % 16 and then b / 16. The row of seven bytes ends in a part of a vector. */
FORMULA_TEST(shape, bags_of_half_bytes_take_the_low_half_first) {
    const strew_tensor *codes = tensor_create(SHAPED(STREW_U8, 2, 7),
                                              LIST(0x21, 0x43, 0x65, 0x87, 0xa9, 0xcb, 0xed, 0x1f,
                                                   0x1f, 0x1f, 0x1f, 0x1f, 0x1f, 0x1f)),
                       *scale = VECTOR(STREW_F16, 2, 100),
                       *ids = tensor_create(SHAPED(STREW_I32, 1, 4), LIST(0, 1, 9, 0)),
                       *offsets = VECTOR(STREW_I32, 0, 4), *out = FILLED(-1, STREW_F32, 1, 7, 2);
    const char *const texts[] = {"out = sum((codes[ids][..., None] >> 4 * arange(2) & 15) * "
                                 "scale[ids, None, None] + 1, axis=1)",
                                 "i = ids[0]; out = sum((codes[i][..., None] >> 4 * arange(2) & "
                                 "15) * scale[i, None, None] + 1, offsets=offsets)"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        tensor_fill(out, LIST(-1));
        REQUIRE_OK(
            run_with(texts[i],
                     STREW_BIND(NAMED(codes), NAMED(scale), NAMED(ids), NAMED(offsets), NAMED(out)),
                     &STREW_FORMULA_OPTIONS(.index.bounds = STREW_BOUNDS_SKIP)));
        EXPECT_VALUES(out, 1508, 112, 1516, 120, 1524, 128, 1532, 136, 1540, 144, 1548, 152, 1556,
                      160);
    }
}
