#include "runtime/cuda/queue/pointers.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "runtime/base/error.h"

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

static strew_status find_address(const struct cuda_stream *stream, struct named_address named) {
    const struct driver *driver = &stream->device->driver;
    CUdeviceptr on_device = 0;
    CUresult result = driver->pointer_get_attribute(&on_device, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                                    address_of(*named.address));
    /* Some systems map registered host memory at another address than the host's. */
    if (result == CUDA_SUCCESS)
        *named.address = pointer_from(on_device);
    if (result != CUDA_ERROR_INVALID_VALUE && result != CUDA_ERROR_INVALID_CONTEXT)
        return driver_check(driver, result, "pointer_get_attribute");

    /* What a graph allocates is a bare address until the graph runs, and unknown to the driver. */
    CUgraph graph = NULL;
    TRY(stream_find_capture(stream, &graph, NULL));
    if (graph && is_hidden_from_host(*named.address))
        return STREW_OK;
    return FAIL(
        STREW_ERROR_ARGUMENT,
        "%s at %p is not memory that this GPU can reach; use device, pinned or managed memory",
        named.name, *named.address);
}

strew_status cuda_find_addresses(struct queue *queue, const struct named_address *addresses,
                                 int count) {
    struct context_scope scope;
    TRY(context_enter(cuda_device_of(queue->device), &scope));
    strew_status status = STREW_OK;
    for (int i = 0; i < count && status == STREW_OK; i++)
        status = find_address(&((struct cuda_queue *)queue)->stream, addresses[i]);
    return context_leave(&scope, status);
}
