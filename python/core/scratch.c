#include "python/core/scratch.h"

#include "python/core/driver.h"

/* Each stream keeps this much, because asking a library takes as long as a small call. */
enum { SMALL_BYTES = 2 << 20 };

/* One call's. */
struct scratch {
    const struct site *site;
    bool has_allocator; /* until the site's library declines */
    uint64_t capture;
    size_t wanted; /* the bytes of a request that was refused */
    size_t size;
    void *memory;
    PyObject *owner;
    void *in_graph;
};

static _Thread_local struct scratch *running;

static void *reserve(strew_runtime *runtime, struct buffer *buffer, size_t bytes) {
    if (buffer->size < bytes) {
        strew_free(runtime, buffer->memory);
        buffer->size = strew_alloc(runtime, bytes, &buffer->memory) == STREW_OK ? bytes : 0;
    }
    return buffer->memory;
}

static void *from_library(struct scratch *scratch, size_t bytes) {
    if (scratch->size >= bytes)
        return scratch->memory;
    scratch->wanted = bytes;
    return NULL;
}

/* A graph may be replayed on any stream at any time, so it shares no memory with other calls. */
static void *for_graph(struct scratch *scratch, size_t bytes) {
    if (scratch->has_allocator)
        return from_library(scratch, bytes);
    return scratch->in_graph = driver_alloc(scratch->site->native_stream, bytes);
}

static void *acquire(void *Py_UNUSED(user), size_t bytes, void *native_stream) {
    struct scratch *scratch = running;
    struct stream *stream = scratch->site->stream;
    scratch->capture = driver_capture_of(native_stream);
    if (scratch->capture)
        return for_graph(scratch, bytes);
    if (bytes <= SMALL_BYTES && reserve(stream->runtime, &stream->small_scratch, SMALL_BYTES))
        return stream->small_scratch.memory;
    if (scratch->has_allocator)
        return from_library(scratch, bytes);
    return reserve(stream->runtime, &stream->large_scratch, bytes);
}

void scratch_install(strew_config *config) {
    strew_config_set_allocator(config, acquire, NULL, NULL);
}

static strew_status attempt(struct scratch *scratch, queue_work *queue, const void *work) {
    scratch->wanted = 0;
    running = scratch;
    strew_status status = queue(scratch->site->stream->handle, work);
    running = NULL;
    if (scratch->in_graph)
        driver_free(scratch->site->native_stream, scratch->in_graph);
    return status;
}

/* Takes what was wanted from the library, whose own exception tells of a failure. */
static bool grant(struct scratch *scratch) {
    Py_CLEAR(scratch->owner);
    scratch->owner = PyObject_CallFunction(
        library_hook(scratch->site->library, HOOK_SCRATCH), "inK", scratch->site->device,
        (Py_ssize_t)scratch->wanted, (unsigned long long)scratch->capture);
    if (scratch->owner == Py_None) {
        scratch->has_allocator = false;
        return true;
    }
    PyObject *address = scratch->owner ? PyTuple_GetItem(scratch->owner, 0) : NULL;
    scratch->memory = address ? PyLong_AsVoidPtr(address) : NULL;
    scratch->size = scratch->wanted;
    return !PyErr_Occurred();
}

static bool run(struct scratch *scratch, queue_work *queue, const void *work) {
    struct stream *stream = scratch->site->stream;
    for (;;) {
        PyThreadState *thread = stream_enter(stream);
        strew_status status = strew_stream_poll(stream->handle);
        if (status == STREW_OK)
            status = attempt(scratch, queue, work);
        if (status != STREW_ERROR_MEMORY || !scratch->wanted)
            return stream_leave(stream, thread, status, scratch->site->must_wait);
        stream_leave(stream, thread, STREW_OK, false);
        if (!grant(scratch))
            return false;
    }
}

bool run_with_scratch(const struct site *site, queue_work *queue, const void *work) {
    struct scratch scratch = {.site = site,
                              .has_allocator = library_hook(site->library, HOOK_SCRATCH)};
    bool ran = run(&scratch, queue, work);
    Py_XDECREF(scratch.owner);
    return ran;
}
