/* Streams and events. Work runs within the call that queues it, unless a test holds the stream up
 * with cuStreamWaitValue32, as it can a real one. */
#include <string.h>

#include "tests/host_driver/driver.h"

enum { PATIENCE_IN_PAUSES = 10000 };

/* The legacy stream, then one for each thread that asks, in turn. */
enum { DEFAULT_STREAMS = 16 };
static struct CUstream_st default_streams[DEFAULT_STREAMS];

static struct CUstream_st *thread_stream(void) {
    static int threads;
    static _Thread_local int number;
    if (number == 0)
        number = 1 + threads++ % (DEFAULT_STREAMS - 1);
    return &default_streams[number];
}

struct CUstream_st *stream_find(CUstream handle) {
    if (!handle || handle == CU_STREAM_LEGACY)
        return &default_streams[0];
    if (handle == CU_STREAM_PER_THREAD)
        return thread_stream();
    return object_is(handle, OBJECT_STREAM) ? handle : NULL;
}

void work_append(struct work **list, const struct work *work) {
    while (*list)
        list = &(*list)->next;
    *list = memcpy(require_memory(1, work->size), work, work->size);
    (*list)->next = NULL;
}

/* Returns whether the stream is idle. */
static bool advance(CUstream stream) {
    while (stream->queue && stream->queue->run(stream->queue)) {
        struct work *done = stream->queue;
        stream->queue = done->next;
        free(done);
    }
    return !stream->queue;
}

/* Of all streams, if `only` is NULL. */
static bool advance_all(CUstream only) {
    bool is_idle = true;
    for (CUstream stream = default_streams; stream < default_streams + DEFAULT_STREAMS; stream++)
        if (!advance(stream))
            is_idle = is_idle && only && only != stream;
    for (struct object *object = host_objects; object; object = object->next)
        if (object->kind == OBJECT_STREAM && !advance((CUstream)object))
            is_idle = is_idle && only && only != (CUstream)object;
    return is_idle;
}

static void drain(CUstream only) {
    for (int pauses = 0; !advance_all(only); pauses++) {
        REQUIRE(pauses < PATIENCE_IN_PAUSES, "a call waits for a stream that is held up");
        call_pause();
    }
}

void streams_advance(void) {
    advance_all(NULL);
}

void streams_drain(void) {
    drain(NULL);
}

CUresult stream_submit(CUstream handle, const struct work *work) {
    CUstream stream = stream_find(handle);
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    if (stream->capture)
        return capture_add(stream->capture, work);
    work_append(&stream->queue, work);
    advance(stream);
    return CUDA_SUCCESS;
}

CUresult host_stream_create(CUstream *stream, unsigned flags) {
    ENTER(CALL_IN_CONTEXT);
    (void)flags;
    *stream = object_create(OBJECT_STREAM, sizeof **stream, NULL);
    return CUDA_SUCCESS;
}

CUresult host_stream_destroy(CUstream stream) {
    ENTER(CALL_IN_CONTEXT | CALL_RELEASES);
    REQUIRE(object_is(stream, OBJECT_STREAM), "%p is no stream", (void *)stream);
    drain(stream);
    object_destroy(stream);
    return entry.result;
}

CUresult host_stream_get_context(CUstream handle, CUcontext *context) {
    ENTER(CALL_IN_CONTEXT);
    CUstream stream = stream_find(handle);
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    *context = stream->object.context ? stream->object.context : context_current();
    return CUDA_SUCCESS;
}

