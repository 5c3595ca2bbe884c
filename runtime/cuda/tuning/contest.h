/* Finding the fastest way to run a problem by trying the promising ones. */
#ifndef STREW_RUNTIME_CUDA_TUNING_CONTEST_H
#define STREW_RUNTIME_CUDA_TUNING_CONTEST_H

#include "runtime/problem/backend.h"

struct contest {
    struct queue *queue; /* of a CUDA device. It is waited for, and nothing runs on it */
    const struct problem *problem;
    const char *line;          /* the call as text, for the record */
    struct settings *settings; /* `strategy` and `block_threads` are overwritten */
    bool replaces_record;
    /* Times the call under the settings as they stand. */
    strew_status (*time)(void *user, double *microseconds);
    void *user;
    struct text *report;
};

/* Records the winner. */
strew_status contest_run(const struct contest *contest);

#endif
