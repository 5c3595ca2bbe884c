/* Streams and contexts that strew shares with the host program. */
#include <unistd.h>

#include "tests/gpu/fixture.h"

CUDA_TEST(stream, a_poll_does_not_wait_and_reports_once) {
    struct errand errand;
    errand_create(&errand, ENTRIES, PLACES);
    errand_require(&errand, rig.runtime, rig.stream);
    REQUIRE_OK(errand_spoil(&errand, rig.stream, 17));
    gate_hold(native);
    REQUIRE_OK(strew_run(rig.stream, &errand.call));
    cr_expect_eq(strew_stream_poll(rig.stream), STREW_OK);
    gate_open();
    cr_expect_eq(poll_until_idle(rig.stream), STREW_ERROR_INDEX);
    cr_expect(errand_is_reported(&errand, 17), "%s", strew_last_error());
    cr_expect_eq(strew_stream_poll(rig.stream), STREW_OK);
    REQUIRE_OK(errand_verify(&errand, rig.stream));
    errand_destroy(&errand, rig.runtime);
}

CUDA_TEST(stream, a_poll_reports_even_if_the_stream_is_never_idle) {
    struct errand errand;
    fixture_load(&errand, ENTRIES, PLACES);
    REQUIRE_OK(errand_spoil(&errand, rig.stream, 4));
    REQUIRE_OK(strew_run(rig.stream, &errand.call));
    REQUIRE_CU(cu.stream_sync(native));
    gate_hold(native);
    strew_status status = strew_stream_poll(rig.stream);
    gate_open();
    gate_hold(native);
    for (int tries = 0; tries < 10000 && status == STREW_OK; tries++) {
        usleep(1000);
        status = strew_stream_poll(rig.stream);
    }
    gate_open();
    cr_expect_eq(status, STREW_ERROR_INDEX);
    cr_expect(errand_is_reported(&errand, 4), "%s", strew_last_error());
    REQUIRE_OK(errand_verify(&errand, rig.stream));
    errand_destroy(&errand, rig.runtime);
}

CUDA_TEST(stream, the_report_names_the_earliest_bad_call) {
    struct errand errands[2];
    for (int i = 0; i < 2; i++) {
        fixture_load(&errands[i], ENTRIES + i, PLACES);
        REQUIRE_OK(errand_spoil(&errands[i], rig.stream, 90 - i));
        REQUIRE_OK(errand_spoil(&errands[i], rig.stream, ENTRIES - 1));
    }
    for (int i = 0; i < 2; i++)
        REQUIRE_OK(strew_run(rig.stream, &errands[i].call));
    cr_expect_eq(strew_stream_sync(rig.stream), STREW_ERROR_INDEX);
    cr_expect(errand_is_reported(&errands[0], 90), "%s", strew_last_error());
    for (int i = 0; i < 2; i++) {
        REQUIRE_OK(errand_verify(&errands[i], rig.stream));
        errand_destroy(&errands[i], rig.runtime);
    }
}

static void run_two_at_once(void) {
    strew_stream *streams[2] = {rig.stream, NULL};
    REQUIRE_OK(strew_stream_create(rig.runtime, &streams[1]));
    struct errand errands[2];
    for (int i = 0; i < 2; i++) {
        errand_create(&errands[i], ENTRIES + i, PLACES);
        errand_require(&errands[i], rig.runtime, streams[i]);
        REQUIRE_OK(errand_load(&errands[i], rig.runtime, streams[i]));
    }
    REQUIRE_OK(errand_spoil(&errands[1], streams[1], 7));
    for (int i = 0; i < 2; i++)
        gate_hold(strew_stream_native(streams[i]));
    for (int call = 0; call < 8; call++)
        REQUIRE_OK(strew_run(streams[call % 2], &errands[call % 2].call));
    gate_open();

    cr_expect_eq(strew_stream_sync(streams[0]), STREW_OK);
    cr_expect_eq(strew_stream_sync(streams[1]), STREW_ERROR_INDEX);
    for (int i = 0; i < 2; i++) {
        REQUIRE_OK(errand_verify(&errands[i], streams[i]));
        errand_destroy(&errands[i], rig.runtime);
    }
    strew_stream_destroy(streams[1]);
}

CUDA_TEST(stream, two_run_at_once_and_keep_their_own_reports) {
    run_two_at_once();
}

