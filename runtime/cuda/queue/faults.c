#include "runtime/cuda/queue/faults.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/error.h"

static strew_status allocate(const struct driver *driver, CUstream idle, struct faults *faults) {
    void *report = NULL;
    CUdeviceptr claim = 0;
    TRY(DRIVER(driver, mem_host_alloc, &report, sizeof *faults->report, CU_MEMHOSTALLOC_DEVICEMAP));
    faults->report = memset(report, 0, sizeof *faults->report);
    TRY(DRIVER(driver, mem_alloc, &claim, sizeof *faults->claim));
    faults->claim = pointer_from(claim);
    TRY(DRIVER(driver, memset_async, claim, 0, sizeof *faults->claim, idle));
    return DRIVER(driver, stream_sync, idle);
}

strew_status faults_create(const struct driver *driver, CUstream idle, struct faults **faults) {
    struct faults *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    made->references = 1;
    strew_status status = allocate(driver, idle, made);
    if (status == STREW_OK)
        *faults = made;
    else
        faults_release(driver, made);
    return status; /* NOLINT(clang-analyzer-unix.Malloc): that was the only reference */
}

void faults_release(const struct driver *driver, struct faults *faults) {
    if (!faults || --faults->references > 0)
        return;
    if (driver && faults->claim)
        driver->mem_free(address_of(faults->claim));
    if (driver && faults->report)
        driver->mem_free_host(faults->report);
    free(faults);
}

bool faults_are_pending(const struct faults *faults) {
    return __atomic_load_n(&faults->report->call, __ATOMIC_ACQUIRE) != 0;
}

/* A replay of the same call may be lowering the position, so read until two copies agree. */
static struct fault_report read_whole(const struct faults *faults) {
    const volatile struct fault_report *shared = faults->report;
    for (;;) {
        struct fault_report report = *shared;
        atomic_thread_fence(memory_order_acquire);
        if (shared->call == report.call && shared->position == report.position &&
            shared->value == report.value)
            return report;
    }
}

strew_status faults_take(const struct driver *driver, struct faults *faults, CUstream stream,
                         const struct label_book *labels) {
    struct fault_report report = read_whole(faults);
    if (report.call == 0)
        return STREW_OK;
    /* In this order: once the claim is clear, the device may write the next report. */
    __atomic_store_n(&faults->report->call, 0, __ATOMIC_SEQ_CST);
    strew_status status = DRIVER(driver, memset_async, address_of(&faults->claim->call), 0,
                                 sizeof faults->claim->call, stream);
    if (status != STREW_OK) {
        faults->report->call = report.call;
        return status;
    }
    struct bad_index bad = {
        .call = report.call,
        .op = (strew_op)report.op,
        .operand = report.operand,
        .position = report.position,
        .value = report.value,
        .is_unsigned = report.is_unsigned,
        .axis = report.axis,
        .extent = report.extent,
    };
    return label_book_report(labels, bad);
}
