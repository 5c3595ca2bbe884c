/* A checked call, with a step for each of its passes. */
#ifndef STREW_API_RUN_PLAN_H
#define STREW_API_RUN_PLAN_H

#include "api/lower/passes.h"
#include "api/runtime/runtime.h"
#include "runtime/labels/label.h"
#include "runtime/passes/steps.h"

struct strew_plan {
    strew_runtime *runtime;
    struct checked_call call; /* it owns the reducer's source */
    bool finds_addresses;     /* ahead of the first pass, so that a refused call writes nothing */
    struct passes passes;
    struct label label; /* none in those of direct calls, which calls of any label share */
};

struct strew_groups {
    struct groups_shape shape;
    strew_plan *build; /* holds the runtime */
    void *memory;
    struct groups arrays;
    int64_t entries;
    int64_t offset_count;
    int64_t slots;
    strew_tensor offsets, order;
    strew_tensor inverse, padded_offsets, padded_order, block_destinations; /* with routes */
};

/* A plan whose passes have no steps yet. Destroy it even after a failure. */
strew_status plan_draft(strew_runtime *runtime, const struct checked_call *call,
                        const struct settings *settings, strew_plan **plan);

#define ANY_ROOM SIZE_MAX

/* Under the runtime's settings, and for any manifest. Its messages name the operation or the
 * problem.
 *
 * A smaller call may prefer a strategy with more scratch than a larger one's workspace has. So this
 * takes the best that fits in `room` bytes, or if none does the usual one. */
strew_status plan_create_within(strew_runtime *runtime, const struct checked_call *call,
                                size_t room, strew_plan **plan);

/* Planning that ends so goes into a manifest, or lacks a kernel. outcome_note then adds the call's
 * line to any manifest, starts a failure's message with it, releases it, and returns `status`. */
bool outcome_needs_line(strew_status status, const struct settings *settings);
strew_status outcome_note(strew_status status, char *line, const struct settings *settings);

/* What changes from run to run. */
struct arguments {
    void *bases[NAME_COUNT];
    void *workspace;
    size_t workspace_size;
    const strew_groups *groups;
    /* What this run has less of than its plan, or -1. */
    int64_t length;       /* of the index's leading axis */
    int64_t destinations; /* that offsets name */
};

/* The caller's own, which may be NULL. */
strew_status workspace_check(const void *workspace, size_t size, size_t needed);

/* Those in a call that has passed its check. */
struct arguments call_arguments(const struct whole_call *call);

/* Checks the addresses, which it may change, and runs the steps. Messages do not yet name the
 * operation. */
strew_status plan_run(const strew_plan *plan, struct queue *queue, struct arguments *given);

#endif
