/* Softmax and backward calls as plans and in graphs, and what they refuse and report. */
#include <math.h>
#include <string.h>

#include "tests/support/cuda.h"
#include "tests/training/fixture.h"

#define EXPECT_FAILURE(call, part)                                                                 \
    cr_expect((call) != STREW_OK && strstr(strew_last_error(), part), "%s", strew_last_error())

/* With enough entries to be sorted once for all of its stages. */
static struct layer long_softmax(void) {
    enum { ENTRIES = 1500, PLACES = 40 };
    struct layer layer = {
        STREW_SOFTMAX,
        {.destinations = PLACES},
        {array_new(STREW_F64, DIMS(ENTRIES), ROW_MAJOR), [UPDATES] = array_new(
                                                             STREW_F64, DIMS(ENTRIES), ROW_MAJOR)},
        .index = array_new(STREW_I64, DIMS(ENTRIES), ROW_MAJOR)};
    want_gradients(&layer, array_new(STREW_F64, DIMS(ENTRIES), ROW_MAJOR));
    return layer;
}

/* Gives the layer new inputs on the device, and returns a copy with the CPU's results. */
static struct layer next_batch(const struct layer *layer, struct rng *rng) {
    for (int64_t i = 0; i < layer->index->size; i++) {
        layer->index->values[i] = (double)rng_below(rng, layer->options.destinations);
        layer->values[UPDATES]->values[i] = 8 * rng_fraction(rng);
        layer->gradients[OUT]->values[i] = rng_fraction(rng);
    }
    struct layer want = layer_copy(layer, 0);
    want.index = array_copy(layer->index, STREW_I64);
    layer_forward(&want, &cpu);
    layer_backward(&want, &cpu);
    array_send(layer->index, &rig);
    array_send(layer->values[UPDATES], &rig);
    array_send(layer->gradients[OUT], &rig);
    return want;
}

static void expect_results(const struct layer *layer, const struct layer *want) {
    layer_fetch(layer, false);
    layer_fetch(layer, true);
    expect_close(layer->values[OUT], want->values[OUT], 1e-13, "out", 0);
    expect_close(layer->gradients[UPDATES], want->gradients[UPDATES], 1e-13, "grad_updates", 0);
}

TRAINING_TEST(call, plans_run_in_the_callers_workspace) {
    struct layer layer = long_softmax();
    struct rng rng = {1};
    for (int is_backward = 0; is_backward < 2; is_backward++) {
        struct bound_layer bound;
        strew_plan *plan = NULL;
        struct layer want = next_batch(&layer, &rng);
        layer_forward(&layer, &rig);
        array_set(is_backward ? layer.gradients[UPDATES] : layer.values[OUT], NAN);
        layer_bind(&layer, &rig, is_backward, &bound);
        bound.options.gradients = is_backward ? &bound.gradients : NULL;
        REQUIRE_OK(strew_plan_create(rig.runtime, &bound.call, &plan));
        strew_buffers buffers =
            STREW_BUFFERS(.out = bound.call.out->data, .index = bound.call.index->data,
                          .updates = bound.call.updates->data,
                          .grad_out = is_backward ? bound.gradients.out->data : NULL,
                          .grad_updates = is_backward ? bound.gradients.updates->data : NULL,
                          .workspace_size = strew_plan_workspace_size(plan));
        REQUIRE_OK(strew_alloc(rig.runtime, buffers.workspace_size, &buffers.workspace));
        REQUIRE_OK(strew_plan_run(plan, rig.stream, &buffers));
        layer_fetch(&layer, is_backward);
        if (!is_backward)
            layer_backward(&layer, &rig);
        expect_results(&layer, &want);

        EXPECT_FAILURE(strew_plan_run_shorter(plan, rig.stream, &buffers, 10), "shorter");
        buffers.workspace_size /= 2;
        EXPECT_FAILURE(strew_plan_run(plan, rig.stream, &buffers), "workspace");
        strew_free(rig.runtime, buffers.workspace);
        strew_plan_destroy(plan);
    }
}

