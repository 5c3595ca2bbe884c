#include "runtime/cuda/queue.h"

#include <stdlib.h>

#include "runtime/cuda/capture.h"
#include "runtime/error.h"

static struct cuda_device *device_of(const struct cuda_queue *queue) {
    return cuda_device_of(queue->base.device);
}

static strew_status open_queue(const struct driver *driver, struct cuda_queue *queue,
                               void *const *wrapped) {
    /* Even a wrapper needs one for a moment: the caller's may be busy, or being captured. */
    TRY(DRIVER(driver, stream_create, &queue->own, CU_STREAM_NON_BLOCKING));
    TRY(faults_create(driver, queue->own, &queue->faults));
    TRY(DRIVER(driver, event_create, &queue->fault_settled, CU_EVENT_DISABLE_TIMING));
    queue->base.native = wrapped ? *wrapped : queue->own;
    if (wrapped) {
        TRY(DRIVER(driver, stream_destroy, queue->own));
        queue->own = NULL;
    }
    return STREW_OK;
}

strew_status cuda_queue_create(struct device *device, void *const *wrapped, struct queue **queue) {
    struct context_scope scope;
    TRY(context_enter_relaxed(cuda_device_of(device), &scope));
    struct cuda_queue *made = calloc(1, sizeof *made);
    if (!made)
        return context_leave(&scope, FAIL_NO_MEMORY());
    made->base.device = device;
    strew_status status = context_leave(&scope, open_queue(scope.driver, made, wrapped));
    if (status == STREW_OK)
        *queue = &made->base;
    else
        cuda_queue_destroy(&made->base);
    return status;
}

/* Sets `*graph` to NULL unless the stream is being captured. */
static strew_status find_capture(const struct cuda_queue *queue, CUgraph *graph, cuuint64_t *id) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    TRY(DRIVER(&device_of(queue)->driver, stream_get_capture_info, queue->base.native, &capture, id,
               graph, NULL, NULL));
    if (capture == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
        return FAIL(STREW_ERROR_DRIVER, "the stream's capture has been invalidated; end it first");
    if (capture == CU_STREAM_CAPTURE_STATUS_NONE)
        *graph = NULL;
    return STREW_OK;
}

strew_status cuda_queue_is_capturing(const struct cuda_queue *queue, bool *is_capturing) {
    CUgraph graph = NULL;
    cuuint64_t id = 0;
    TRY(find_capture(queue, &graph, &id));
    *is_capturing = graph != NULL;
    return STREW_OK;
}

static strew_status wait_unless_capturing(const struct cuda_queue *queue) {
    bool is_capturing = false;
    TRY(cuda_queue_is_capturing(queue, &is_capturing));
    if (is_capturing)
        return FAIL(STREW_ERROR_ARGUMENT, "a stream cannot be synced while it is being captured");
    return DRIVER(&device_of(queue)->driver, stream_sync, queue->base.native);
}

void cuda_queue_destroy(struct queue *base) {
    struct cuda_queue *queue = (struct cuda_queue *)base;
    struct cuda_device *device = device_of(queue);
    struct context_scope scope;
    const struct driver *driver =
        context_enter_relaxed(device, &scope) == STREW_OK ? scope.driver : NULL;
    if (driver && base->call > 0)
        wait_unless_capturing(queue);
    faults_release(driver, queue->faults);
    if (driver && queue->fault_settled)
        driver->event_destroy(queue->fault_settled);
    if (driver && queue->own)
        driver->stream_destroy(queue->own);
    if (driver)
        context_leave(&scope, STREW_OK);
    cuda_free(&device->base, queue->scratch.memory);
    captures_release_finished(device);
    free(queue);
}

static strew_status sync_and_report(const struct driver *driver, struct cuda_queue *queue) {
    TRY(wait_unless_capturing(queue));
    queue->is_settling = false;
    strew_status status = faults_take(driver, queue->faults, queue->base.native);
    /* The record must be clear before a graph that shares it is replayed on another stream. */
    if (status == STREW_ERROR_INDEX)
        driver->stream_sync(queue->base.native);
    return status;
}

strew_status cuda_queue_sync(struct queue *queue) {
    struct context_scope scope;
    TRY(context_enter_relaxed(cuda_device_of(queue->device), &scope));
    return context_leave(&scope, sync_and_report(scope.driver, (struct cuda_queue *)queue));
}

strew_status cuda_queue_wait(struct queue *queue) {
    struct context_scope scope;
    TRY(context_enter_relaxed(cuda_device_of(queue->device), &scope));
    return context_leave(&scope, wait_unless_capturing((struct cuda_queue *)queue));
}

/* A call's lowest bad position is only known once the call has finished. */
static strew_status report_if_settled(const struct driver *driver, struct cuda_queue *queue) {
    CUstream stream = queue->base.native;
    CUgraph graph = NULL;
    cuuint64_t id = 0;
    TRY(find_capture(queue, &graph, &id));
    if (graph)
        return STREW_OK;
    CUresult result = queue->is_settling ? driver->event_query(queue->fault_settled)
                                         : driver->stream_query(stream);
    if (result == CUDA_SUCCESS) {
        queue->is_settling = false;
        return faults_take(driver, queue->faults, stream);
    }
    if (result != CUDA_ERROR_NOT_READY)
        return driver_fail(driver, result, queue->is_settling ? "event_query" : "stream_query");
    if (!queue->is_settling)
        TRY(DRIVER(driver, event_record, queue->fault_settled, stream));
    queue->is_settling = true;
    return STREW_OK;
}

strew_status cuda_queue_poll(struct queue *base) {
    struct cuda_queue *queue = (struct cuda_queue *)base;
    if (!faults_are_pending(queue->faults))
        return STREW_OK;
    struct context_scope scope;
    TRY(context_enter_relaxed(device_of(queue), &scope));
    return context_leave(&scope, report_if_settled(scope.driver, queue));
}

strew_status cuda_queue_copy(struct queue *queue, void *to, const void *from, size_t bytes) {
    struct context_scope scope;
    TRY(context_enter(cuda_device_of(queue->device), &scope));
    return context_leave(&scope, DRIVER(scope.driver, memcpy_async, address_of(to),
                                        address_of(from), bytes, queue->native));
}

static strew_status release_scratch(struct cuda_queue *queue) {
    struct context_scope scope;
    TRY(context_enter_relaxed(device_of(queue), &scope));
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
    TRY(find_capture(queue, &graph, &id));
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

strew_status cuda_queue_scratch(struct queue *queue, size_t bytes, void **scratch) {
    struct context_scope scope;
    TRY(context_enter(cuda_device_of(queue->device), &scope));
    return context_leave(&scope, cuda_queue_reserve((struct cuda_queue *)queue, bytes, scratch));
}
