/* Handles that name another stream than one might think, or none any more. */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "tests/gpu/fixture.h"

/* A copy that is held up fills in the errand's updates, and the errand must wait for it. */
struct relay {
    strew_stream *stream;
    struct errand errand;
    void *updates;
};

static void relay_create(struct relay *relay, strew_runtime *runtime, CUstream handle) {
    REQUIRE_OK(strew_stream_wrap(runtime, handle, &relay->stream));
    errand_create(&relay->errand, ENTRIES, PLACES);
    errand_require(&relay->errand, runtime, relay->stream);
    REQUIRE_OK(errand_load(&relay->errand, runtime, relay->stream));
    size_t bytes = relay->errand.bytes[ERRAND_UPDATES];
    relay->updates = rig_upload(&rig, relay->errand.host[ERRAND_UPDATES], bytes);
    REQUIRE_CU(
        cu.memset_async(address_of(relay->errand.tensors[ERRAND_UPDATES].data), 0, bytes, native));
    REQUIRE_CU(cu.stream_sync(native));
}

static void relay_copy(struct relay *relay) {
    REQUIRE_OK(strew_copy(relay->stream, relay->errand.tensors[ERRAND_UPDATES].data, relay->updates,
                          relay->errand.bytes[ERRAND_UPDATES]));
}

static void *relay_run(void *argument) {
    struct relay *relay = argument;
    REQUIRE_OK(strew_run(relay->stream, &relay->errand.call));
    return NULL;
}

static void relay_finish(struct relay *relay, strew_runtime *runtime) {
    usleep(50000); /* time for a call that does not wait to run too early */
    gate_open();
    REQUIRE_OK(errand_verify(&relay->errand, relay->stream));
    errand_destroy(&relay->errand, runtime);
    strew_free(rig.runtime, relay->updates);
    strew_stream_destroy(relay->stream);
}

CUDA_TEST(handle, calls_on_the_per_thread_stream_stay_in_order_across_threads) {
    struct relay relay;
    relay_create(&relay, rig.runtime, CU_STREAM_PER_THREAD);
    gate_hold(CU_STREAM_PER_THREAD);
    relay_copy(&relay);
    pthread_t other;
    cr_assert_eq(pthread_create(&other, NULL, relay_run, &relay), 0);
    pthread_join(other, NULL);
    relay_finish(&relay, rig.runtime);
}

CUDA_TEST(handle, a_stream_of_another_context_is_refused) {
    CUcontext other = NULL;
    CUstream foreign = NULL;
    strew_stream *stream = NULL;
    REQUIRE_CU(cu.context_create(&other, 0, 0));
    REQUIRE_CU(cu.stream_create(&foreign, CU_STREAM_NON_BLOCKING));
    cr_expect_eq(strew_stream_wrap(rig.runtime, foreign, &stream), STREW_ERROR_ARGUMENT);
    cr_expect(strstr(strew_last_error(), "another device or context"), "%s", strew_last_error());
    strew_stream_destroy(stream);
    REQUIRE_CU(cu.stream_destroy(foreign));
    REQUIRE_CU(cu.context_destroy(other));
}

CUDA_TEST(handle, a_destroyed_stream_still_gives_its_report_after_a_wait_for_the_device) {
    CUstream wrapped = NULL;
    strew_stream *stream = NULL;
    REQUIRE_CU(cu.stream_create(&wrapped, CU_STREAM_NON_BLOCKING));
    REQUIRE_OK(strew_stream_wrap(rig.runtime, wrapped, &stream));
    struct errand errand;
    fixture_load(&errand, ENTRIES, PLACES);
    REQUIRE_OK(errand_spoil(&errand, rig.stream, 17));
    REQUIRE_OK(strew_run(stream, &errand.call));
    REQUIRE_CU(cu.stream_destroy(wrapped));
    REQUIRE_OK(strew_runtime_sync(rig.runtime));
    cr_expect_eq(strew_stream_poll(stream), STREW_ERROR_INDEX);
    cr_expect(errand_is_reported(&errand, 17), "%s", strew_last_error());
    cr_expect_eq(strew_stream_poll(stream), STREW_OK);
    strew_stream_destroy(stream);
    REQUIRE_OK(errand_verify(&errand, rig.stream));
    errand_destroy(&errand, rig.runtime);
}

