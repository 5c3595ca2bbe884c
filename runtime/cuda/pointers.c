#include "runtime/cuda/pointers.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "runtime/error.h"

/* The kernel tries the read, where a fault is only an error. */
static bool is_hidden_from_host(const void *pointer) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    bool is_hidden = write(ends[1], pointer, 1) < 0 && errno == EFAULT;
    close(ends[0]);
    close(ends[1]);
    return is_hidden;
}

static strew_status check_pointer(const struct cuda_queue *queue, const char *name,
                                  const void *pointer) {
    const struct driver *driver = &cuda_device_of(queue->base.device)->driver;
    CUdeviceptr on_device = 0;
    CUresult result = driver->pointer_get_attribute(&on_device, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                                    address_of(pointer));
    if (result != CUDA_ERROR_INVALID_VALUE && result != CUDA_ERROR_INVALID_CONTEXT)
        return driver_check(driver, result, "pointer_get_attribute");

    /* What a graph allocates is a bare address until the graph runs, and unknown to the driver. */
    bool is_capturing = false;
    TRY(cuda_queue_is_capturing(queue, &is_capturing));
    if (is_capturing && is_hidden_from_host(pointer))
        return STREW_OK;
    return FAIL(
        STREW_ERROR_ARGUMENT,
        "%s at %p is not memory that this GPU can reach; use device, pinned or managed memory",
        name, pointer);
}

strew_status cuda_check_address(struct queue *queue, const char *name, const void *address) {
    struct context_scope scope;
    TRY(context_enter(cuda_device_of(queue->device), &scope));
    return context_leave(&scope, check_pointer((struct cuda_queue *)queue, name, address));
}

static strew_status check_fused_pointers(const struct cuda_queue *queue,
                                         const struct problem *problem,
                                         const struct buffers *buffers) {
    const struct fused *fused = &problem->fused;
    if (fused->offsets_dtype)
        TRY(check_pointer(queue, "offsets", buffers->offsets));
    if (fused->source_dtype && problem->entry.size > 0)
        TRY(check_pointer(queue, "source_index", buffers->source));
    if (fused->weights_dtype && problem->entry.size > 0)
        TRY(check_pointer(queue, "weights", buffers->weights));
    if (fused->has_arg && problem->place.size > 0)
        TRY(check_pointer(queue, "arg", buffers->arg));
    if (fused->has_arrivals && problem->place.size > 0)
        TRY(check_pointer(queue, "count", buffers->arrivals));
    return STREW_OK;
}

strew_status cuda_check_buffers(const struct cuda_queue *queue, const struct problem *problem,
                                const struct buffers *buffers, bool has_workspace) {
    bool is_gather = problem->direction == DIRECTION_GATHER;
    bool is_scatter = problem->direction == DIRECTION_SCATTER;
    bool has_entries = problem->entry.size > 0;
    bool has_places = problem->place.size > 0;
    if (is_gather ? has_entries : is_scatter && has_places)
        TRY(check_pointer(queue, "out", buffers->out));
    if (has_places && (is_gather || problem->start == START_DATA))
        TRY(check_pointer(queue, "data", buffers->data));
    if (has_entries && problem->components.count > 0 && !problem->has_groups)
        TRY(check_pointer(queue, "index", buffers->index));
    if (has_entries && is_scatter &&
        (!problem->fused.source_dtype || problem->fused.source_extent > 0))
        TRY(check_pointer(queue, "updates", buffers->updates));
    TRY(check_fused_pointers(queue, problem, buffers));
    return has_workspace ? check_pointer(queue, "workspace", buffers->workspace) : STREW_OK;
}
