/* Every operation and every struct that describes one, as 0.1.0 declares them. */
#include <math.h>
#include <strew.h>

#include "tests/released/check.h"

#define FLOATS(...) ((float[]){__VA_ARGS__})
#define INTEGERS(...) ((int64_t[]){__VA_ARGS__})
#define OPTIONS(...) FENCED(STREW_OPTIONS(__VA_ARGS__))

static strew_runtime *runtime;
static strew_stream *stream;

static _Alignas(16) float out[4], values[] = {1, 2, 4, 8};
static _Alignas(16) int64_t ids[] = {2, 0, 2, 1};

/* Packed. It is a vector if `columns` is 0. */
static strew_tensor *tensor(void *data, strew_dtype dtype, int64_t rows, int64_t columns) {
    int64_t shape[] = {rows, columns};
    return FENCED((strew_tensor){.data = data,
                                 .dtype = dtype,
                                 .rank = columns ? 2 : 1,
                                 .shape = fenced_copy(shape, sizeof shape)});
}

static strew_tensor *floats(float *data, int64_t length) {
    return tensor(data, STREW_F32, length, 0);
}

static strew_tensor *integers(int64_t *data, int64_t length) {
    return tensor(data, STREW_I64, length, 0);
}

static void gathers(void) {
    REQUIRE_OK(strew_gather(
        stream, floats(out, 4), floats(values, 4), integers(INTEGERS(11, 7, 9, 99), 4),
        OPTIONS(.fill = strew_float(-1), .index = {strew_int(7), 10, true, STREW_BOUNDS_CLAMP})));
    CHECK_VALUES(out, float, 2, -1, 1, 8);

    strew_tensor *transposed = tensor(values, STREW_F32, 2, 2);
    transposed->strides = INTEGERS(1, 2);
    REQUIRE_OK(strew_gather_elements(stream, floats(out, 4), transposed, integers(ids, 4),
                                     OPTIONS(.axis = -2, .axis_count = 2)));
    CHECK_VALUES(out, float, 2, 1, 2, 4);
    REQUIRE_OK(strew_gather_nd(stream, floats(out, 2), transposed,
                               tensor(INTEGERS(1, 0), STREW_I64, 2, 1), OPTIONS(.batch_dims = 1)));
    CHECK_VALUES(out, float, 4, 2);
}

static void scatters(void) {
    REQUIRE_OK(
        strew_scatter(stream, floats(out, 3), NULL, integers(ids, 4), floats(values, 4), NULL));
    CHECK_VALUES(out, float, 2, 8, 4);
    REQUIRE_OK(strew_scatter_elements(
        stream, floats(out, 4), floats(values, 4), integers(ids, 3), floats(values, 3),
        OPTIONS(.reduce = STREW_MEAN, .exclude_self = true, .deterministic = true)));
    CHECK_VALUES(out, float, 2, 2, 2.5F, 8);
    REQUIRE_OK(strew_scatter_nd(stream, floats(out, 4), floats(out, 4),
                                tensor(INTEGERS(1, 3), STREW_I64, 2, 1), floats(values + 2, 2),
                                OPTIONS(.reduce = STREW_PROD, .unique = true, .sorted = true)));
    CHECK_VALUES(out, float, 2, 8, 2.5F, 64);
}

static void bad_index(void) {
    REQUIRE_OK(strew_gather(stream, floats(out, 4), floats(values, 2), integers(ids, 4), NULL));
    CHECK(strew_stream_sync(stream) == STREW_ERROR_INDEX && *strew_last_error());
    REQUIRE_OK(strew_stream_poll(stream));
    CHECK(strew_gather(stream, floats(out, 3), floats(values, 4), integers(ids, 4), NULL) ==
          STREW_ERROR_ARGUMENT);
}

