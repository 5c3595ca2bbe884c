/* Which CUDA stream a handle names, and in which context.
 *
 * A default handle names another stream in each green context, and CU_STREAM_PER_THREAD also in
 * each thread. A queue's calls share scratch memory, so an event keeps them in order across those.
 */
#ifndef STREW_RUNTIME_CUDA_QUEUE_STREAM_H
#define STREW_RUNTIME_CUDA_QUEUE_STREAM_H

#include "runtime/cuda/driver/context.h"

struct cuda_stream {
    struct cuda_device *device;
    CUstream handle;
    CUcontext context;   /* for a default handle, that of its latest use */
    bool is_fleeting;    /* the handle may name another stream next time, and this one be gone */
    CUevent handover;    /* follows the latest use while the stream is fleeting */
    uint64_t syncs_seen; /* the device's sync_started at the end of the latest use */
};

/* Refuses a stream whose context cannot run the device's kernels. Call it in the device's context,
 * and close the stream even after a failure. */
strew_status stream_open(struct cuda_device *device, CUstream handle, struct cuda_stream *stream);
void stream_close(struct cuda_stream *stream);

/* Makes the stream's context current, and puts what follows behind the stream's earlier work. */
strew_status cuda_stream_enter(struct cuda_stream *stream, struct context_scope *scope);
strew_status cuda_stream_leave(struct cuda_stream *stream, struct context_scope *scope,
                               strew_status status);

/* Sets `*graph` to NULL unless the stream is being captured. `id` may be NULL. */
strew_status stream_find_capture(const struct cuda_stream *stream, CUgraph *graph, cuuint64_t *id);

/* Whether it has fewer multiprocessors than the card. */
static inline bool stream_is_green(const struct cuda_stream *stream) {
    return stream->context != stream->device->context;
}

/* Whether a wait for the whole device has followed its latest use. */
static inline bool stream_is_drained(const struct cuda_stream *stream) {
    return stream->device->sync_finished > stream->syncs_seen;
}

#endif
