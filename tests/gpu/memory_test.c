/* Memory of the wrong kind, and too little of it. */
#include <string.h>

#include "tests/gpu/fixture.h"

static size_t total_memory(void) {
    size_t available = 0;
    size_t total = 0;
    REQUIRE_CU(cu.mem_get_info(&available, &total));
    return total;
}

static void expect_a_call_to_work(void) {
    struct errand errand;
    errand_create(&errand, ENTRIES, PLACES);
    errand_require(&errand, rig.runtime, rig.stream);
    errand_destroy(&errand, rig.runtime);
}

CUDA_TEST(memory, a_pageable_pointer_is_refused_unless_the_gpu_can_reach_it) {
    int can_reach = 0;
    REQUIRE_CU(cu.device_get_attribute(&can_reach, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 0));
    struct errand errand;
    errand_create(&errand, ENTRIES, PLACES);
    static const char *const NAMES[] = {"out", "index", "updates"};
    for (int operand = 0; operand < ERRAND_OPERANDS; operand++) {
        /* The good call comes first, so that the bad one finds its plan ready. */
        errand_require(&errand, rig.runtime, rig.stream);
        void *on_device = errand.tensors[operand].data;
        errand.tensors[operand].data = errand.host[operand];
        strew_status status = strew_run(rig.stream, &errand.call);
        if (status != STREW_OK || !can_reach) {
            cr_expect_eq(status, STREW_ERROR_ARGUMENT);
            cr_expect(strstr(strew_last_error(), NAMES[operand]), "%s", strew_last_error());
        }
        REQUIRE_OK(strew_stream_sync(rig.stream));
        errand.tensors[operand].data = on_device;
    }
    errand_require(&errand, rig.runtime, rig.stream);
    errand_destroy(&errand, rig.runtime);
}

CUDA_TEST(memory, pinned_operands_work) {
    struct errand errand;
    errand_create(&errand, ENTRIES, PLACES);
    for (int i = 0; i < ERRAND_OPERANDS; i++)
        REQUIRE_CU(cu.mem_host_alloc(&errand.tensors[i].data, errand.bytes[i], 0));
    errand_require(&errand, rig.runtime, rig.stream);
    for (int i = 0; i < ERRAND_OPERANDS; i++) {
        REQUIRE_CU(cu.mem_free_host(errand.tensors[i].data));
        errand.tensors[i].data = NULL;
    }
    errand_destroy(&errand, rig.runtime);
}

CUDA_TEST(memory, an_allocation_beyond_the_card_fails_and_the_runtime_goes_on) {
    void *memory = &memory;
    cr_expect_eq(strew_alloc(rig.runtime, 2 * total_memory(), &memory), STREW_ERROR_MEMORY);
    cr_expect_null(memory);
    expect_a_call_to_work();
}

/* The entries are windows that slide over a small index, so only their sort is large. Filling the
 * card instead would starve the tests that run beside this one. */
CUDA_TEST(memory, scratch_beyond_the_card_fails_and_the_stream_goes_on) {
    enum { SIDE = 1 << 17 };
    struct errand errand;
    fixture_load(&errand, 2 * (int64_t)SIDE, PLACES);
    const int64_t shape[] = {SIDE, SIDE, ERRAND_WIDTH};
    strew_tensor index = *errand.call.index;
    index.rank = 2;
    index.strides = (const int64_t[]){1, 1};
    strew_tensor updates = *errand.call.updates;
    updates.rank = 3;
    updates.strides = (const int64_t[]){0, 0, 1};
    index.shape = updates.shape = shape;
    errand.call.index = &index;
    errand.call.updates = &updates;

    strew_plan *plan = NULL;
    REQUIRE_OK(strew_plan_create(rig.runtime, &errand.call, &plan));
    cr_assert_gt(strew_plan_workspace_size(plan), total_memory());
    strew_plan_destroy(plan);
    expect_a_call_to_work();
    cr_expect_eq(strew_run(rig.stream, &errand.call), STREW_ERROR_MEMORY);
    expect_a_call_to_work();
    errand_destroy(&errand, rig.runtime);
}
