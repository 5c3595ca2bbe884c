#include "api/run/scratch.h"

#include "api/call/require.h"

strew_status scratch_limit_after(int64_t limit, size_t taken, int64_t *left) {
    if (limit > 0 && taken >= (size_t)limit)
        return FAIL(STREW_ERROR_MEMORY,
                    "this call needs over %zu bytes of scratch memory, but scratch_limit is %lld; "
                    "raise the limit, or split the call",
                    taken, (long long)limit);
    *left = limit ? limit - (int64_t)taken : 0;
    return STREW_OK;
}

strew_status workspace_check(const void *workspace, size_t size, size_t needed) {
    if (workspace && size < needed)
        return REFUSE("the workspace has %zu bytes, and %zu are needed", size, needed);
    if ((uintptr_t)workspace % 16)
        return REFUSE("the workspace at %p must be aligned to 16 bytes", workspace);
    return STREW_OK;
}

strew_status scratch_borrow(const strew_runtime *runtime, struct queue *queue, size_t size,
                            scratch_user_fn *use, const void *run) {
    const struct hooks *hooks = &runtime->hooks;
    void *scratch = hooks->acquire(hooks->allocator_user, size, queue->native);
    if (!scratch)
        return FAIL(STREW_ERROR_MEMORY, "the host's allocator has no %zu bytes of scratch", size);
    strew_status status = (uintptr_t)scratch % 16
                              ? REFUSE("the host's allocator must align scratch to 16 bytes")
                              : use(run, scratch);
    if (hooks->release)
        hooks->release(hooks->allocator_user, scratch, size, queue->native);
    return status;
}
