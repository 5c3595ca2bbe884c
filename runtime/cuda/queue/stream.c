#include "runtime/cuda/queue/stream.h"

#include "runtime/base/error.h"

static bool is_default(CUstream handle) {
    return !handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

static strew_status check_context(struct cuda_stream *stream) {
    struct context_scope scope;
    bool is_part = false;
    TRY(context_enter_other(stream->device, stream->context, &scope));
    TRY(context_leave(&scope, context_is_green_part(stream->device, stream->handle, &is_part)));
    if (!is_part)
        return FAIL(STREW_ERROR_ARGUMENT,
                    "cuda_stream = %p belongs to another device or context than this runtime for "
                    "%s; make a runtime while the stream's context is current",
                    (void *)stream->handle, stream->device->base.name);
    return STREW_OK;
}

strew_status stream_open(struct cuda_device *device, CUstream handle, struct cuda_stream *stream) {
    const struct driver *driver = &device->driver;
    *stream =
        (struct cuda_stream){device, handle, device->context, .syncs_seen = device->sync_started};
    if (is_default(handle))
        return DRIVER(driver, event_create, &stream->handover, CU_EVENT_DISABLE_TIMING);
    TRY(DRIVER(driver, stream_get_context, handle, &stream->context));
    return stream_is_green(stream) ? check_context(stream) : STREW_OK;
}

void stream_close(struct cuda_stream *stream) {
    if (stream->handover)
        stream->device->driver.event_destroy(stream->handover);
}

strew_status stream_find_capture(const struct cuda_stream *stream, CUgraph *graph, cuuint64_t *id) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t unwanted = 0;
    TRY(DRIVER(&stream->device->driver, stream_get_capture_info, stream->handle, &capture,
               id ? id : &unwanted, graph, NULL, NULL));
    if (capture == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
        return FAIL(STREW_ERROR_DRIVER, "the stream's capture has been invalidated; end it first");
    if (capture == CU_STREAM_CAPTURE_STATUS_NONE)
        *graph = NULL;
    return STREW_OK;
}

/* A capture has scratch of its own, and may share no event with work outside it. */
static strew_status hand_over(const struct cuda_stream *stream) {
    CUgraph graph = NULL;
    TRY(stream_find_capture(stream, &graph, NULL));
    return graph ? STREW_OK
                 : DRIVER(&stream->device->driver, event_record, stream->handover, stream->handle);
}

static strew_status take_over(const struct cuda_stream *stream) {
    CUgraph graph = NULL;
    TRY(stream_find_capture(stream, &graph, NULL));
    return graph ? STREW_OK
                 : DRIVER(&stream->device->driver, stream_wait_event, stream->handle,
                          stream->handover, CU_EVENT_WAIT_DEFAULT);
}

/* The caller's own work on a default handle goes to the current context's stream. Strew follows it
 * there if it can, and otherwise takes the device's, as when another card is current. */
static strew_status enter_default(struct cuda_stream *stream, struct context_scope *scope) {
    struct cuda_device *device = stream->device;
    CUcontext current = NULL;
    bool is_green = false;
    TRY(DRIVER(&device->driver, context_get_current, &current));
    if (current && current != device->context)
        TRY(context_is_green_part(device, NULL, &is_green));

    bool was_fleeting = stream->is_fleeting;
    bool is_fleeting = is_green || stream->handle == CU_STREAM_PER_THREAD;
    if (is_fleeting && !was_fleeting) { /* a lasting stream is spared the event until now */
        TRY(context_enter(device, scope));
        TRY(context_leave(scope, hand_over(stream)));
    }
    stream->context = is_green ? current : device->context;
    *scope = (struct context_scope){.driver = &device->driver};
    if (stream->context != current)
        TRY(context_enter(device, scope));
    strew_status status = was_fleeting || is_fleeting ? take_over(stream) : STREW_OK;
    if (status != STREW_OK)
        return context_leave(scope, status);
    stream->is_fleeting = is_fleeting;
    return STREW_OK;
}

strew_status cuda_stream_enter(struct cuda_stream *stream, struct context_scope *scope) {
    return is_default(stream->handle) ? enter_default(stream, scope)
                                      : context_enter_other(stream->device, stream->context, scope);
}

strew_status cuda_stream_leave(struct cuda_stream *stream, struct context_scope *scope,
                               strew_status status) {
    /* After a failure too, since it may have left work queued. */
    strew_status handed = stream->is_fleeting ? hand_over(stream) : STREW_OK;
    stream->syncs_seen = stream->device->sync_started;
    return context_leave(scope, handed == STREW_OK ? status : handed);
}
