#include "api/run/stream.h"

#include <stdlib.h>

static const struct backend *backend_of(const strew_stream *stream) {
    return stream->runtime->device->backend;
}

static strew_status stream_create(strew_runtime *runtime, void *const *wrapped,
                                  strew_stream **stream) {
    strew_stream *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    struct device *device = runtime->device;
    strew_status status = device->backend->queue_create(device, wrapped, &made->queue);
    if (status != STREW_OK) {
        free(made);
        return status;
    }
    made->queue->labels = &made->labels;
    made->runtime = runtime_retain(runtime);
    *stream = made;
    return STREW_OK;
}

strew_status strew_stream_create(strew_runtime *runtime, strew_stream **stream) {
    REQUIRE(stream);
    *stream = NULL;
    REQUIRE(runtime);
    return stream_create(runtime, NULL, stream);
}

strew_status strew_stream_wrap(strew_runtime *runtime, void *cuda_stream, strew_stream **stream) {
    REQUIRE(stream);
    *stream = NULL;
    REQUIRE(runtime);
    return stream_create(runtime, &cuda_stream, stream);
}

void strew_stream_destroy(strew_stream *stream) {
    if (!stream)
        return;
    backend_of(stream)->queue_destroy(stream->queue);
    plan_table_clear(&stream->plans);
    strew_runtime_destroy(stream->runtime);
    free(stream);
}

void *strew_stream_native(const strew_stream *stream) {
    return stream ? stream->queue->native : NULL;
}

strew_status strew_stream_sync(strew_stream *stream) {
    REQUIRE(stream);
    return backend_of(stream)->queue_sync(stream->queue);
}

strew_status strew_stream_poll(strew_stream *stream) {
    REQUIRE(stream);
    return backend_of(stream)->queue_poll(stream->queue);
}

strew_status strew_copy(strew_stream *stream, void *to, const void *from, size_t bytes) {
    REQUIRE(stream);
    if (bytes == 0)
        return STREW_OK;
    REQUIRE(to);
    REQUIRE(from);
    return backend_of(stream)->copy(stream->queue, to, from, bytes);
}
