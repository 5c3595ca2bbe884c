#include "runtime/cuda/queue/queue.h"

#include <stdlib.h>

#include "runtime/base/error.h"
#include "runtime/cuda/queue/capture.h"

static struct cuda_device *device_of(const struct cuda_queue *queue) {
    return cuda_device_of(queue->base.device);
}

static strew_status create_own(struct cuda_device *device, CUcontext context, CUstream *stream) {
    struct context_scope scope;
    TRY(context_enter_other(device, context, &scope));
    return context_leave(&scope,
                         DRIVER(scope.driver, stream_create, stream, CU_STREAM_NON_BLOCKING));
}

static strew_status open_queue(struct cuda_queue *queue, void *const *wrapped) {
    struct cuda_device *device = device_of(queue);
    const struct driver *driver = &device->driver;
    /* Even a wrapper needs one for a moment: the caller's may be busy, or being captured. */
    TRY(create_own(device, wrapped ? device->context : device->stream_context, &queue->own));
    TRY(faults_create(driver, queue->own, &queue->faults));
    TRY(DRIVER(driver, event_create, &queue->fault_settled, CU_EVENT_DISABLE_TIMING));
    queue->base.native = wrapped ? *wrapped : queue->own;
    if (wrapped) {
        TRY(DRIVER(driver, stream_destroy, queue->own));
        queue->own = NULL;
    }
    return stream_open(device, queue->base.native, &queue->stream);
}

strew_status cuda_queue_create(struct device *device, void *const *wrapped, struct queue **queue) {
    struct context_scope scope;
    TRY(context_enter_relaxed(cuda_device_of(device), &scope));
    struct cuda_queue *made = calloc(1, sizeof *made);
    if (!made)
        return context_leave(&scope, FAIL_NO_MEMORY());
    made->base.device = device;
    strew_status status = context_leave(&scope, open_queue(made, wrapped));
    if (status == STREW_OK)
        *queue = &made->base;
    else
        cuda_queue_destroy(&made->base);
    return status;
}

typedef strew_status queue_fn(const struct driver *driver, struct cuda_queue *queue);

/* For work that waits or asks, which a capture in another thread would forbid. */
static strew_status run_relaxed(struct queue *base, queue_fn *work) {
    struct cuda_queue *queue = (struct cuda_queue *)base;
    struct context_scope scope;
    TRY(cuda_stream_enter(&queue->stream, &scope));
    TRY(context_relax(&scope));
    return cuda_stream_leave(&queue->stream, &scope, work(scope.driver, queue));
}

static strew_status wait_unless_capturing(const struct driver *driver, struct cuda_queue *queue) {
    CUgraph graph = NULL;
    TRY(stream_find_capture(&queue->stream, &graph, NULL));
    if (graph)
        return FAIL(STREW_ERROR_ARGUMENT, "a stream cannot be synced while it is being captured");
    return DRIVER(driver, stream_sync, queue->base.native);
}

strew_status cuda_queue_wait(struct queue *queue) {
    return run_relaxed(queue, wait_unless_capturing);
}

void cuda_queue_destroy(struct queue *base) {
    struct cuda_queue *queue = (struct cuda_queue *)base;
    struct cuda_device *device = device_of(queue);
    if (base->call > 0 && !stream_is_drained(&queue->stream))
        cuda_queue_wait(base);
    struct context_scope scope;
    const struct driver *driver =
        context_enter_relaxed(device, &scope) == STREW_OK ? scope.driver : NULL;
    faults_release(driver, queue->faults);
    if (driver) {
        stream_close(&queue->stream);
        if (queue->fault_settled)
            driver->event_destroy(queue->fault_settled);
        if (queue->own)
            driver->stream_destroy(queue->own);
        context_leave(&scope, STREW_OK);
    }
    cuda_free(&device->base, queue->scratch.memory);
    captures_release_finished(device);
    free(queue);
}

static strew_status report_and_wait(const struct driver *driver, struct cuda_queue *queue,
                                    CUstream idle) {
    queue->is_settling = false;
    strew_status status = faults_take(driver, queue->faults, idle, queue->base.labels);
    /* The record must be clear before a graph that shares it is replayed on another stream. */
    if (status == STREW_ERROR_INDEX)
        driver->stream_sync(idle);
    return status;
}

static strew_status sync_and_report(const struct driver *driver, struct cuda_queue *queue) {
    TRY(wait_unless_capturing(driver, queue));
    return report_and_wait(driver, queue, queue->base.native);
}

strew_status cuda_queue_sync(struct queue *queue) {
    return run_relaxed(queue, sync_and_report);
}

