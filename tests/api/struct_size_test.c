/* Structs from programs that were built against other versions of the headers. */
#include "tests/api/fixture.h"

API_SUITE(struct_size);

static _Alignas(16) int32_t out[2], data[2] = {5, 6}, places[2] = {1, 0};

static strew_status gather(const strew_options *options) {
    return strew_gather(stream, &TENSOR(out, I32, 2), &TENSOR(data, I32, 2),
                        &TENSOR(places, I32, 2), options);
}

Test(struct_size, newer_options_are_accepted_until_they_use_what_is_new) {
    struct {
        strew_options known;
        uint64_t added;
    } newer = {{.size = sizeof newer}, 0};
    ASSERT_OK(gather(&newer.known));
    cr_expect_eq(out[0], 6);
    newer.added = UINT64_C(1) << 63;
    expect_failure(gather(&newer.known), STREW_ERROR_UNSUPPORTED, "strew_options sets a field");
}

/* What follows the older struct would be refused, if it were read. */
Test(struct_size, older_structs_get_the_defaults_of_what_they_lack) {
    strew_options older;
    memset(&older, 0xff, sizeof older);
    memset(&older, 0, offsetof(strew_options, groups));
    older.size = offsetof(strew_options, groups);
    ASSERT_OK(gather(&older));
    cr_expect_eq(out[0], 6);
    ASSERT_OK(strew_options_set(&older, "bounds", "clamp"));
    EXPECT_REFUSAL(strew_options_set(&older, "destinations", "3"), "destinations is newer");

    float table[2] = {0}, rows[2] = {0}, grad_out[2] = {1, 2}, grad_data[2] = {7, 7};
    strew_call call = {
        STREW_GATHER, &TENSOR(rows, F32, 2), &TENSOR(table, F32, 2), &TENSOR(places, I32, 2), NULL,
        &older};
    strew_gradients gradients = {offsetof(strew_gradients, accumulate), &TENSOR(grad_out, F32, 2),
                                 &TENSOR(grad_data, F32, 2), .accumulate = true};
    ASSERT_OK(strew_backward(stream, &call, &gradients));
    cr_expect(grad_data[0] == 2 && grad_data[1] == 1);
}

/* The allocation is exact, so ASan sees a read beyond it. */
Test(struct_size, the_size_of_a_pointer_is_refused_unread) {
    size_t *older = malloc(sizeof *older);
    cr_assert(older);
    *older = sizeof *older;
    EXPECT_REFUSAL(gather((strew_options *)older), "strew_options has size 8");
    free(older);
}

Test(struct_size, a_size_that_was_never_set_is_refused) {
    EXPECT_REFUSAL(gather(&(strew_options){0}), "set it to sizeof(strew_options)");
    EXPECT_REFUSAL(gather(&(strew_options){.size = SIZE_MAX}), "set it to sizeof(strew_options)");
}

Test(struct_size, buffers_follow_the_same_rules) {
    strew_tensor pair = TENSOR(NULL, I32, 2), table = pair;
    strew_call call = {.op = STREW_GATHER, .out = &pair, .data = &table, .index = &pair};
    strew_plan *plan = NULL;
    ASSERT_OK(strew_plan_create(runtime, &call, &plan));
    struct {
        strew_buffers known;
        uint64_t added;
    } newer = {{.size = sizeof newer, .out = out, .data = data, .index = places}, 0};
    ASSERT_OK(strew_plan_run(plan, stream, &newer.known));
    cr_expect_eq(out[0], 6);
    newer.added = 1;
    expect_failure(strew_plan_run(plan, stream, &newer.known), STREW_ERROR_UNSUPPORTED,
                   "strew_buffers sets a field");
    newer.known.size = offsetof(strew_buffers, updates);
    newer.known.updates = data;
    ASSERT_OK(strew_plan_run(plan, stream, &newer.known));
    newer.known.size = sizeof(size_t);
    EXPECT_REFUSAL(strew_plan_run(plan, stream, &newer.known), "strew_buffers has size 8");
    strew_plan_destroy(plan);
}
