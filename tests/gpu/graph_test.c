/* Calls that are captured in CUDA graphs. */
#include <sys/mman.h>

#include "tests/gpu/fixture.h"

static CUgraphExec end_capture(CUstream stream) {
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    REQUIRE_CU(cu.stream_end_capture(stream, &graph));
    REQUIRE_CU(cu.graph_instantiate(&executable, graph, 0));
    REQUIRE_CU(cu.graph_destroy(graph));
    return executable;
}

static CUgraphExec capture(strew_stream *stream, const struct errand *errand,
                           CUstreamCaptureMode mode) {
    REQUIRE_CU(cu.stream_begin_capture(strew_stream_native(stream), mode));
    REQUIRE_OK(strew_run(stream, &errand->call));
    return end_capture(strew_stream_native(stream));
}

static void replay_with_new_inputs(CUgraphExec graph, struct errand *errand) {
    REQUIRE_OK(errand_load(errand, rig.runtime, rig.stream));
    REQUIRE_CU(cu.graph_launch(graph, native));
    REQUIRE_OK(errand_verify(errand, rig.stream));
}

static void finish(CUgraphExec graph, struct errand *errand) {
    REQUIRE_CU(cu.graph_exec_destroy(graph));
    errand_destroy(errand, rig.runtime);
}

static void capture_cold_and_replay_after_larger_calls(CUstreamCaptureMode mode) {
    struct errand errand;
    fixture_load(&errand, ENTRIES, PLACES);
    uint64_t loaded = rig_counter(&rig, "kernels_loaded");
    CUgraphExec graph = capture(rig.stream, &errand, mode);
    cr_expect_gt(rig_counter(&rig, "kernels_loaded"), loaded, "the captured call was not cold");
    replay_with_new_inputs(graph, &errand);
    for (int64_t factor = 2; factor <= 8; factor *= 4) {
        struct errand larger;
        errand_create(&larger, factor * ENTRIES, PLACES);
        errand_require(&larger, rig.runtime, rig.stream);
        errand_destroy(&larger, rig.runtime);
        replay_with_new_inputs(graph, &errand);
    }
    finish(graph, &errand);
}

