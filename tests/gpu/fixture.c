#include "tests/gpu/fixture.h"

#include <signal.h>
#include <unistd.h>

struct rig rig;
CUstream native;

static uint32_t *gate; /* pinned; counts the times that it has opened */
static volatile sig_atomic_t gate_was_forced;

void fixture_open(void) {
    rig_configure(&rig, DEVICE);
    REQUIRE_OK(strew_config_set(rig.config, "strategy", "grouped"));
    if (!rig_start(&rig))
        cr_skip_test("no GPU");
    native = strew_stream_native(rig.stream);
    cuda_open(rig_driver_path(DEVICE));
    CUcontext primary = NULL;
    REQUIRE_CU(cu.primary_context_retain(&primary, 0));
    REQUIRE_CU(cu.context_push(primary));
    REQUIRE_CU(cu.mem_host_alloc((void **)&gate, sizeof *gate, CU_MEMHOSTALLOC_DEVICEMAP));
    *gate = 0;
}

void fixture_close(void) {
    REQUIRE_CU(cu.mem_free_host(gate));
    CUcontext primary = NULL;
    REQUIRE_CU(cu.context_pop(&primary));
    REQUIRE_CU(cu.primary_context_release(0));
    rig_close(&rig);
}

void fixture_load(struct errand *errand, int64_t entries, int64_t places) {
    errand_create(errand, entries, places);
    REQUIRE_OK(errand_load(errand, rig.runtime, rig.stream));
}

/* A test that blocks behind the gate then fails with an idle card, before it is killed. */
static void force_gate(int signal_number) {
    (void)signal_number;
    gate_was_forced = true;
    __atomic_fetch_add(gate, 1, __ATOMIC_SEQ_CST);
}

void gate_hold(CUstream stream) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = force_gate, .sa_flags = SA_RESTART}, NULL);
    alarm(TEST_SECONDS / 3);
    REQUIRE_CU(cu.stream_wait_value(stream, (uintptr_t)gate, *gate + 1, CU_STREAM_WAIT_VALUE_GEQ));
}

void gate_open(void) {
    alarm(0);
    REQUIRE(!gate_was_forced, "something waited for a stream that was held");
    __atomic_fetch_add(gate, 1, __ATOMIC_SEQ_CST);
}

strew_status poll_until_idle(strew_stream *stream) {
    for (;;) {
        CUresult state = cu.stream_query(strew_stream_native(stream));
        REQUIRE(state == CUDA_SUCCESS || state == CUDA_ERROR_NOT_READY, "the query gave %d", state);
        strew_status status = strew_stream_poll(stream);
        if (status != STREW_OK || state == CUDA_SUCCESS)
            return status;
    }
}
