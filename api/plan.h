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
    bool finds_addresses; /* ahead of the first stage, so that a refused call writes nothing */
    struct sequence sequence;
};

/* `scratch_limit` stands in for the setting. */
strew_status plan_create(strew_runtime *runtime, const struct checked_call *call,
                         const struct settings *settings, int64_t scratch_limit, strew_plan **plan);

#define ANY_ROOM SIZE_MAX

/* A smaller call may prefer a strategy with more scratch than a larger one's workspace has. This
 * takes the best that fits in `room` bytes, or if none does the usual one. */
strew_status plan_create_within(strew_runtime *runtime, const strew_call *call, size_t room,
                                strew_plan **plan);

static inline bool options_lack_room(const strew_options *options, const strew_plan *plan) {
    return options->workspace && options->workspace_size < plan->workspace_size;
}

/* The plan that builds groups. Its messages name the operation or the problem. */
strew_status plan_create_for_groups(strew_runtime *runtime, const strew_tensor *index,
                                    int64_t destinations, const strew_index_rules *rules,
                                    strew_plan **plan);

/* The addresses in a call that has passed its check. */
strew_buffers call_buffers(const struct whole_call *whole);

/* What a run has less of than its plan. */
struct cut {
    int64_t length;       /* of the index's leading axis, or -1 */
    int64_t destinations; /* that offsets name, or -1 */
};

#define AS_PLANNED ((struct cut){-1, -1})

/* Checks the addresses and runs the steps. Messages do not yet name the operation. */
strew_status plan_run(const strew_plan *plan, strew_stream *stream, const strew_buffers *given,
                      struct cut cut);

#endif
