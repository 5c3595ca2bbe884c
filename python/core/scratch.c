#include "python/core/scratch.h"

#include "python/core/driver.h"

/* Each stream keeps this much, because asking a library takes as long as a small call. */
enum { SMALL_BYTES = 2 << 20 };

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

struct scratch scratch_for(const struct site *site) {
    return (struct scratch){.site = site,
                            .has_allocator = library_hook(site->library, HOOK_SCRATCH)};
}

strew_status scratch_run(struct scratch *scratch, const strew_call *call) {
    scratch->wanted = 0;
    running = scratch;
    strew_status status = strew_run(scratch->site->stream->handle, call);
    running = NULL;
    if (scratch->in_graph)
        driver_free(scratch->site->native_stream, scratch->in_graph);
    return status;
}

bool scratch_grant(struct scratch *scratch) {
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

void scratch_release(struct scratch *scratch) {
    Py_CLEAR(scratch->owner);
}
