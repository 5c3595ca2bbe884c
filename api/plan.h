/* A checked call and its steps. */
#ifndef STREW_API_PLAN_H
#define STREW_API_PLAN_H

#include "api/sequence.h"
#include "runtime/backend.h"
#include "strew/plan.h"

struct strew_plan {
    strew_runtime *runtime;
    struct checked_call call; /* its options' pointers are not kept alive */
    char *reducer_source;     /* the copy that the problems point to */
    size_t workspace_size;
    size_t alignment;
    bool checks_addresses; /* ahead of the first stage, so that a refused call writes nothing */
    struct sequence sequence;
};

strew_status plan_create(strew_runtime *runtime, const struct checked_call *call,
                         const struct settings *settings, strew_plan **plan);

/* The plan that builds groups. Its messages name the operation or the problem. */
strew_status plan_create_for_groups(strew_runtime *runtime, const strew_tensor *index,
                                    int64_t destinations, const strew_index_rules *rules,
                                    strew_plan **plan);

/* The addresses in a call that has passed its check. */
strew_buffers call_buffers(const strew_call *call);

/* The length of a run that is not shorter than planned. */
enum { FULL_LENGTH = -1 };

/* Checks the addresses and runs the steps. Messages do not yet name the operation. */
strew_status plan_run(const strew_plan *plan, strew_stream *stream, const strew_buffers *given,
                      int64_t length);

#endif
