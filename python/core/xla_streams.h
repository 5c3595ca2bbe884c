/* strew's side of each stream that XLA has called it on. These last as long as the process.
 *
 * Any thread may call this. Nothing here needs the GIL or sets an exception, because a thread of
 * XLA's that waited for Python could wait for ever. */
#ifndef STREW_PYTHON_XLA_STREAMS_H
#define STREW_PYTHON_XLA_STREAMS_H

#include <pthread.h>

#include "python/core/xla_plans.h"

enum { XLA_DEVICE_CPU = -1 }; /* other devices are CUDA's ordinals */

struct xla_stream {
    struct xla_stream *next;
    strew_runtime *runtime;
    void *native;
    pthread_mutex_t lock; /* of the rest */
    strew_stream *handle;
    struct xla_plans plans;
    unsigned settings; /* how often they had changed when the plans were made */
};

/* The runtime must never be destroyed. False if there is no room for that device. */
bool xla_runtime_attach(int device, strew_runtime *runtime);
strew_runtime *xla_runtime_of(int device);

/* The stream is then locked. If there is none though the status is STREW_OK, memory ran out. */
strew_status xla_stream_enter(strew_runtime *runtime, void *native, struct xla_stream **entered);
void xla_stream_leave(struct xla_stream *stream);

/* Each stream then plans afresh. */
void xla_settings_changed(void);

/* Reports a bad index from any stream on a GPU. */
strew_status xla_streams_check(bool wait);

#endif
