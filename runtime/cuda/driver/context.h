/* A CUDA device: its context, and the kernels loaded into it. */
#ifndef STREW_RUNTIME_CUDA_DRIVER_CONTEXT_H
#define STREW_RUNTIME_CUDA_DRIVER_CONTEXT_H

#include "runtime/cuda/driver/driver.h"
#include "runtime/cuda/model/gpu.h"
#include "runtime/jit/jit.h"
#include "runtime/problem/backend.h"

enum { TUNING_SLOTS = 1024 };

/* What is known of one class of problems. Without a record, it has no way. */
struct tuning_slot {
    uint64_t class_hash;
    const struct way *way;
    unsigned block_threads;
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
    CUcontext
        stream_context; /* of the streams that it makes: `context`, or a green one within it */
    /* Numbers of the latest waits for the whole device. */
    _Atomic uint64_t sync_started, sync_finished;

    /* Under the library lock. */
    struct loaded_kernel *kernels;
    struct capture *captures;
    struct cuda_device *next_orphan;
    struct tuning_slot tunings[TUNING_SLOTS];
};

static inline struct cuda_device *cuda_device_of(struct device *device) {
    return (struct cuda_device *)device;
}

/* The time for which one of the device's contexts is current in this thread. */
struct context_scope {
    const struct driver *driver;
    bool is_pushed;
    bool is_relaxed;
    CUstreamCaptureMode capture_mode;
};

/* Leave the scope only if entering it succeeded. */
strew_status context_enter(struct cuda_device *device, struct context_scope *scope);
strew_status context_enter_other(struct cuda_device *device, CUcontext context,
                                 struct context_scope *scope);

/* Allows allocating, freeing and waiting, which a capture in any thread would otherwise forbid.
 * If that fails, it leaves the scope. */
strew_status context_relax(struct context_scope *scope);
strew_status context_enter_relaxed(struct cuda_device *device, struct context_scope *scope);

/* Passes on `status`, the outcome of the work within, unless leaving fails after a success. */
strew_status context_leave(struct context_scope *scope, strew_status status);

/* Whether the stream belongs to a green context: one that has a share of a card's multiprocessors,
 * and the memory and kernels of its primary context. A default handle asks about the current one.
 */
strew_status context_is_green(const struct driver *driver, CUstream stream, bool *is_green);

/* The same, and that primary context is the device's. Call it in the stream's context. */
strew_status context_is_green_part(struct cuda_device *device, CUstream stream, bool *is_part);

strew_status cuda_alloc(struct device *device, size_t bytes, void **memory);
void cuda_free(struct device *device, void *memory);

#endif
