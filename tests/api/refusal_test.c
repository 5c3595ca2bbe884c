/* Each refusal names its operand or option, and writes nothing. */
#include <stdio.h>

#include "tests/api/fixture.h"

API_SUITE(refusal);

static _Alignas(16) float out_values[12], data_values[12], update_values[6] = {1, 2, 3, 4, 5, 6};
static _Alignas(16) int64_t index_values[2] = {3, 1};
static const int64_t table_shape[] = {4, 3}, gathered_shape[] = {2, 3};

enum { OUT, DATA, INDEX, UPDATES, OPERANDS };
static const char *const names[] = {"out", "data", "index", "updates"};
static strew_tensor tensors[OPERANDS];
static strew_options options;
static const strew_call scatter = {STREW_SCATTER,   &tensors[OUT],     &tensors[DATA],
                                   &tensors[INDEX], &tensors[UPDATES], &options};

/* Runs the sound call first, so that a spoiled one might slip through on its remembered plan. */
static void reset(void) {
    tensors[OUT] = (strew_tensor){out_values, STREW_F32, .rank = 2, .shape = table_shape};
    tensors[DATA] = (strew_tensor){data_values, STREW_F32, .rank = 2, .shape = table_shape};
    tensors[INDEX] = (strew_tensor){index_values, STREW_I64, .rank = 1, .shape = gathered_shape};
    tensors[UPDATES] = (strew_tensor){update_values, STREW_F32, .rank = 2, .shape = gathered_shape};
    options = STREW_OPTIONS();
    ASSERT_OK(strew_run(stream, &scatter));
    cr_assert_eq(out_values[9], 1);
    memset(out_values, 0, sizeof out_values);
}

static void expect_refused(const char *name, const char *rest) {
    char words[128];
    (void)snprintf(words, sizeof words, "scatter: %s %s", name, rest);
    EXPECT_REFUSAL(strew_run(stream, &scatter), words);
    for (int i = 0; i < 12; i++)
        cr_expect_eq(out_values[i], 0, "%s", words);
}

#define EXPECT_OF(spoil, name, rest) (reset(), (spoil), expect_refused(name, rest))

Test(refusal, a_bad_descriptor_is_named) {
    for (int i = 0; i < OPERANDS; i++) {
        strew_tensor *tensor = &tensors[i];
        EXPECT_OF(tensor->dtype = (strew_dtype)99, names[i], "has dtype 99");
        EXPECT_OF(tensor->rank = 33, names[i], "has rank 33");
        EXPECT_OF(tensor->rank = -1, names[i], "has rank -1");
        EXPECT_OF(tensor->shape = NULL, names[i], "has rank");
        EXPECT_OF(tensor->reserved[2] = 1, names[i], "has reserved words set");
        EXPECT_OF(tensor->alignment = 12, names[i], "has alignment 12");
        EXPECT_OF(tensor->shape = LIST(-4, 3), names[i], "has the negative size -4 on axis 0");
        EXPECT_OF(tensor->shape = LIST(INT64_MAX, 3), names[i], "is too large");
        EXPECT_OF(tensor->strides = LIST(INT64_MIN, 1), names[i], "is too large");
        EXPECT_OF(tensor->data = (char *)tensor->data + 2, names[i], "is aligned to 2 bytes");
        EXPECT_OF(tensor->data = NULL, names[i], "has elements and its address is NULL");
    }
}

Test(refusal, operands_that_do_not_fit_together_are_named) {
    EXPECT_OF(tensors[DATA].dtype = STREW_I32, "data", "has type i32 and out has type f32");
    EXPECT_OF(tensors[UPDATES].dtype = STREW_I32, "updates", "has type i32 and out has type f32");
    EXPECT_OF(tensors[INDEX].dtype = STREW_F64, "index", "has type f64");
    EXPECT_OF(tensors[DATA].shape = LIST(3, 4), "data", "has shape [3, 4]; it must be [4, 3]");
    EXPECT_OF(tensors[UPDATES].rank = 1, "updates", "has shape [2]; it must be [2, 3]");
}

Test(refusal, entries_times_slices_that_overflow_are_refused_where_no_tensor_has_them) {
    strew_tensor table = TENSOR(NULL, F32, 2, INT64_C(1) << 40);
    strew_tensor index = TENSOR(NULL, I64, INT64_C(1) << 34);
    strew_call call = {STREW_SCATTER, &table, NULL,
                       &index,        &table, &STREW_OPTIONS(.source_index = &index)};
    strew_plan *plan = NULL;
    EXPECT_REFUSAL(strew_plan_create(runtime, &call, &plan),
                   "what source_index picks is too large");
}

