/* Opening and closing a device, and its table of operations. */
#include "runtime/cuda/driver/context.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/base/error.h"
#include "runtime/base/lock.h"
#include "runtime/cuda/driver/kernels.h"
#include "runtime/cuda/program/step.h"
#include "runtime/cuda/queue/capture.h"
#include "runtime/cuda/queue/pointers.h"
#include "runtime/cuda/queue/queue.h"
#include "runtime/cuda/step.h"

enum { OLDEST_SM = 75 };

static void release(struct cuda_device *device) {
    kernels_unload(device);
    if (device->is_primary)
        device->driver.primary_context_release(device->handle);
    free(device);
}

/* Devices that were destroyed while a captured graph could still run their kernels. */
static struct cuda_device *orphans;

static void release_or_orphan(struct cuda_device *device) {
    if (captures_release_finished(device)) {
        release(device);
        return;
    }
    library_lock();
    device->next_orphan = orphans;
    orphans = device;
    library_unlock();
}

/* Only those in the context of `live`: any other context may have been destroyed since. */
static void release_finished_orphans(const struct cuda_device *live) {
    struct cuda_device *taken = NULL;
    library_lock();
    for (struct cuda_device **link = &orphans, *orphan; (orphan = *link);) {
        if (orphan->context == live->context && orphan->context_id == live->context_id) {
            *link = orphan->next_orphan;
            orphan->next_orphan = taken;
            taken = orphan;
        } else {
            link = &orphan->next_orphan;
        }
    }
    library_unlock();
    for (struct cuda_device *next; taken; taken = next) {
        next = taken->next_orphan;
        release_or_orphan(taken);
    }
}

static void device_destroy(struct device *base) {
    struct cuda_device *device = cuda_device_of(base);
    jit_destroy(device->jit);
    release_finished_orphans(device);
    release_or_orphan(device);
}

static strew_status device_sync(struct device *base) {
    struct cuda_device *device = cuda_device_of(base);
    struct context_scope scope;
    TRY(context_enter_relaxed(device, &scope));
    uint64_t number = ++device->sync_started;
    TRY(context_leave(&scope,
                      driver_check(scope.driver, scope.driver->context_sync(), "context_sync")));
    library_lock();
    if (device->sync_finished < number)
        device->sync_finished = number;
    library_unlock();
    return STREW_OK;
}

static const struct backend cuda_backend = {
    .device_destroy = device_destroy,
    .device_sync = device_sync,
    .alloc = cuda_alloc,
    .free = cuda_free,
    .find_addresses = cuda_find_addresses,
    .queue_create = cuda_queue_create,
    .queue_destroy = cuda_queue_destroy,
    .queue_sync = cuda_queue_sync,
    .queue_poll = cuda_queue_poll,
    .queue_scratch = cuda_queue_scratch,
    .copy = cuda_queue_copy,
    .step_create = cuda_step_create,
    .step_destroy = cuda_step_destroy,
    .step_explain = cuda_step_explain,
    .step_run = cuda_step_run,
    .program_create = cuda_program_create,
    .program_destroy = cuda_program_destroy,
    .program_explain = cuda_program_explain,
    .program_run = cuda_program_run,
    .expect_passes = cuda_expect_passes,
    .adds_atomically = true,
    .stores_entries = true,
    .has_fast_maps = true,
};

bool device_is_cuda(const struct device *device) {
    return device->backend == &cuda_backend;
}

static strew_status find_device(struct cuda_device *device, int ordinal) {
    const struct driver *driver = &device->driver;
    int count = 0;
    CUcontext current = NULL;
    CUdevice current_device = -1;
    TRY(DRIVER(driver, device_get_count, &count));
    TRY(DRIVER(driver, context_get_current, &current));
    if (current)
        TRY(DRIVER(driver, context_get_device, &current_device));
    if (ordinal < 0)
        ordinal = current ? current_device : 0;
    if (ordinal >= count)
        return FAIL(STREW_ERROR_NO_DEVICE, "there is no cuda:%d: the driver sees %d devices",
                    ordinal, count);
    TRY(DRIVER(driver, device_get, &device->handle, ordinal));
    if (device->handle == current_device) {
        /* A green context may be short-lived, and the primary one serves it and its siblings. */
        bool is_green = false;
        TRY(context_is_green(driver, NULL, &is_green));
        device->stream_context = current;
        device->context = is_green ? NULL : current;
    }
    snprintf(device->base.name, sizeof device->base.name, "cuda:%d", ordinal);
    return STREW_OK;
}