/* Bags {-, 8 * 1} and {2 * 5, 4 * 2}, called directly and then through a plan. */
static void fused_operands(void) {
    _Alignas(16) int64_t offsets[] = {0, 2, 4}, source[] = {0, 4, 2, 3}, arg[2], count[2];
    _Alignas(16) float weights[] = {99, 1, 5, 2};
    strew_call *call = FENCED((strew_call){
        STREW_SCATTER, floats(out, 2), NULL, NULL, floats(values, 4),
        OPTIONS(.reduce = STREW_MAX, .offsets = integers(offsets, 3),
                .source_index = integers(source, 4), .source = {.padding = strew_int(0), .base = 1},
                .weights = floats(weights, 4), .arg = integers(arg, 2),
                .count = integers(count, 2))});
    REQUIRE_OK(strew_run(stream, call));
    CHECK_VALUES(out, float, 8, 10);
    CHECK_VALUES(arg, int64_t, 1, 2);
    CHECK_VALUES(count, int64_t, 1, 2);

    strew_plan *plan;
    offsets[1] = 3;
    REQUIRE_OK(strew_plan_create(runtime, call, &plan));
    REQUIRE_OK(
        strew_plan_run(plan, stream,
                       FENCED(STREW_BUFFERS(.out = out, .updates = values, .offsets = offsets,
                                            .source_index = source, .weights = weights, .arg = arg,
                                            .count = count))));
    CHECK_VALUES(out, float, 10, 8);
    CHECK_VALUES(arg, int64_t, 2, 3);
    CHECK_VALUES(count, int64_t, 2, 1);
    strew_plan_destroy(plan);
}

static void plans(void) {
    strew_options *options = OPTIONS(.reduce = STREW_SUM, .deterministic = true);
    strew_call *call = FENCED((strew_call){STREW_SCATTER, floats(out, 3), floats(values, 3),
                                           integers(ids, 4), floats(values, 4), options});
    strew_plan *plan;
    char *text;
    REQUIRE_OK(strew_plan_create(runtime, call, &plan));
    REQUIRE_OK(strew_plan_explain(plan, STREW_EXPLAIN_SOURCE, &text));
    CHECK(strstr(text, strew_plan_strategy(plan)) && strew_plan_alignment(plan) <= 16);
    free(text);

    options->workspace_size = strew_plan_workspace_size(plan);
    REQUIRE_OK(strew_alloc(runtime, options->workspace_size, &options->workspace));
    REQUIRE_OK(strew_run(stream, call));
    CHECK_VALUES(out, float, 3, 10, 9);
    REQUIRE_OK(strew_plan_run_shorter(
        plan, stream,
        FENCED(STREW_BUFFERS(.out = out, .data = values, .index = ids, .updates = values,
                             .workspace = options->workspace,
                             .workspace_size = options->workspace_size)),
        2));
    CHECK_VALUES(out, float, 3, 2, 5);
    strew_free(runtime, options->workspace);
    strew_plan_destroy(plan);
}

static void groups(void) {
    strew_groups *sorted;
    REQUIRE_OK(strew_groups_create(stream, integers(ids, 4), 2,
                                   FENCED((strew_index_rules){.bounds = STREW_BOUNDS_WRAP}),
                                   &sorted));
    CHECK_VALUES(strew_groups_offsets(sorted)->data, int32_t, 0, 3, 4);
    CHECK_VALUES(strew_groups_order(sorted)->data, int32_t, 0, 1, 2, 3);
    strew_call *call =
        FENCED((strew_call){STREW_SCATTER, floats(out, 2), NULL, NULL, floats(values, 4),
                            OPTIONS(.reduce = STREW_SUM, .groups = sorted)});
    REQUIRE_OK(strew_run(stream, call));
    CHECK_VALUES(out, float, 7, 8);

    strew_plan *plan;
    _Alignas(16) int64_t later[] = {1, 0, 3, 0};
    REQUIRE_OK(strew_plan_create(runtime, call, &plan));
    REQUIRE_OK(strew_groups_rebuild(stream, sorted, integers(later, 4)));
    REQUIRE_OK(strew_plan_run(
        plan, stream, FENCED(STREW_BUFFERS(.out = out, .updates = values, .groups = sorted))));
    CHECK_VALUES(out, float, 10, 5);
    strew_plan_destroy(plan);
    strew_groups_destroy(sorted);
}

/* Of out = data + the sums of weights * updates, where all three are `values`. */
static void gradients(void) {
    _Alignas(16) float seed[] = {1, 10, 100}, of_data[3], of_updates[4], of_weights[4];
    strew_options *options = OPTIONS(.reduce = STREW_SUM, .weights = floats(values, 4));
    strew_call *call = FENCED((strew_call){STREW_SCATTER, floats(out, 3), floats(values, 3),
                                           integers(ids, 4), floats(values, 4), options});
    strew_gradients *wanted =
        FENCED(STREW_GRADIENTS(.out = floats(seed, 3), .data = floats(of_data, 3),
                               .updates = floats(of_updates, 4), .weights = floats(of_weights, 4)));
    REQUIRE_OK(strew_backward(stream, call, wanted));
    CHECK_VALUES(of_updates, float, 100, 2, 400, 80);

    strew_plan *plan;
    wanted->accumulate = true;
    options->gradients = wanted;
    REQUIRE_OK(strew_plan_create(runtime, call, &plan));
    REQUIRE_OK(strew_plan_run(
        plan, stream,
        FENCED(STREW_BUFFERS(.out = out, .data = values, .index = ids, .updates = values,
                             .weights = values, .grad_out = seed, .grad_data = of_data,
                             .grad_updates = of_updates, .grad_weights = of_weights))));
    CHECK_VALUES(of_data, float, 2, 20, 200);
    CHECK_VALUES(of_updates, float, 200, 4, 800, 160);
    CHECK_VALUES(of_weights, float, 200, 4, 800, 160);
    strew_plan_destroy(plan);
}

