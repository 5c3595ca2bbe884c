/* Passes on a device: making a step for each, running those, and describing them. */
#ifndef STREW_RUNTIME_PASSES_STEPS_H
#define STREW_RUNTIME_PASSES_STEPS_H

#include "runtime/passes/passes.h"
#include "runtime/problem/backend.h"

/* Leaves a step what remains of `limit` after `taken` bytes. */
strew_status scratch_limit_after(int64_t limit, size_t taken, int64_t *left);

/* For the passes that have none. It sets their `workspace_size` and `alignment`. The terms' limit
 * is that of the whole call. */
strew_status steps_create(struct passes *passes, struct device *device, struct terms terms);

/* What the names stand for in one run. */
struct frame {
    /* The address of a tensor, of the table that the others of a list are reached from, of a struct
     * groups, or of a number's word. */
    void *const *bases;
    void *const *const *tables;    /* of the lists */
    const struct problem *shorter; /* stands in for the last pass's, unless it is NULL */
};

/* Scratch comes from `workspace`, else from the host program's allocator, else from the queue. */
strew_status steps_run(const struct passes *passes, struct queue *queue, const struct frame *frame,
                       void *workspace, const struct hooks *hooks);

/* `names` has the text of each. Release `*text` with free(). */
strew_status steps_explain(const struct passes *passes, const struct settings *settings,
                           const char *const *names, bool with_source, char **text);

#endif
