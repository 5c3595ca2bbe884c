/* A CUDA device: its context, and the kernels loaded into it. */
#ifndef STREW_RUNTIME_CUDA_DEVICE_H
#define STREW_RUNTIME_CUDA_DEVICE_H

#include <pthread.h>

#include "runtime/backend.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/gpu.h"
#include "runtime/cuda/strategy.h"
#include "runtime/jit/jit.h"

enum { TUNING_SLOTS = 1024 };

/* What is known of one class of problems. Without a record, the choice has no strategy. */
struct tuning_slot {
    uint64_t class_hash;
    struct choice choice;
    bool is_measured; /* by this device */
};

struct cuda_device {
    struct device base;
    struct gpu gpu;
    struct jit *jit;
    struct driver driver;
    CUdevice handle;
    CUcontext context; /* NULL in a device that only compiles */
    unsigned long long context_id;
    bool is_primary; /* and retained by us */

    pthread_mutex_t lock; /* of what follows */
    struct kernel *kernels;
    struct capture *captures;
    struct cuda_device *next_orphan;
    struct tuning_slot tunings[TUNING_SLOTS];
};

static inline struct cuda_device *cuda_device_of(struct device *device) {
    return (struct cuda_device *)device;
}

/* The time for which the device's context is current in this thread. */
struct context_scope {
    const struct driver *driver;
    bool is_pushed;
    bool is_relaxed;
    CUstreamCaptureMode capture_mode;
};

/* Leave the scope only if entering it succeeded. */
strew_status context_enter(struct cuda_device *device, struct context_scope *scope);

/* For allocating, freeing and waiting, which a capture in any thread would otherwise forbid. */
strew_status context_enter_relaxed(struct cuda_device *device, struct context_scope *scope);

/* Passes on `status`, the outcome of the work within, unless leaving fails after a success. */
strew_status context_leave(struct context_scope *scope, strew_status status);

strew_status cuda_alloc(struct device *device, size_t bytes, void **memory);
void cuda_free(struct device *device, void *memory);

#endif
