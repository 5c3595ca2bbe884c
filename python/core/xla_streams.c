#include "python/core/xla_streams.h"

#include <stdlib.h>

enum { CPU = XLA_DEVICE_CPU, MOST_GPUS = 1024 };

static strew_runtime *_Atomic runtimes[MOST_GPUS - CPU];
static struct xla_stream *_Atomic streams; /* it only grows, so a check reads it unlocked */
static pthread_mutex_t growing = PTHREAD_MUTEX_INITIALIZER;
static _Atomic unsigned settings;

bool xla_runtime_attach(int device, strew_runtime *runtime) {
    bool has_room = device >= CPU && device < MOST_GPUS;
    if (has_room)
        runtimes[device - CPU] = runtime;
    return has_room;
}

strew_runtime *xla_runtime_of(int device) {
    return device >= CPU && device < MOST_GPUS ? runtimes[device - CPU] : NULL;
}

static struct xla_stream *find(const strew_runtime *runtime, const void *native) {
    struct xla_stream *stream = streams;
    while (stream && (stream->runtime != runtime || stream->native != native))
        stream = stream->next;
    return stream;
}

static struct xla_stream *find_or_add(strew_runtime *runtime, void *native) {
    pthread_mutex_lock(&growing);
    struct xla_stream *stream = find(runtime, native);
    if (!stream && (stream = malloc(sizeof *stream))) {
        *stream = (struct xla_stream){streams, runtime, native, .lock = PTHREAD_MUTEX_INITIALIZER};
        streams = stream;
    }
    pthread_mutex_unlock(&growing);
    return stream;
}

strew_status xla_stream_enter(strew_runtime *runtime, void *native, struct xla_stream **entered) {
    struct xla_stream *stream = find_or_add(runtime, native);
    if (!stream)
        return STREW_OK;
    pthread_mutex_lock(&stream->lock);
    unsigned now = settings;
    if (stream->settings != now)
        xla_plans_clear(&stream->plans);
    stream->settings = now;
    strew_status status =
        stream->handle ? STREW_OK : strew_stream_wrap(runtime, native, &stream->handle);
    if (status == STREW_OK)
        *entered = stream;
    else
        xla_stream_leave(stream);
    return status;
}

void xla_stream_leave(struct xla_stream *stream) {
    pthread_mutex_unlock(&stream->lock);
}

void xla_settings_changed(void) {
    settings++;
}

strew_status xla_streams_check(bool wait) {
    strew_status status = STREW_OK;
    for (struct xla_stream *stream = streams; stream && status == STREW_OK; stream = stream->next) {
        if (stream->runtime == xla_runtime_of(CPU))
            continue;
        /* Not under the lock: the device may be waiting for work that needs this stream. */
        status = wait ? strew_runtime_sync(stream->runtime) : STREW_OK;
        pthread_mutex_lock(&stream->lock);
        if (status == STREW_OK && stream->handle)
            status = strew_stream_poll(stream->handle);
        xla_stream_leave(stream);
    }
    return status;
}