CUDA_TEST(graph, a_cold_call_is_captured_in_global_mode) {
    capture_cold_and_replay_after_larger_calls(CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUDA_TEST(graph, a_cold_call_is_captured_in_thread_local_mode) {
    capture_cold_and_replay_after_larger_calls(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

CUDA_TEST(graph, a_cold_call_is_captured_in_relaxed_mode) {
    capture_cold_and_replay_after_larger_calls(CU_STREAM_CAPTURE_MODE_RELAXED);
}

CUDA_TEST(graph, phases_share_a_launch_unless_they_are_captured) {
    struct errand errand;
    REQUIRE_OK(strew_runtime_set(rig.runtime, "strategy", "atomic"));
    fixture_load(&errand, ENTRIES, PLACES);
    errand_require(&errand, rig.runtime, rig.stream);
    cr_expect_eq(rig_counter(&rig, "launches"), 1);
    CUgraphExec graph = capture(rig.stream, &errand, CU_STREAM_CAPTURE_MODE_GLOBAL);
    cr_expect_eq(rig_counter(&rig, "launches"), 1 + 3);
    replay_with_new_inputs(graph, &errand);
    replay_with_new_inputs(graph, &errand);
    finish(graph, &errand);
}

CUDA_TEST(graph, outlives_the_stream_and_the_runtime_that_it_was_captured_from) {
    struct errand errand;
    fixture_load(&errand, ENTRIES, PLACES);
    strew_runtime *runtime = NULL;
    strew_stream *stream = NULL;
    REQUIRE_OK(strew_runtime_create("cuda", rig.config, &runtime));
    REQUIRE_OK(strew_stream_create(runtime, &stream));
    CUgraphExec graph = capture(stream, &errand, CU_STREAM_CAPTURE_MODE_GLOBAL);
    strew_stream_destroy(stream);
    strew_runtime_destroy(runtime);
    /* A bad index makes the kernels write to that stream's record too. */
    REQUIRE_OK(errand_spoil(&errand, rig.stream, 3));
    REQUIRE_CU(cu.graph_launch(graph, native));
    REQUIRE_OK(errand_verify(&errand, rig.stream));
    finish(graph, &errand);
}

CUDA_TEST(graph, two_from_one_stream_replay_at_once_beside_its_own_calls) {
    enum { GRAPHS = 2 };
    struct errand errands[GRAPHS];
    CUgraphExec graphs[GRAPHS];
    CUstream streams[GRAPHS];
    struct errand direct;
    errand_create(&direct, ENTRIES + GRAPHS, PLACES);
    errand_require(&direct, rig.runtime, rig.stream);
    for (int i = 0; i < GRAPHS; i++) {
        fixture_load(&errands[i], ENTRIES + i, PLACES);
        graphs[i] = capture(rig.stream, &errands[i], CU_STREAM_CAPTURE_MODE_GLOBAL);
        REQUIRE_CU(cu.stream_create(&streams[i], CU_STREAM_NON_BLOCKING));
    }
    for (int round = 0; round < 8; round++) {
        for (int i = 0; i < GRAPHS; i++)
            REQUIRE_CU(cu.graph_launch(graphs[i], streams[i]));
        REQUIRE_OK(strew_run(rig.stream, &direct.call));
    }
    for (int i = 0; i < GRAPHS; i++) {
        REQUIRE_CU(cu.stream_sync(streams[i]));
        REQUIRE_OK(errand_verify(&errands[i], rig.stream));
        REQUIRE_CU(cu.stream_destroy(streams[i]));
        finish(graphs[i], &errands[i]);
    }
    REQUIRE_OK(errand_verify(&direct, rig.stream));
    errand_destroy(&direct, rig.runtime);
}

CUDA_TEST(graph, every_replay_with_a_bad_index_is_reported_by_a_poll_that_does_not_wait) {
    struct errand errand;
    fixture_load(&errand, ENTRIES, PLACES);
    CUgraphExec graph = capture(rig.stream, &errand, CU_STREAM_CAPTURE_MODE_GLOBAL);
    replay_with_new_inputs(graph, &errand);
    /* The position rises, so a report left over from the last replay would win. */
    for (int64_t position = 5; position < 8; position++) {
        REQUIRE_OK(errand_load(&errand, rig.runtime, rig.stream));
        REQUIRE_OK(errand_spoil(&errand, rig.stream, position));
        gate_hold(native);
        REQUIRE_CU(cu.graph_launch(graph, native));
        cr_expect_eq(strew_stream_poll(rig.stream), STREW_OK);
        gate_open();
        cr_expect_eq(poll_until_idle(rig.stream), STREW_ERROR_INDEX);
        cr_expect(errand_is_reported(&errand, position), "%s", strew_last_error());
        REQUIRE_OK(errand_verify(&errand, rig.stream));
    }
    replay_with_new_inputs(graph, &errand);
    finish(graph, &errand);
}

CUDA_TEST(graph, rebuilds_groups_and_uses_them) {
    struct errand errand;
    fixture_load(&errand, ENTRIES, PLACES);
    const strew_tensor *index = errand.call.index;
    strew_groups *groups = NULL;
    REQUIRE_OK(strew_groups_create(rig.stream, index, PLACES, NULL, &groups));
    errand.call.index = NULL;
    errand.options.groups = groups;

    REQUIRE_CU(cu.stream_begin_capture(native, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REQUIRE_OK(strew_groups_rebuild(rig.stream, groups, index));
    REQUIRE_OK(strew_run(rig.stream, &errand.call));
    CUgraphExec graph = end_capture(native);
    for (int round = 0; round < 3; round++)
        replay_with_new_inputs(graph, &errand);
    finish(graph, &errand);
    strew_groups_destroy(groups);
}

/* An address that the host cannot read stands for one from cuMemAllocAsync. The graph never runs.
 */
CUDA_TEST(graph, takes_memory_that_is_not_there_yet_but_no_pageable_memory) {
    enum { BYTES = 64 << 20 };
    void *reserved = mmap(NULL, BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int can_reach = 0;
    struct errand errand;
    cr_assert_neq(reserved, MAP_FAILED);
    REQUIRE_CU(cu.device_get_attribute(&can_reach, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 0));
    fixture_load(&errand, ENTRIES, PLACES);
    void *out = errand.tensors[0].data;
    errand.tensors[0].data = reserved;
    cr_expect(can_reach || strew_run(rig.stream, &errand.call) == STREW_ERROR_ARGUMENT);

    REQUIRE_CU(cu.stream_begin_capture(native, CU_STREAM_CAPTURE_MODE_GLOBAL));
    cr_expect_eq(strew_run(rig.stream, &errand.call), STREW_OK, "%s", strew_last_error());
    errand.tensors[0].data = errand.host[0];
    cr_expect(can_reach || strew_run(rig.stream, &errand.call) == STREW_ERROR_ARGUMENT);
    errand.tensors[0].data = out;
    finish(end_capture(native), &errand);
    munmap(reserved, BYTES);
}
