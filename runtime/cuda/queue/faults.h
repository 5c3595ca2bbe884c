/* Where a stream's kernels leave word of a bad index. Call these in the device's context. */
#ifndef STREW_RUNTIME_CUDA_QUEUE_FAULTS_H
#define STREW_RUNTIME_CUDA_QUEUE_FAULTS_H

#include <stdatomic.h>
#include <stdbool.h>

#include "kernel_templates/abi/arguments.h"
#include "runtime/cuda/driver/driver.h"
#include "runtime/labels/book.h"

/* Shared by a stream and the graphs captured from it, which may outlive it. */
struct faults {
    atomic_int references;
    struct fault_claim *claim;
    struct fault_report *report;
};

/* `idle` is a stream that is not being captured, and that this may wait for. */
strew_status faults_create(const struct driver *driver, CUstream idle, struct faults **faults);

/* With no driver, as when the context is dead, it frees only the host's memory. */
void faults_release(const struct driver *driver, struct faults *faults);

bool faults_are_pending(const struct faults *faults);

/* Returns the pending report, and queues the clearing that lets later calls make a new one. */
strew_status faults_take(const struct driver *driver, struct faults *faults, CUstream stream,
                         const struct label_book *labels);

#endif
