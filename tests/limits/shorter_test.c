/* Doing less than was planned for, in the same memory. */
#include <string.h>

#include "tests/limits/fixture.h"

static void expect_order(const int32_t *on_the_device, const int32_t wanted[6]) {
    int32_t order[6];
    rig_download(&rig, order, on_the_device, sizeof order);
    cr_expect_arr_eq(order, wanted, sizeof order);
}

LIMITS_TEST(shorter, the_order_of_groups_ends_in_minus_one) {
    int32_t *full = ON_DEVICE(((int32_t[]){0, 2, 2, 1, 0, 2}));
    int32_t *padded = ON_DEVICE(((int32_t[]){9, 2, 9, 0, 1, 9}));
    strew_groups *groups = NULL;
    REQUIRE_OK(strew_groups_create(rig.stream, &STREW_TENSOR(full, STREW_I32, 6), 3,
                                   &(strew_index_rules){.padding = strew_int(9)}, &groups));
    const int32_t *order = strew_groups_order(groups)->data;
    expect_order(order, (int32_t[]){0, 4, 3, 1, 2, 5});
    REQUIRE_OK(strew_groups_rebuild(rig.stream, groups, &STREW_TENSOR(full, STREW_I32, 4)));
    expect_order(order, (int32_t[]){0, 3, 1, 2, -1, -1});
    REQUIRE_OK(strew_groups_rebuild(rig.stream, groups, &STREW_TENSOR(padded, STREW_I32, 6)));
    expect_order(order, (int32_t[]){3, 4, 1, -1, -1, -1});
    REQUIRE_OK(strew_groups_rebuild(rig.stream, groups, &STREW_TENSOR(full, STREW_I32, 0)));
    expect_order(order, (int32_t[]){-1, -1, -1, -1, -1, -1});
    strew_groups_destroy(groups);
}

LIMITS_TEST(shorter, a_plan_with_offsets_runs_fewer_bags) {
    strew_tensor out = STREW_TENSOR(NULL, STREW_F32, 4, 2),
                 table = STREW_TENSOR(NULL, STREW_F32, 3, 2);
    strew_tensor offsets = STREW_TENSOR(NULL, STREW_I32, 5),
                 ids = STREW_TENSOR(NULL, STREW_I32, 100);
    strew_tensor count = STREW_TENSOR(NULL, STREW_I64, 4);
    strew_options options = STREW_OPTIONS(.reduce = STREW_SUM, .offsets = &offsets,
                                          .source_index = &ids, .count = &count);
    strew_plan *plan = NULL;
    REQUIRE_OK(strew_plan_create(
        rig.runtime, &(strew_call){STREW_SCATTER, &out, NULL, NULL, &table, &options}, &plan));

    const float right[] = {30 + 10, 3 + 1, 0, 0, 20, 2};
    for (int bags = 0; bags <= 3; bags++) {
        float sums[8] = {7, 7, 7, 7, 7, 7, 7, 7};
        int64_t counts[4] = {7, 7, 7, 7};
        strew_buffers buffers =
            STREW_BUFFERS(.out = ON_DEVICE(sums), .count = ON_DEVICE(counts),
                          .updates = ON_DEVICE(((float[]){10, 1, 20, 2, 30, 3})),
                          .offsets =
                              on_device((int32_t[]){0, 2, 2, 3}, (bags + 1) * sizeof(int32_t)),
                          .source_index = ON_DEVICE(((int32_t[]){2, 0, 1})));
        REQUIRE_OK(strew_plan_run_fewer(plan, rig.stream, &buffers, 3, bags));
        rig_download(&rig, sums, buffers.out, sizeof sums);
        rig_download(&rig, counts, buffers.count, sizeof counts);
        for (int i = 0; i < 8; i++)
            cr_expect_eq(sums[i], i < 2 * bags ? right[i] : 7, "element %d of %d bags", i, bags);
        for (int i = 0; i < 4; i++)
            cr_expect_eq(counts[i], i < bags ? ((int64_t[]){2, 0, 1})[i] : 7);
        cr_expect_eq(strew_plan_run_fewer(plan, rig.stream, &buffers, 3, 5), STREW_ERROR_ARGUMENT);
        fixture_free();
    }
    strew_plan_destroy(plan);
}

