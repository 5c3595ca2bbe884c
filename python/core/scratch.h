/* Scratch memory on a GPU, from the allocator of the call's own library where it has one.
 *
 * strew asks for scratch while the stream is locked and the GIL is released, where Python must not
 * run. So the request is noted and refused, and the call runs again once it can be granted. */
#ifndef STREW_PYTHON_SCRATCH_H
#define STREW_PYTHON_SCRATCH_H

#include "python/core/site.h"

/* For the config of a GPU's runtime. */
void scratch_install(strew_config *config);

/* It runs without the GIL. It may ask for scratch once, and queues nothing if that is refused. */
typedef strew_status queue_work(strew_stream *stream, const void *work);

/* Waits too, if the site must. An earlier call's bad index is raised instead of running. */
bool run_with_scratch(const struct site *site, queue_work *queue, const void *work);

#endif
