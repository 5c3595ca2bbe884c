/* What is particular to custom reductions. The conformance suite has their forms and operands.
 * BUILD sets DEVICE, so that the same tests run on the CPU, the host driver and a real GPU. */
#include <criterion/criterion.h>
#include <stdatomic.h>
#include <string.h>

#include "tests/support/cuda.h"
#include "tests/support/errand.h"
#include "tests/support/rig.h"

#define EXPECT_ERROR_HAS(part) cr_expect(strstr(strew_last_error(), part), "%s", strew_last_error())
#define SUM_SOURCE "__device__ T combine(T a, T b) { return a + b; }"
#define MAX_SOURCE "__device__ T combine(T a, T b) { return a > b ? a : b; }"

static struct rig rig;
static atomic_long calls;

static void add(void *user, void *totals, const void *values, size_t count) {
    ++*(atomic_long *)user;
    for (size_t i = 0; i < count; i++)
        ((float *)totals)[i] += ((const float *)values)[i];
}

static strew_reducer sum_from(const char *source) {
    return STREW_REDUCER(.source = source, .identity = strew_float(-0.0), .combine = add,
                         .user = &calls);
}

#define REDUCER_TEST(name)                                                                         \
    static void name(void);                                                                        \
    Test(reducer, name, .timeout = DEVICE == RIG_GPU ? 60 : 300) {                                 \
        if (!rig_open(&rig, DEVICE))                                                               \
            cr_skip_test("no GPU");                                                                \
        name();                                                                                    \
        rig_close(&rig);                                                                           \
    }                                                                                              \
    static void name(void)

/* Reduces three values into one f32 cell, after which `*result` holds it. */
static strew_status reduce_three(const strew_reducer *reducer, strew_dtype dtype,
                                 const void *values, float *result) {
    int64_t one = 1, three = 3;
    strew_tensor out = {rig_upload(&rig, result, sizeof *result), STREW_F32, .rank = 1,
                        .shape = &one};
    strew_tensor index = {rig_upload(&rig, (int32_t[3]){0}, sizeof(int32_t[3])), STREW_I32,
                          .rank = 1, .shape = &three};
    strew_tensor updates = {rig_upload(&rig, values, 3 * strew_dtype_size(dtype)), dtype, .rank = 1,
                            .shape = &three};
    strew_status status = strew_scatter(rig.stream, &out, NULL, &index, &updates,
                                        &STREW_OPTIONS(.reduce = STREW_CUSTOM, .reducer = reducer));
    if (status == STREW_OK)
        rig_download(&rig, result, out.data, sizeof *result);
    strew_free(rig.runtime, updates.data);
    strew_free(rig.runtime, index.data);
    strew_free(rig.runtime, out.data);
    return status;
}

static strew_status try_reducer(strew_reducer reducer) {
    return reduce_three(&reducer, STREW_F32, (float[]){1, 4, 2}, &(float){0});
}

static float result_of(strew_reducer reducer) {
    float result = 0;
    REQUIRE_OK(reduce_three(&reducer, STREW_F32, (float[]){1, 4, 2}, &result));
    return result;
}

static void errand_use(struct errand *errand, int64_t entries, const strew_reducer *reducer) {
    errand_create(errand, entries, entries / 4);
    errand->options.reduce = STREW_CUSTOM;
    errand->options.reducer = reducer;
    REQUIRE_OK(errand_load(errand, rig.runtime, rig.stream));
}

REDUCER_TEST(a_device_asks_for_its_own_part_alone) {
    strew_reducer for_cpu = sum_from(NULL), for_gpu = sum_from(SUM_SOURCE);
    for_gpu.combine = NULL;
    cr_expect_eq(result_of(DEVICE == RIG_CPU ? for_cpu : for_gpu), 7);
    cr_expect_eq(try_reducer(DEVICE == RIG_CPU ? for_gpu : for_cpu), STREW_ERROR_UNSUPPORTED);
    EXPECT_ERROR_HAS(DEVICE == RIG_CPU ? "has no combine function" : "has no source");
}

REDUCER_TEST(wider_updates_are_combined_in_the_type_of_out) {
    strew_reducer sum = sum_from(SUM_SOURCE);
    float result = 0;
    REQUIRE_OK(reduce_three(&sum, STREW_F64, (double[]){1 << 24, 1, 1}, &result));
    cr_expect_eq(result, 1 << 24);
    REQUIRE_OK(reduce_three(&sum, STREW_F64, (double[]){0.5, 1, -8}, &result));
    cr_expect_eq(result, -6.5);
}

REDUCER_TEST(a_strategy_that_cannot_serve_says_so) {
    REQUIRE_OK(strew_runtime_set(rig.runtime, "strategy", "atomic"));
    REQUIRE_OK(strew_runtime_set(rig.runtime, "cpu_strategy", "direct"));
    cr_expect_eq(try_reducer(sum_from(SUM_SOURCE)), STREW_ERROR_UNSUPPORTED);
    EXPECT_ERROR_HAS("custom reduction");
}

