/* Memory that is shown to be shared is refused, and views that only interleave are not. */
#include "tests/api/fixture.h"

API_SUITE(overlap);

static int32_t memory[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
static int32_t places[3] = {2, 0, 1};

static strew_tensor three_from(int first, const int64_t *stride) {
    static const int64_t three = 3;
    return (strew_tensor){memory + first, STREW_I32, .rank = 1, .shape = &three, .strides = stride};
}

static strew_status gather(strew_tensor out, strew_tensor data) {
    return strew_gather(stream, &out, &data, &TENSOR(places, I32, 3), NULL);
}

Test(overlap, out_may_not_share_an_element_with_data) {
    for (int first = 1; first <= 5; first++)
        EXPECT_REFUSAL(gather(three_from(first, NULL), three_from(3, NULL)), "out overlaps data");
    EXPECT_REFUSAL(gather(three_from(4, LIST(-1)), three_from(0, NULL)), "out overlaps data");
    EXPECT_REFUSAL(gather(three_from(2, LIST(2)), three_from(0, LIST(2))), "out overlaps data");
    for (int i = 0; i < 12; i++)
        cr_expect_eq(memory[i], i);
}

Test(overlap, neighbours_are_accepted) {
    ASSERT_OK(gather(three_from(0, NULL), three_from(3, NULL)));
    ASSERT_OK(gather(three_from(8, LIST(-1)), three_from(3, NULL)));
    cr_expect_arr_eq(memory, ((int32_t[]){5, 3, 4, 3, 4, 5, 4, 3, 5}), 9 * sizeof *memory);
}

Test(overlap, interleaved_elements_are_accepted) {
    ASSERT_OK(gather(three_from(1, LIST(2)), three_from(0, LIST(2))));
    cr_expect_arr_eq(memory, ((int32_t[]){0, 4, 2, 0, 4, 2}), 6 * sizeof *memory);
}

Test(overlap, the_halves_of_a_matrix_are_accepted) {
    strew_tensor left = TENSOR(memory, I32, 3, 2), right = TENSOR(memory + 2, I32, 3, 2);
    left.strides = right.strides = LIST(4, 1);
    ASSERT_OK(gather(right, left));
    cr_expect_arr_eq(memory, ((int32_t[]){0, 1, 8, 9, 4, 5, 0, 1, 8, 9, 4, 5}), sizeof memory);
}

Test(overlap, out_may_not_be_the_index_or_the_updates) {
    strew_tensor out = three_from(0, NULL), other = three_from(6, NULL);
    EXPECT_REFUSAL(strew_scatter(stream, &out, NULL, &out, &other, NULL), "out overlaps index");
    EXPECT_REFUSAL(strew_scatter(stream, &out, &out, &TENSOR(places, I32, 3), &out, NULL),
                   "out overlaps updates");
}

Test(overlap, inputs_may_share_memory) {
    strew_tensor out = three_from(6, NULL), both = TENSOR(places, I32, 3);
    ASSERT_OK(strew_gather(stream, &out, &both, &both, NULL));
    cr_expect_arr_eq(memory + 6, ((int32_t[]){1, 2, 0}), 3 * sizeof *memory);
}

Test(overlap, in_place_needs_the_same_layout) {
    strew_tensor out = three_from(0, NULL), same = three_from(0, LIST(1));
    strew_tensor spread = three_from(0, LIST(2)), updates = three_from(9, NULL);
    strew_tensor index = TENSOR(places, I32, 3);
    const strew_options *sum = &STREW_OPTIONS(.reduce = STREW_SUM);
    EXPECT_REFUSAL(strew_scatter(stream, &out, &spread, &index, &updates, sum),
                   "out overlaps data");
    ASSERT_OK(strew_scatter(stream, &out, &same, &index, &updates, sum));
    cr_expect_arr_eq(memory, ((int32_t[]){10, 12, 11}), 3 * sizeof *memory);
}

Test(overlap, out_may_not_overlap_itself) {
    EXPECT_REFUSAL(gather(three_from(0, LIST(0)), three_from(6, NULL)), "out overlaps itself");
    strew_tensor windows = TENSOR(memory, I32, 3, 2);
    windows.strides = LIST(1, 1);
    EXPECT_REFUSAL(gather(windows, TENSOR(memory + 6, I32, 3, 2)), "out overlaps itself");
}