#ifndef ON_CPU
TRAINING_TEST(call, a_cold_step_is_captured_and_replayed_on_new_batches) {
    struct layer layer = long_softmax();
    struct bound_layer forward, backward;
    CUstream native = strew_stream_native(rig.stream);
    CUcontext context = NULL;
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    layer_bind(&layer, &rig, false, &forward);
    layer_bind(&layer, &rig, true, &backward);
    cuda_open(rig_driver_path(DEVICE));
    REQUIRE_CU(cu.primary_context_retain(&context, 0));
    REQUIRE_CU(cu.context_push(context));
    REQUIRE_CU(cu.stream_begin_capture(native, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE_OK(strew_run(rig.stream, &forward.call));
    REQUIRE_OK(strew_backward(rig.stream, &forward.call, &backward.gradients));
    REQUIRE_CU(cu.stream_end_capture(native, &graph));
    REQUIRE_CU(cu.graph_instantiate(&executable, graph, 0));
    for (uint64_t round = 0; round < 2; round++) {
        struct layer want = next_batch(&layer, &(struct rng){round});
        REQUIRE_CU(cu.graph_launch(executable, native));
        expect_results(&layer, &want);
    }
    REQUIRE_CU(cu.graph_exec_destroy(executable));
    REQUIRE_CU(cu.graph_destroy(graph));
    REQUIRE_CU(cu.context_pop(&context));
    REQUIRE_CU(cu.primary_context_release(0));
}
#endif

TRAINING_TEST(call, a_bad_index_is_named_and_skipped) {
    struct layer layer = {STREW_SOFTMAX,
                          {.destinations = 2},
                          {FLOATS(9, 9, 9), [UPDATES] = FLOATS(1, 2, 1)},
                          .index = INTEGERS(1, 5000, 1)};
    struct bound_layer bound;
    want_gradients(&layer, FLOATS(1, 1, 3));
    layer_bind(&layer, &rig, false, &bound);
    REQUIRE_OK(strew_run(rig.stream, &bound.call));
    EXPECT_FAILURE(strew_stream_sync(rig.stream), "index[1] = 5000");
    layer_fetch(&layer, false);
    EXPECT_VALUES(layer.values[OUT], 0.5, 0, 0.5);

    layer_bind(&layer, &rig, true, &bound);
    REQUIRE_OK(strew_backward(rig.stream, &bound.call, &bound.gradients));
    EXPECT_FAILURE(strew_stream_sync(rig.stream), "index[1] = 5000");
    layer_fetch(&layer, true);
    EXPECT_VALUES(layer.gradients[UPDATES], -0.5, 0, 0.5);
}

static void expect_report(struct layer layer, const char *middle, const char *end) {
    static int calls;
    want_gradients(&layer, array_copy(layer.values[OUT], STREW_F64));
    for (int is_backward = 0; is_backward < 2; is_backward++) {
        struct bound_layer bound;
        char want[256];
        (void)snprintf(want, sizeof want, "%s: %s (call %d on this stream); %s",
                       strew_op_name(layer.op), middle, ++calls, end);
        layer_bind(&layer, &rig, is_backward, &bound);
        REQUIRE_OK(is_backward ? strew_backward(rig.stream, &bound.call, &bound.gradients)
                               : strew_run(rig.stream, &bound.call));
        cr_expect_eq(strew_stream_sync(rig.stream), STREW_ERROR_INDEX, "%s", want);
        cr_expect_str_eq(strew_last_error(), want);
    }
}

TRAINING_TEST(call, a_report_from_softmax_names_the_operation_and_the_axis) {
    strew_op last = DEVICE == RIG_HOST ? STREW_SOFTMAX : STREW_LOGSUMEXP;
    for (strew_op op = STREW_SOFTMAX; op <= last; op++) {
        struct array *out = array_new(STREW_F64, DIMS(4, op == STREW_LOGSUMEXP ? 2 : 3), ROW_MAJOR);
        struct layer layer = {op,
                              {.axis = 1, .destinations = op == STREW_LOGSUMEXP ? 0 : 2},
                              {out, [UPDATES] = array_new(STREW_F64, DIMS(4, 3), ROW_MAJOR)},
                              .index = INTEGERS(1, -7, 2)};
        expect_report(layer, "index[1] = -7 is outside axis 1 of size 2",
                      "correct it, or choose other bounds");
        layer.index = NULL;
        layer.options.destinations = 0;
        layer.offsets = INTEGERS(0, 5, 3);
        expect_report(layer, "offsets[1] = 5 falls, or is outside 0 to 3",
                      "that call's outputs are undefined");
    }
}

#ifdef ON_CPU
static strew_status try(struct layer layer, bool is_backward) {
    struct bound_layer bound;
    layer_bind(&layer, &rig, is_backward, &bound);
    return is_backward ? strew_backward(rig.stream, &bound.call, &bound.gradients)
                       : strew_run(rig.stream, &bound.call);
}

/* Tries a copy of `sound` after a change to it, and expects a message with `part`. */
#define EXPECT_REFUSED(change, is_backward, part)                                                  \
    do {                                                                                           \
        struct layer layer = sound;                                                                \
        (change);                                                                                  \
        EXPECT_FAILURE(try(layer, is_backward), part);                                             \
    } while (0)

TRAINING_TEST(call, backward_says_what_is_wrong) {
    struct layer sound = {STREW_SCATTER,
                          {.reduce = STREW_MAX},
                          {FLOATS(0, 0), FLOATS(1, 2), FLOATS(1, 2, 3)},
                          .index = INTEGERS(0, 1, 1)};
    want_gradients(&sound, FLOATS(1, 1));
    REQUIRE_OK(try(sound, true));
    EXPECT_REFUSED(layer.in_place = true, true, "pass a copy of the old values");
    EXPECT_REFUSED(layer.gradients[OUT] = NULL, true, "grad_out is NULL");
    EXPECT_REFUSED(layer.gradients[DATA] = layer.gradients[UPDATES] = NULL, true, "no gradient");
    EXPECT_REFUSED(layer.gradients[WEIGHTS] = FLOATS(0, 0, 0), true, "has no weights");
    EXPECT_REFUSED(layer.gradients[UPDATES] = FLOATS(0, 0), true, "grad_updates");
    EXPECT_REFUSED(layer.gradients[DATA] = INTEGERS(0, 0), true, "grad_data");
    EXPECT_REFUSED(layer.gradients[DATA] = layer.gradients[OUT], true, "overlap");
    EXPECT_REFUSED(layer = layer_copy(&sound, STREW_I32), true, "only real floats");
}

TRAINING_TEST(call, a_scratch_limit_is_met_or_truly_named) {
    struct layer layer = long_softmax();
    struct layer want = next_batch(&layer, &(struct rng){1});
    int refusals = 0;
    for (int limit = 1000;; limit += 1000, refusals++) {
        char text[32];
        (void)snprintf(text, sizeof text, "%d", limit);
        REQUIRE_OK(strew_runtime_set(rig.runtime, "scratch_limit", text));
        strew_status status = try(layer, false);
        if (status == STREW_OK)
            break;
        cr_assert_eq(status, STREW_ERROR_MEMORY, "%s", strew_last_error());
        const char *claim = strstr(strew_last_error(), "scratch_limit is ");
        cr_assert(!claim || strstr(claim, text), "%s", strew_last_error());
    }
    cr_expect_gt(refusals, 0);
    array_fetch(layer.values[OUT]);
    expect_close(layer.values[OUT], want.values[OUT], 0, "out", 0);
}

TRAINING_TEST(call, softmax_says_what_is_wrong) {
    struct layer sound = {STREW_SOFTMAX,
                          {.destinations = 2},
                          {FLOATS(0, 0, 0), [UPDATES] = FLOATS(1, 2, 3)},
                          .index = INTEGERS(0, 1, 1)};
    REQUIRE_OK(try(sound, false));
    EXPECT_REFUSED(layer.options.destinations = 0, false, "destinations is not set");
    EXPECT_REFUSED(layer.options.destinations = -1, false, "must be 0 to 2^56");
    EXPECT_REFUSED(layer.options.destinations = INT64_MAX, false, "must be 0 to 2^56");
    EXPECT_REFUSED(layer.options.reduce = STREW_SUM, false, "takes no data, reduce");
    EXPECT_REFUSED(layer.options.fill = strew_int(1), false, "takes no fill");
    EXPECT_REFUSED(layer.options.axis = 1, false, "axis 1");
    EXPECT_REFUSED(layer.op = STREW_LOGSUMEXP, false, "destinations is 2");
    EXPECT_REFUSED(layer.values[OUT] = FLOATS(0, 0), false, "out");
    EXPECT_REFUSED(layer.values[UPDATES] = INTEGERS(1, 2, 3), false, "updates");
}
#endif