/* On a GPU, the two grids together are more than the card holds. */
CUDA_TEST(stream, two_make_cooperative_launches_at_once) {
    REQUIRE_OK(strew_runtime_set(rig.runtime, "strategy", "atomic"));
    run_two_at_once();
}

CUDA_TEST(stream, a_held_cooperative_launch_does_not_hold_another_stream) {
    REQUIRE_OK(strew_runtime_set(rig.runtime, "strategy", "atomic"));
    strew_stream *other = NULL;
    REQUIRE_OK(strew_stream_create(rig.runtime, &other));
    struct errand held, passing;
    errand_create(&held, ENTRIES, PLACES);
    errand_create(&passing, ENTRIES + 1, PLACES);
    errand_require(&held, rig.runtime, rig.stream);
    errand_require(&passing, rig.runtime, other);
    REQUIRE_OK(errand_load(&passing, rig.runtime, other));
    gate_hold(native);
    REQUIRE_OK(strew_run(rig.stream, &held.call));
    REQUIRE_OK(strew_run(other, &passing.call));
    REQUIRE_OK(strew_stream_sync(other));
    gate_open();
    REQUIRE_OK(errand_verify(&passing, other));
    REQUIRE_OK(errand_verify(&held, rig.stream));
    errand_destroy(&passing, rig.runtime);
    errand_destroy(&held, rig.runtime);
    strew_stream_destroy(other);
}

CUDA_TEST(stream, without_cooperative_launches_each_phase_has_its_own) {
    REQUIRE_OK(strew_runtime_set(rig.runtime, "strategy", "atomic"));
    REQUIRE_OK(strew_runtime_set(rig.runtime, "cooperative_launch", "off"));
    struct errand errand;
    errand_create(&errand, ENTRIES, PLACES);
    errand_require(&errand, rig.runtime, rig.stream);
    cr_expect_eq(rig_counter(&rig, "launches"), 3);
    errand_destroy(&errand, rig.runtime);
}

static void work_on_wrapped_stream(strew_runtime *runtime, CUstream wrapped) {
    strew_stream *stream = NULL;
    REQUIRE_OK(strew_stream_wrap(runtime, wrapped, &stream));
    cr_expect_eq(strew_stream_native(stream), wrapped);
    struct errand errand;
    errand_create(&errand, ENTRIES, PLACES);
    errand_require(&errand, runtime, stream);
    errand_destroy(&errand, runtime);
    strew_stream_destroy(stream);
}

static CUcontext current_context(void) {
    CUcontext context = NULL;
    REQUIRE_CU(cu.context_get_current(&context));
    return context;
}

CUDA_TEST(stream, the_default_one_can_be_wrapped) {
    work_on_wrapped_stream(rig.runtime, NULL);
}

/* A kernel that was loaded into any other context could not be launched on this stream. */
CUDA_TEST(context, the_callers_own_is_used_even_when_another_is_current) {
    CUcontext primary = current_context();
    CUcontext own = NULL;
    CUstream stream = NULL;
    strew_runtime *runtime = NULL;
    REQUIRE_CU(cu.context_create(&own, 0, 0));
    REQUIRE_CU(cu.stream_create(&stream, CU_STREAM_NON_BLOCKING));
    REQUIRE_OK(strew_runtime_create("cuda", rig.config, &runtime));
    work_on_wrapped_stream(runtime, stream);
    cr_expect_eq(current_context(), own);

    REQUIRE_CU(cu.context_pop(&own));
    work_on_wrapped_stream(runtime, stream);
    strew_runtime_destroy(runtime);
    cr_expect_eq(current_context(), primary);

    REQUIRE_CU(cu.context_push(own));
    REQUIRE_CU(cu.stream_destroy(stream));
    REQUIRE_CU(cu.context_destroy(own));
}

CUDA_TEST(context, none_is_left_current_if_none_was) {
    CUcontext primary = NULL;
    REQUIRE_CU(cu.context_pop(&primary));
    strew_runtime *runtime = NULL;
    REQUIRE_OK(strew_runtime_create("cuda", rig.config, &runtime));
    work_on_wrapped_stream(runtime, native);
    cr_expect_null(current_context());
    strew_runtime_destroy(runtime);
    cr_expect_null(current_context());
    REQUIRE_CU(cu.context_push(primary));
}