REDUCER_TEST(a_plan_outlives_the_reducer) {
    char *source = strdup(SUM_SOURCE);
    strew_reducer sum = sum_from(source);
    struct errand errand;
    strew_plan *plan = NULL;
    char *text = NULL;
    errand_use(&errand, 400, &sum);
    REQUIRE_OK(strew_plan_create(rig.runtime, &errand.call, &plan));
    free(memset(source, '?', strlen(source)));
    sum = (strew_reducer){0};

    strew_buffers buffers = errand_buffers(&errand);
    REQUIRE_OK(strew_plan_run(plan, rig.stream, &buffers));
    REQUIRE_OK(errand_verify(&errand, rig.stream));
    REQUIRE_OK(strew_plan_explain(plan, STREW_EXPLAIN_SOURCE, &text));
    cr_expect(strstr(text, DEVICE == RIG_CPU ? "custom reduction" : SUM_SOURCE));
    free(text);
    strew_plan_destroy(plan);
    errand_destroy(&errand, rig.runtime);
}

#ifdef ON_CPU

REDUCER_TEST(the_function_gets_many_narrow_rows_at_a_time) {
    enum { ENTRIES = 40000 };
    strew_reducer sum = sum_from(NULL);
    struct errand errand;
    errand_use(&errand, ENTRIES, &sum);
    errand_require(&errand, rig.runtime, rig.stream);
    cr_expect_lt(calls, ENTRIES / 10, "%ld calls", (long)calls);
    errand_destroy(&errand, rig.runtime);
}

#else

REDUCER_TEST(another_source_at_the_same_address_is_another_kernel) {
    char source[128] = SUM_SOURCE;
    cr_expect_eq(result_of(sum_from(source)), 7);
    memcpy(source, MAX_SOURCE, sizeof MAX_SOURCE);
    cr_expect_eq(result_of(sum_from(source)), 4);
    uint64_t loaded = rig_counter(&rig, "kernels_loaded");
    cr_expect_eq(result_of(sum_from(SUM_SOURCE)), 7);
    cr_expect_eq(rig_counter(&rig, "kernels_loaded"), loaded);
}

REDUCER_TEST(the_source_may_use_the_names_and_macros_of_the_templates) {
    static const char source[] = "#define lesser(a, b) ((a) * (b))\n"
                                 "  # define RUN 1\n"
                                 "enum { LANES = 1, ELEMENT = 1, KERNEL = 0 };\n"
                                 "struct Total { T u32; };\n"
                                 "__device__ T identity(Total total) { return total.u32; }\n"
                                 "__device__ T combine(T a, T b) {\n"
                                 "    return lesser(identity({a}), LANES * RUN) + b;\n"
                                 "} // and no end to this line";
    cr_expect_eq(result_of(sum_from(source)), 7);
}

REDUCER_TEST(a_slip_is_reported_with_its_line_and_spoils_nothing) {
    cr_expect_eq(try_reducer(sum_from("\n__device__ T combine(T a, T b) {\n    return a + c;\n}")),
                 STREW_ERROR_COMPILER);
    EXPECT_ERROR_HAS(DEVICE == RIG_GPU ? "combine.cu(3)" : "combine.cu:3:");
    cr_expect_eq(result_of(sum_from(SUM_SOURCE)), 7);
}

REDUCER_TEST(a_cold_call_is_captured_and_replayed) {
    strew_reducer sum = sum_from(SUM_SOURCE);
    struct errand errand;
    CUstream native = strew_stream_native(rig.stream);
    CUcontext context = NULL;
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    errand_use(&errand, 2000, &sum);
    cuda_open(rig_driver_path(DEVICE));
    REQUIRE_CU(cu.primary_context_retain(&context, 0));
    REQUIRE_CU(cu.context_push(context));
    REQUIRE_CU(cu.stream_begin_capture(native, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE_OK(strew_run(rig.stream, &errand.call));
    REQUIRE_CU(cu.stream_end_capture(native, &graph));
    REQUIRE_CU(cu.graph_instantiate(&executable, graph, 0));
    for (int round = 0; round < 2; round++) {
        REQUIRE_OK(errand_load(&errand, rig.runtime, rig.stream));
        REQUIRE_CU(cu.graph_launch(executable, native));
        REQUIRE_OK(errand_verify(&errand, rig.stream));
    }
    REQUIRE_CU(cu.graph_exec_destroy(executable));
    REQUIRE_CU(cu.graph_destroy(graph));
    REQUIRE_CU(cu.context_pop(&context));
    REQUIRE_CU(cu.primary_context_release(0));
    errand_destroy(&errand, rig.runtime);
}

#endif