static size_t workspace_of(const char *format, int64_t entries, size_t offered) {
    char line[256];
    (void)snprintf(line, sizeof line, format, (long)entries, (long)entries);
    strew_call *call = NULL;
    strew_plan *plan = NULL;
    REQUIRE_OK(strew_call_parse(line, &call, NULL));
    strew_options options = *call->options;
    options.workspace = offered == SIZE_MAX ? NULL : line; /* a plan never looks at it */
    options.workspace_size = offered;
    call->options = &options;
    REQUIRE_OK(strew_plan_create(rig.runtime, call, &plan));
    size_t size = strew_plan_workspace_size(plan);
    strew_plan_destroy(plan);
    free(call);
    return size;
}

LIMITS_TEST(shorter, the_workspace_of_the_largest_shape_serves_all_smaller_ones) {
    static const char *const problems[] = {
        "scatter out=f16[100,64] index=i64[%ld] reduce=sum",
        "scatter out=f32[20000] index=i64[%ld] reduce=mean",
        "scatter out=f32[300,3] index=i64[%ld] reduce=sum",
        "scatter out=f32[50000,8] index=i64[%ld]",
        "softmax updates=f32[%ld,4] index=i64[%ld] destinations=500",
    };
    for (size_t i = 0; i < (rig.kind == RIG_HOST ? 2 : sizeof problems / sizeof *problems); i++) {
        for (int64_t largest = 300; largest < 1000000; largest *= 7) {
            size_t room = workspace_of(problems[i], largest, SIZE_MAX);
            for (int64_t entries = largest; entries > 0; entries = entries * 6 / 7)
                cr_expect_leq(workspace_of(problems[i], entries, room), room, "%s: %ld of %ld",
                              problems[i], (long)entries, (long)largest);
        }
    }
}

LIMITS_TEST(shorter, a_direct_call_makes_do_with_the_workspace_that_it_gets) {
    enum { MOST = 300, WIDTH = 64, HALF_ONE = 0x3c00, HALF_TWO = 0x4000 };
    static uint16_t rows[MOST][WIDTH], sums[100][WIDTH];
    static int64_t ids[MOST];
    for (int i = 0; i < MOST * WIDTH; i++)
        rows[i / WIDTH][i % WIDTH] = HALF_ONE;
    for (int i = 0; i < MOST; i++)
        ids[i] = i < 2 ? 0 : 1 + i % 99;
    void *out = ON_DEVICE(sums), *index = ON_DEVICE(ids), *updates = ON_DEVICE(rows);
    strew_options options = STREW_OPTIONS(.reduce = STREW_SUM);
    options.workspace_size =
        workspace_of("scatter out=f16[100,64] index=i64[%ld] reduce=sum", MOST, SIZE_MAX);
    REQUIRE_OK(strew_alloc(rig.runtime, options.workspace_size + 1, &options.workspace));
    for (int64_t entries = MOST; entries > 1; entries = entries * 3 / 4) {
        REQUIRE_OK(strew_scatter(rig.stream, &STREW_TENSOR(out, STREW_F16, 100, WIDTH), NULL,
                                 &STREW_TENSOR(index, STREW_I64, entries),
                                 &STREW_TENSOR(updates, STREW_F16, entries, WIDTH), &options));
        rig_download(&rig, sums, out, sizeof sums);
        cr_expect_eq(sums[0][WIDTH - 1], HALF_TWO);
    }
    cr_expect_eq(rig_counter(&rig, "scratch_allocations"), 0);
    strew_free(rig.runtime, options.workspace);
}
