/* Scratch memory on a GPU, from the allocator of the call's own library where it has one.
 *
 * strew asks for scratch while the stream is locked and the GIL is released, where Python must not
 * run. So the request is noted and refused, and the call runs again once it can be granted. */
#ifndef STREW_PYTHON_SCRATCH_H
#define STREW_PYTHON_SCRATCH_H

#include "python/core/site.h"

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

/* For the config of a GPU's runtime. */
void scratch_install(strew_config *config);

struct scratch scratch_for(const struct site *site);

/* strew_run, on a stream that has been entered. Nothing was queued if it sets `wanted`. */
strew_status scratch_run(struct scratch *scratch, const strew_call *call);

/* Takes what was wanted from the library, whose own exception tells of a failure. */
bool scratch_grant(struct scratch *scratch);
void scratch_release(struct scratch *scratch);

#endif