/* A call's lowest bad position is only known once the call has finished. */
static strew_status report_if_settled(const struct driver *driver, struct cuda_queue *queue) {
    CUstream stream = queue->base.native;
    CUgraph graph = NULL;
    TRY(stream_find_capture(&queue->stream, &graph, NULL));
    if (graph)
        return STREW_OK;
    CUresult result = queue->is_settling ? driver->event_query(queue->fault_settled)
                                         : driver->stream_query(stream);
    if (result == CUDA_SUCCESS) {
        queue->is_settling = false;
        return faults_take(driver, queue->faults, stream, queue->base.labels);
    }
    if (result != CUDA_ERROR_NOT_READY)
        return driver_fail(driver, result, queue->is_settling ? "event_query" : "stream_query");
    if (!queue->is_settling)
        TRY(DRIVER(driver, event_record, queue->fault_settled, stream));
    queue->is_settling = true;
    return STREW_OK;
}

/* The caller may have destroyed a drained stream, so a new one clears the record. */
static strew_status report_drained(const struct driver *driver, struct cuda_queue *queue) {
    CUstream idle = NULL;
    TRY(DRIVER(driver, stream_create, &idle, CU_STREAM_NON_BLOCKING));
    strew_status status = report_and_wait(driver, queue, idle);
    driver->stream_destroy(idle);
    return status;
}

strew_status cuda_queue_poll(struct queue *base) {
    struct cuda_queue *queue = (struct cuda_queue *)base;
    if (!faults_are_pending(queue->faults))
        return STREW_OK;
    if (!stream_is_drained(&queue->stream))
        return run_relaxed(base, report_if_settled);
    struct context_scope scope;
    TRY(context_enter_relaxed(device_of(queue), &scope));
    return context_leave(&scope, report_drained(scope.driver, queue));
}

strew_status cuda_queue_copy(struct queue *queue, void *to, const void *from, size_t bytes) {
    struct cuda_stream *stream = &((struct cuda_queue *)queue)->stream;
    struct context_scope scope;
    TRY(cuda_stream_enter(stream, &scope));
    return cuda_stream_leave(
        stream, &scope,
        DRIVER(scope.driver, memcpy_async, address_of(to), address_of(from), bytes, queue->native));
}

static strew_status release_scratch(struct cuda_queue *queue) {
    struct context_scope scope = {.driver = &device_of(queue)->driver};
    TRY(context_relax(&scope));
    strew_status status = DRIVER(scope.driver, stream_sync, queue->base.native);
    if (status == STREW_OK) {
        scope.driver->mem_free(address_of(queue->scratch.memory));
        queue->scratch = (struct scratch){0};
    }
    return context_leave(&scope, status);
}

/* Growing waits for the stream, so it grows by half at least, if there is room for that. */
static strew_status grow_scratch(struct cuda_queue *queue, size_t bytes) {
    struct device *device = queue->base.device;
    size_t roomy = queue->scratch.size + queue->scratch.size / 2;
    if (queue->scratch.memory)
        TRY(release_scratch(queue));
    captures_release_finished(device_of(queue));
    if (roomy > bytes && cuda_alloc(device, roomy, &queue->scratch.memory) == STREW_OK)
        bytes = roomy;
    else
        TRY(cuda_alloc(device, bytes, &queue->scratch.memory));
    queue->scratch.size = bytes;
    counters_add(device->counters, COUNTER_SCRATCH_ALLOCATIONS, 1);
    return STREW_OK;
}

strew_status cuda_queue_reserve(struct cuda_queue *queue, size_t bytes, void **scratch) {
    CUgraph graph = NULL;
    cuuint64_t id = 0;
    TRY(stream_find_capture(&queue->stream, &graph, &id));
    if (!graph) {
        if (bytes > queue->scratch.size)
            TRY(grow_scratch(queue, bytes));
        *scratch = queue->scratch.memory;
        return STREW_OK;
    }
    /* Calls in one capture follow each other, so they share its scratch while that is enough. */
    if (id + 1 != queue->capture_id || bytes > queue->capture_scratch.size) {
        void *memory = NULL;
        if (bytes > 0)
            captures_release_finished(device_of(queue));
        TRY(capture_create(device_of(queue), graph, queue->faults, bytes, &memory));
        queue->capture_id = id + 1;
        queue->capture_scratch = (struct scratch){memory, bytes};
    }
    *scratch = queue->capture_scratch.memory;
    return STREW_OK;
}

strew_status cuda_queue_scratch(struct queue *base, size_t bytes, void **scratch) {
    struct cuda_queue *queue = (struct cuda_queue *)base;
    struct context_scope scope;
    TRY(cuda_stream_enter(&queue->stream, &scope));
    return cuda_stream_leave(&queue->stream, &scope, cuda_queue_reserve(queue, bytes, scratch));
}