#if CUDA_VERSION >= 12040 && defined(ON_GPU)

#define GREEN_CALL(symbol, ...)                                                                    \
    REQUIRE_CU(((__typeof__(symbol) *)dlsym(cu.library, #symbol))(__VA_ARGS__))

static CUgreenCtx green;

/* Makes a context of a few multiprocessors current. */
static void green_enter(void) {
    if (!dlsym(cu.library, "cuGreenCtxCreate"))
        cr_skip_test("the driver has no green contexts");
    CUdevResource all, part;
    CUdevResourceDesc description = NULL;
    CUcontext context = NULL;
    unsigned parts = 1;
    GREEN_CALL(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
    GREEN_CALL(cuDevSmResourceSplitByCount, &part, &parts, &all, NULL, 0, 8);
    GREEN_CALL(cuDevResourceGenerateDesc, &description, &part, 1);
    GREEN_CALL(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    GREEN_CALL(cuCtxFromGreenCtx, &context, green);
    REQUIRE_CU(cu.context_push(context));
}

static void green_leave(void) {
    CUcontext context = NULL;
    REQUIRE_CU(cu.context_pop(&context));
}

/* The host program's own copy, on the default stream of whichever context is current. */
static void copy_beside_strew(struct relay *relay) {
    gate_hold(NULL);
    REQUIRE_CU(cu.memcpy_async(address_of(relay->errand.tensors[ERRAND_UPDATES].data),
                               address_of(relay->updates), relay->errand.bytes[ERRAND_UPDATES],
                               NULL));
}

CUDA_TEST(green, the_default_stream_is_that_of_the_current_context) {
    struct relay relay;
    relay_create(&relay, rig.runtime, NULL);
    green_enter();
    copy_beside_strew(&relay);
    relay_run(&relay);
    green_leave();
    relay_finish(&relay, rig.runtime);
    GREEN_CALL(cuGreenCtxDestroy, green);
}

CUDA_TEST(green, a_runtime_that_was_made_in_one_outlives_it) {
    strew_runtime *runtime = NULL;
    green_enter();
    REQUIRE_OK(strew_runtime_create("cuda", rig.config, &runtime));
    green_leave();
    GREEN_CALL(cuGreenCtxDestroy, green);
    struct relay relay;
    relay_create(&relay, runtime, NULL);
    copy_beside_strew(&relay);
    relay_run(&relay);
    relay_finish(&relay, runtime);
    strew_runtime_destroy(runtime);
}

/* These strategies would launch more blocks together than the context can hold. */
CUDA_TEST(green, its_own_streams_are_served) {
    CUstream wrapped = NULL;
    strew_stream *stream = NULL;
    green_enter();
    GREEN_CALL(cuGreenCtxStreamCreate, &wrapped, green, CU_STREAM_NON_BLOCKING, 0);
    green_leave();
    REQUIRE_OK(strew_stream_wrap(rig.runtime, wrapped, &stream));
    REQUIRE_OK(strew_runtime_set(rig.runtime, "strategy", "atomic"));
    struct errand errand;
    errand_create(&errand, ENTRIES, PLACES);
    errand_require(&errand, rig.runtime, stream);
    REQUIRE_OK(errand_spoil(&errand, stream, 17));
    REQUIRE_OK(strew_run(stream, &errand.call));
    cr_expect_eq(poll_until_idle(stream), STREW_ERROR_INDEX);
    errand_destroy(&errand, rig.runtime);
    strew_stream_destroy(stream);
    REQUIRE_CU(cu.stream_destroy(wrapped));
    GREEN_CALL(cuGreenCtxDestroy, green);
}

#endif