Test(refusal, a_bad_option_is_named) {
    EXPECT_OF(options.axis = 2, "axis", "2 is outside out, which has rank 2");
    EXPECT_OF(options.axis = -3, "axis", "-3 is outside out");
    EXPECT_OF(options.axis_count = 2, "axis_count", "is 2");
    EXPECT_OF(options.batch_dims = 1, "batch_dims", "is for the N-d forms");
    EXPECT_OF(options.reduce = (strew_reduce)77, "reduce", "is 77");
    EXPECT_OF(options.index.bounds = (strew_bounds)9, "bounds", "is 9");
    EXPECT_OF(options.index.padding = strew_float(1), "padding", "must be an integer");
    EXPECT_OF(options.fill = strew_complex(0, 2), "fill:", "f32 cannot hold the imaginary part 2");
}

Test(refusal, a_missing_operand_is_named) {
    const strew_tensor *out = &tensors[OUT], *index = &tensors[INDEX], *updates = &tensors[UPDATES];
    reset();
    EXPECT_REFUSAL(strew_scatter(stream, NULL, NULL, index, updates, NULL), "out is NULL");
    EXPECT_REFUSAL(strew_scatter(stream, out, NULL, NULL, updates, NULL), "index is NULL");
    EXPECT_REFUSAL(strew_scatter(stream, out, NULL, index, NULL, NULL), "updates is NULL");
    EXPECT_REFUSAL(strew_gather(stream, updates, NULL, index, NULL), "gather: data is NULL");
    EXPECT_REFUSAL(strew_scatter(NULL, out, NULL, index, updates, NULL), "stream is NULL");
}

Test(refusal, what_a_form_forbids_is_named) {
    static const char *const cases[][2] = {
        {"gather data=f32[4] index=i32[2] reduce=sum", "reduce and exclude_self are for scatters"},
        {"gather data=f32[4] index=i32[2] updates=f32[2]", "a gather takes no updates"},
        {"gather data=f32[4] index=i32[2] out=f32[3]", "out has shape [3]; it must be [2]"},
        {"gather-elements data=f32[4,3] index=i32[2]", "index has rank 1; for data [4, 3]"},
        {"gather-elements data=f32[4,3] index=i32[2,5]", "index [2, 5] is larger than data [4, 3]"},
        {"gather-elements data=f32[4,3] index=i32[2] axis=1 axis-count=2", "runs past data"},
        {"gather-nd data=f32[4,3] index=i32[]", "index has rank 0"},
        {"gather-nd data=f32[4,3] index=i32[2,3]", "index holds 3 coordinates"},
        {"gather-nd data=f32[4,3] index=i32[2,1] axis=1", "take no axis"},
        {"gather-nd data=f32[4,3] index=i32[2,1] batch-dims=2", "batch_dims is 2"},
        {"gather-nd data=f32[4,3] index=i32[2,1] batch-dims=1", "index [2, 1] and data [4, 3]"},
        {"scatter out=c64[4] index=i32[2] reduce=max", "max is not defined for c64"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        strew_call *call = NULL;
        EXPECT_REFUSAL(strew_call_parse(cases[i][0], &call, NULL), cases[i][1]);
    }
}

Test(refusal, a_run_that_differs_from_its_plan_is_named) {
    strew_plan *plan = NULL;
    reset();
    ASSERT_OK(strew_plan_create(runtime, &scatter, &plan));
    strew_buffers buffers = STREW_BUFFERS(.out = out_values, .data = data_values,
                                          .index = index_values, .updates = update_values);
    EXPECT_REFUSAL(strew_plan_run_shorter(plan, stream, &buffers, 3),
                   "length 3 is more than the 2");
    EXPECT_REFUSAL(strew_plan_run_shorter(plan, stream, &buffers, -1), "length -1 is negative");
    buffers.updates = (char *)update_values + 1;
    EXPECT_REFUSAL(strew_plan_run(plan, stream, &buffers), "updates at 0x");

    fixture_close(); /* the plan keeps its runtime alive */
    fixture_open();
    EXPECT_REFUSAL(strew_plan_run(plan, stream, &buffers), "the stream belongs to another runtime");
    strew_plan_destroy(plan);
}

Test(refusal, groups_that_do_not_fit_are_named) {
    strew_groups *groups = NULL;
    reset();
    EXPECT_REFUSAL(strew_groups_create(stream, &tensors[INDEX], -1, NULL, &groups),
                   "groups: destinations is -1");
    ASSERT_OK(strew_groups_create(stream, &tensors[INDEX], 5, NULL, &groups));
    EXPECT_OF(options.groups = groups, "groups", "stand in for the index");
    EXPECT_REFUSAL(strew_scatter(stream, &tensors[OUT], NULL, NULL, &tensors[UPDATES], &options),
                   "the groups have 5 destinations, and out has 4");
    EXPECT_REFUSAL(strew_groups_rebuild(stream, groups, &TENSOR(index_values, I32, 2)),
                   "index i32[2] must have the type");
    strew_groups_destroy(groups);
}