static void softmaxes(void) {
    strew_tensor *index = integers(ids, 4), *scores = floats(FLOATS(3, 5, 3, 7), 4);
    REQUIRE_OK(strew_softmax(stream, floats(out, 4), index, scores, OPTIONS(.destinations = 3)));
    CHECK_VALUES(out, float, 0.5F, 1, 0.5F, 1);
    REQUIRE_OK(
        strew_log_softmax(stream, floats(out, 4), index, scores, OPTIONS(.destinations = 3)));
    CHECK(fabsf(out[0] + logf(2)) < 1e-6F && out[1] == 0);
    REQUIRE_OK(strew_logsumexp(stream, floats(out, 3), index, scores, NULL));
    CHECK(out[0] == 5 && out[1] == 7 && fabsf(out[2] - 3 - logf(2)) < 1e-6F);
}

static void add_and_offset(void *offset, void *totals, const void *terms, size_t count) {
    for (size_t i = 0; i < count; i++)
        ((float *)totals)[i] += ((const float *)terms)[i] + *(float *)offset;
}

static void reducer(void) {
    strew_reducer *custom = FENCED(STREW_REDUCER(.identity = strew_float(-100),
                                                 .combine = add_and_offset, .user = FLOATS(100)));
    REQUIRE_OK(strew_scatter(stream, floats(out, 3), NULL, integers(ids, 4), floats(values, 4),
                             OPTIONS(.reduce = STREW_CUSTOM, .reducer = custom)));
    CHECK_VALUES(out, float, 2, 8, 105);
}

/* The library fills these structs, and the program reads and copies them at their released size. */
static void call_text(void) {
    strew_call *parsed;
    unsigned flags;
    REQUIRE_OK(strew_call_parse("scatter out=f32[3,2]:[1,3]@4 index=i64[4] reduce=sum groups",
                                &parsed, &flags));
    CHECK(flags == STREW_CALL_GROUPS && parsed->op == STREW_SCATTER);
    CHECK(parsed->out->strides[1] == 3 && parsed->out->alignment == 4);
    CHECK(parsed->options->reduce == STREW_SUM);

    strew_call *call = FENCED(*parsed);
    strew_options *options = OPTIONS(.reduce = STREW_MIN);
    char *text;
    call->options = options;
    REQUIRE_OK(strew_options_set(options, "fill", "2.5"));
    REQUIRE_OK(strew_call_format(call, 0, &text));
    CHECK(strcmp(text, "scatter out=f32[3,2]:[1,3]@4 index=i64[4] reduce=min fill=2.5") == 0);

    int32_t rank;
    int64_t shape[STREW_MAX_RANK];
    REQUIRE_OK(strew_gathered_shape(call, &rank, shape));
    CHECK(rank == 2 && shape[0] == 4 && shape[1] == 2);
    free(text);
    free(parsed);
}

static void tuning(void) {
    char *report;
    strew_call *call = FENCED((strew_call){STREW_GATHER, floats(out, 4), floats(values, 4),
                                           integers(ids, 4), NULL, OPTIONS(.axis = 0)});
    REQUIRE_OK(strew_tune(stream, call, STREW_TUNE_AGAIN, &report));
    CHECK(*report);
    free(report);
}

int main(void) {
    REQUIRE_OK(strew_runtime_create("cpu", NULL, &runtime));
    REQUIRE_OK(strew_stream_create(runtime, &stream));
    gathers();
    scatters();
    bad_index();
    fused_operands();
    plans();
    groups();
    gradients();
    softmaxes();
    reducer();
    call_text();
    tuning();
    REQUIRE_OK(strew_stream_sync(stream));
    strew_stream_destroy(stream);
    strew_runtime_destroy(runtime);
    return 0;
}