static strew_status describe(struct cuda_device *device) {
    struct gpu *gpu = &device->gpu;
    int major = 0;
    int minor = 0;
    const struct {
        int *value;
        CUdevice_attribute attribute;
    } facts[] = {
        {&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
        {&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
        {&gpu->multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
        {&gpu->l2_bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
        {&gpu->shared_per_block, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
        {&gpu->shared_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR},
        {&gpu->threads_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
        {&gpu->clock_khz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE},
        {&gpu->memory_clock_khz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE},
        {&gpu->memory_bus_bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH},
    };
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        TRY(DRIVER(&device->driver, device_get_attribute, facts[i].value, facts[i].attribute,
                   device->handle));
    gpu->sm = 10 * major + minor;
    if (gpu->memory_clock_khz <= 0 || gpu->memory_bus_bits <= 0) { /* as on some integrated GPUs */
        gpu->memory_clock_khz = gpu_typical(gpu->sm).memory_clock_khz;
        gpu->memory_bus_bits = gpu_typical(gpu->sm).memory_bus_bits;
    }

    char model[256] = "";
    TRY(DRIVER(&device->driver, device_get_name, model, sizeof model, device->handle));
    if (gpu->sm < OLDEST_SM)
        return FAIL(STREW_ERROR_NO_DEVICE, "%s is sm_%d, and strew needs sm_%d or later", model,
                    gpu->sm, OLDEST_SM);
    snprintf(device->base.description, sizeof device->base.description,
             "%s, sm_%d, %d multiprocessors", model, gpu->sm, gpu->multiprocessors);
    return STREW_OK;
}

static strew_status open_card(struct cuda_device *device, int ordinal,
                              const struct settings *settings) {
    const struct driver *driver = &device->driver;
    TRY(driver_open(settings->cuda_library, &device->driver));
    TRY(find_device(device, ordinal));
    TRY(describe(device));
    if (!device->context) {
        TRY(DRIVER(driver, primary_context_retain, &device->context, device->handle));
        device->is_primary = true;
    }
    if (!device->stream_context)
        device->stream_context = device->context;
    TRY(DRIVER(driver, context_get_id, device->context, &device->context_id));
    release_finished_orphans(device);
    return STREW_OK;
}

static strew_status create_bare(struct counters *counters, struct cuda_device **device) {
    struct cuda_device *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    made->base = (struct device){.backend = &cuda_backend, .counters = counters};
    strew_status status = jit_create(counters, &made->jit);
    if (status != STREW_OK) {
        free(made);
        return status;
    }
    *device = made;
    return STREW_OK;
}

strew_status cuda_device_create(int ordinal, const struct settings *settings,
                                struct counters *counters, struct device **device) {
    struct cuda_device *made = NULL;
    TRY(create_bare(counters, &made));
    strew_status status = open_card(made, ordinal, settings);
    if (status == STREW_OK)
        *device = &made->base;
    else
        device_destroy(&made->base);
    return status;
}

strew_status cuda_target_create(int sm, struct counters *counters, struct device **device) {
    if (sm < OLDEST_SM)
        return FAIL(STREW_ERROR_UNSUPPORTED, "sm_%d is too old: strew needs sm_%d or later", sm,
                    OLDEST_SM);
    struct cuda_device *made = NULL;
    TRY(create_bare(counters, &made));
    made->gpu = gpu_typical(sm);
    snprintf(made->base.name, sizeof made->base.name, "sm_%d", sm);
    snprintf(made->base.description, sizeof made->base.description, "a compiler for sm_%d", sm);
    *device = &made->base;
    return STREW_OK;
}
