/* Timing a plan on the caller's inputs, but with outputs and a stream that nobody else sees. */
#ifndef STREW_API_DEPLOY_REHEARSAL_H
#define STREW_API_DEPLOY_REHEARSAL_H

#include "api/call/view.h"
#include "api/runtime/runtime.h"
#include "runtime/passes/steps.h"

struct stand_in {
    const struct view *view;
    void **address; /* the output's in the call, until the first timing redirects it */
    void *memory;
};

/* staging.h fills one in. */
struct rehearsal {
    strew_runtime *runtime;
    strew_status (*run)(const void *call, strew_stream *stream);
    const void *call;
    struct passes *passes; /* of a plan that only the rehearsal runs */
    struct stand_in outputs[STREW_FORMULA_MAX_NAMES];
    int output_count;
    strew_stream *stream; /* NULL until the first timing */
};

/* Times the whole plan, with that pass's step made under `settings`. */
strew_status rehearsal_time(struct rehearsal *rehearsal, int number,
                            const struct settings *settings, double *microseconds);

void rehearsal_release(struct rehearsal *rehearsal);

#endif
