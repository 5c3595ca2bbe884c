/* Where a run's scratch memory comes from. */
#ifndef STREW_API_RUN_SCRATCH_H
#define STREW_API_RUN_SCRATCH_H

#include "api/runtime/runtime.h"

/* Leaves a step what remains of `limit` after `taken` bytes. */
strew_status scratch_limit_after(int64_t limit, size_t taken, int64_t *left);

/* The caller's own, which may be NULL. */
strew_status workspace_check(const void *workspace, size_t size, size_t needed);

typedef strew_status scratch_user_fn(const void *run, void *scratch);

/* Calls `use` with memory from the host program's allocator, which the runtime must have. */
strew_status scratch_borrow(const strew_runtime *runtime, struct queue *queue, size_t size,
                            scratch_user_fn *use, const void *run);

#endif
