/* Where a call's scratch memory comes from: a workspace, the host's allocator, or the stream. */
#include <criterion/criterion.h>
#include <string.h>

#include "tests/faults/heap.h"
#include "tests/support/errand.h"
#include "tests/support/require.h"
#include "tests/support/rig.h"

static struct rig rig;
static struct errand errand;
static strew_plan *plan;
static char *arena;

static struct {
    char *gives;
    int acquired, released;
    size_t bytes;
} allocator;

static void *acquire(void *user, size_t bytes, void *native) {
    cr_expect(user == &allocator && native == strew_stream_native(rig.stream));
    allocator.acquired++;
    allocator.bytes = bytes;
    return allocator.gives;
}

static void release(void *user, void *memory, size_t bytes, void *native) {
    cr_expect(user == &allocator && native == strew_stream_native(rig.stream));
    cr_expect(memory == allocator.gives && bytes == allocator.bytes);
    allocator.released++;
}

static void open_rig(enum rig_kind kind, bool has_allocator) {
    rig_configure(&rig, kind);
    REQUIRE_OK(strew_config_set(rig.config, "strategy", "grouped"));
    REQUIRE_OK(strew_config_set(rig.config, "cpu_strategy", "grouped"));
    if (has_allocator)
        strew_config_set_allocator(rig.config, acquire, release, &allocator);
    cr_assert(rig_start(&rig));
    errand_create(&errand, 400, 100);
    REQUIRE_OK(errand_load(&errand, rig.runtime, rig.stream));
    REQUIRE_OK(strew_plan_create(rig.runtime, &errand.call, &plan));
    cr_assert_gt(strew_plan_workspace_size(plan), 0);
    REQUIRE_OK(strew_alloc(rig.runtime, strew_plan_workspace_size(plan), (void **)&arena));
    allocator.gives = arena;
}

static void close_rig(void) {
    strew_free(rig.runtime, arena);
    strew_plan_destroy(plan);
    errand_destroy(&errand, rig.runtime);
    rig_close(&rig);
}

TestSuite(scratch, .fini = close_rig, .timeout = 300);

static strew_buffers buffers_with_workspace(void) {
    strew_buffers buffers = errand_buffers(&errand);
    buffers.workspace = arena;
    buffers.workspace_size = strew_plan_workspace_size(plan);
    return buffers;
}

static void run_without_allocating(void) {
    strew_buffers buffers = buffers_with_workspace();
    heap_fail_at(1);
    strew_status shorter = strew_plan_run_shorter(plan, rig.stream, &buffers, 7);
    strew_status full = strew_plan_run(plan, rig.stream, &buffers);
    bool has_allocated = heap_has_failed();
    heap_fail_at(0);
    cr_expect(shorter == STREW_OK && full == STREW_OK && !has_allocated);
    cr_expect_eq(rig_counter(&rig, "scratch_allocations") + allocator.acquired, 0);
    REQUIRE_OK(errand_verify(&errand, rig.stream));
}

Test(scratch, a_plan_with_a_workspace_never_allocates_on_the_cpu) {
    open_rig(RIG_CPU, true);
    run_without_allocating();
}

Test(scratch, a_plan_with_a_workspace_never_allocates_on_a_gpu) {
    open_rig(RIG_HOST, false);
    rig.host->fault = (struct host_fault){.countdown = 1, .function = "alloc"};
    run_without_allocating();
    cr_expect_null(rig.host->fault.struck);
}

Test(scratch, a_workspace_that_is_short_or_misaligned_is_refused) {
    open_rig(RIG_CPU, false);
    strew_buffers buffers = buffers_with_workspace();
    buffers.workspace_size--;
    cr_expect_eq(strew_plan_run(plan, rig.stream, &buffers), STREW_ERROR_ARGUMENT);
    cr_expect(strstr(strew_last_error(), "the workspace has"));
    buffers = buffers_with_workspace();
    buffers.workspace = arena + 8;
    cr_expect_eq(strew_plan_run(plan, rig.stream, &buffers), STREW_ERROR_ARGUMENT);
    cr_expect(strstr(strew_last_error(), "aligned to 16"));
}

Test(scratch, the_stream_allocates_once) {
    open_rig(RIG_HOST, false);
    errand_require(&errand, rig.runtime, rig.stream);
    errand_require(&errand, rig.runtime, rig.stream);
    cr_expect_eq(rig_counter(&rig, "scratch_allocations"), 1);
}

Test(scratch, the_hosts_allocator_replaces_the_streams) {
    open_rig(RIG_HOST, true);
    errand_require(&errand, rig.runtime, rig.stream);
    cr_expect(allocator.acquired == 1 && allocator.released == 1);
    cr_expect_eq(allocator.bytes, strew_plan_workspace_size(plan));
    cr_expect_eq(rig_counter(&rig, "scratch_allocations"), 0);
}

Test(scratch, an_allocator_without_memory_fails_that_call_alone) {
    open_rig(RIG_CPU, true);
    allocator.gives = NULL;
    cr_expect_eq(strew_run(rig.stream, &errand.call), STREW_ERROR_MEMORY);
    cr_expect_eq(allocator.released, 0);
    allocator.gives = arena;
    errand_require(&errand, rig.runtime, rig.stream);
}

Test(scratch, memory_goes_back_to_the_allocator_after_a_failure) {
    open_rig(RIG_HOST, true);
    rig.host->fault = (struct host_fault){.countdown = 1, .function = "launch"};
    cr_expect_eq(strew_run(rig.stream, &errand.call), STREW_ERROR_DRIVER);
    allocator.gives = arena + 8;
    cr_expect_eq(strew_run(rig.stream, &errand.call), STREW_ERROR_ARGUMENT);
    cr_expect(allocator.acquired == 2 && allocator.released == 2);
}