CUresult host_stream_get_green_context(CUstream handle, void **green) {
    ENTER(CALL_IN_CONTEXT);
    *green = NULL;
    return stream_find(handle) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult host_context_sync(void) {
    ENTER(CALL_IN_CONTEXT | CALL_UNSAFE_IN_CAPTURE);
    drain(NULL);
    return CUDA_SUCCESS;
}

static CUresult check_waitable(CUstream stream) {
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    return stream->capture ? capture_invalidate(stream->capture) : CUDA_SUCCESS;
}

CUresult host_stream_sync(CUstream handle) {
    ENTER(CALL_IN_CONTEXT | CALL_UNSAFE_IN_CAPTURE);
    CUstream stream = stream_find(handle);
    CUresult result = check_waitable(stream);
    if (result == CUDA_SUCCESS)
        drain(stream);
    return result;
}

CUresult host_stream_query(CUstream handle) {
    ENTER(CALL_IN_CONTEXT | CALL_UNSAFE_IN_CAPTURE);
    CUstream stream = stream_find(handle);
    CUresult result = check_waitable(stream);
    return result == CUDA_SUCCESS && stream->queue ? CUDA_ERROR_NOT_READY : result;
}

struct wait {
    struct work work;
    const uint32_t *word;
    uint32_t value;
};

static bool run_wait(const struct work *work) {
    const struct wait *wait = (const struct wait *)work;
    return __atomic_load_n(wait->word, __ATOMIC_ACQUIRE) >= wait->value;
}

CUresult host_stream_wait_value(CUstream stream, CUdeviceptr address, cuuint32_t value,
                                unsigned flags) {
    ENTER(CALL_IN_CONTEXT);
    REQUIRE(flags == CU_STREAM_WAIT_VALUE_GEQ, "the host driver knows no other wait");
    struct wait wait = {{.size = sizeof wait, .run = run_wait}, pointer_from(address), value};
    return stream_submit(stream, &wait.work);
}

struct CUevent_st {
    struct object object;
    uint64_t recorded;
    uint64_t reached;
    bool is_captured;
};

struct record {
    struct work work;
    uint64_t event_serial;
    uint64_t number;
};

/* An event may be destroyed before it is reached. */
static bool run_record(const struct work *work) {
    const struct record *record = (const struct record *)work;
    CUevent event = object_by_serial(record->event_serial);
    if (event && event->reached < record->number)
        event->reached = record->number;
    return true;
}

CUresult host_event_create(CUevent *event, unsigned flags) {
    ENTER(CALL_IN_CONTEXT);
    (void)flags;
    *event = object_create(OBJECT_EVENT, sizeof **event, NULL);
    return CUDA_SUCCESS;
}

CUresult host_event_destroy(CUevent event) {
    ENTER(CALL_IN_CONTEXT | CALL_RELEASES);
    REQUIRE(object_is(event, OBJECT_EVENT), "%p is no event", (void *)event);
    object_destroy(event);
    return entry.result;
}

CUresult host_event_record(CUevent event, CUstream handle) {
    ENTER(CALL_IN_CONTEXT);
    CUstream stream = stream_find(handle);
    if (!stream || !object_is(event, OBJECT_EVENT))
        return CUDA_ERROR_INVALID_HANDLE;
    event->is_captured = stream->capture != NULL;
    if (event->is_captured)
        return CUDA_SUCCESS;
    struct record record = {
        {.size = sizeof record, .run = run_record}, event->object.serial, ++event->recorded};
    return stream_submit(handle, &record.work);
}

static bool run_event_wait(const struct work *work) {
    const struct record *record = (const struct record *)work;
    CUevent event = object_by_serial(record->event_serial);
    return !event || event->reached >= record->number;
}

CUresult host_stream_wait_event(CUstream handle, CUevent event, unsigned flags) {
    ENTER(CALL_IN_CONTEXT);
    CUstream stream = stream_find(handle);
    if (!stream || !object_is(event, OBJECT_EVENT) || flags)
        return CUDA_ERROR_INVALID_HANDLE;
    if (stream->capture)
        return capture_invalidate(stream->capture);
    struct record wait = {
        {.size = sizeof wait, .run = run_event_wait}, event->object.serial, event->recorded};
    return stream_submit(handle, &wait.work);
}

CUresult host_event_query(CUevent event) {
    ENTER(CALL_IN_CONTEXT | CALL_UNSAFE_IN_CAPTURE);
    if (!object_is(event, OBJECT_EVENT))
        return CUDA_ERROR_INVALID_HANDLE;
    if (event->is_captured)
        return CUDA_ERROR_CAPTURED_EVENT;
    return event->reached == event->recorded ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}
