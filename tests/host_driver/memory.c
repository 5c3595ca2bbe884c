/* Device memory is the host's heap, in blocks of the exact size, so that ASan sees an overrun. */
#include <string.h>

#include "tests/host_driver/driver.h"
#include "tests/host_driver/fibres.h"

struct block {
    struct object object;
    void *start;
    size_t bytes;
};

static size_t bytes_in_use;

static struct block *block_around(const void *pointer) {
    for (struct object *object = host_objects; object; object = object->next) {
        struct block *block = (struct block *)object;
        if ((object->kind == OBJECT_DEVICE_MEMORY || object->kind == OBJECT_PINNED_MEMORY) &&
            (uintptr_t)pointer - (uintptr_t)block->start < block->bytes)
            return block;
    }
    return NULL;
}

static void block_finish(void *object) {
    struct block *block = object;
    bytes_in_use -= block->bytes;
    free(block->start);
}

static CUresult block_create(enum object_kind kind, size_t bytes, void **start) {
    if (bytes == 0)
        return CUDA_ERROR_INVALID_VALUE;
    size_t capacity = host_control.card.memory;
    if (bytes > capacity || bytes_in_use > capacity - bytes || posix_memalign(start, 256, bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    struct block *block = object_create(kind, sizeof *block, block_finish);
    block->start = memset(*start, HOST_POISON, bytes);
    block->bytes = bytes;
    bytes_in_use += bytes;
    return CUDA_SUCCESS;
}

static void block_destroy(enum object_kind kind, void *start) {
    if (!start)
        return;
    streams_drain();
    struct block *block = block_around(start);
    REQUIRE(block && block->start == start && block->object.kind == kind, "%p is no %s", start,
            object_kind_name(kind));
    object_destroy(block);
}

CUresult host_mem_alloc(CUdeviceptr *address, size_t bytes) {
    ENTER(CALL_IN_CONTEXT | CALL_UNSAFE_IN_CAPTURE);
    void *start = NULL;
    CUresult result = block_create(OBJECT_DEVICE_MEMORY, bytes, &start);
    *address = (uintptr_t)start;
    return result;
}

CUresult host_mem_free(CUdeviceptr address) {
    ENTER(CALL_IN_CONTEXT | CALL_UNSAFE_IN_CAPTURE | CALL_RELEASES);
    block_destroy(OBJECT_DEVICE_MEMORY, pointer_from(address));
    return entry.result;
}

CUresult host_mem_host_alloc(void **start, size_t bytes, unsigned flags) {
    ENTER(CALL_IN_CONTEXT | CALL_UNSAFE_IN_CAPTURE);
    (void)flags;
    return block_create(OBJECT_PINNED_MEMORY, bytes, start);
}

CUresult host_mem_free_host(void *start) {
    ENTER(CALL_IN_CONTEXT | CALL_UNSAFE_IN_CAPTURE | CALL_RELEASES);
    block_destroy(OBJECT_PINNED_MEMORY, start);
    return entry.result;
}

CUresult host_mem_get_info(size_t *available, size_t *total) {
    ENTER(CALL_IN_CONTEXT);
    *total = host_control.card.memory;
    *available = *total - bytes_in_use;
    return CUDA_SUCCESS;
}

CUresult host_pointer_get_attribute(void *value, CUpointer_attribute attribute,
                                    CUdeviceptr address) {
    ENTER(CALL_PLAIN);
    REQUIRE(attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
            "the host driver does not know pointer attribute %d", attribute);
    if (address && pointer_from(address) == host_control.registered)
        address = address_of(host_control.mapped);
    if (!block_around(pointer_from(address)))
        return CUDA_ERROR_INVALID_VALUE;
    *(CUdeviceptr *)value = address;
    return CUDA_SUCCESS;
}

/* A range that starts in no block is pageable memory, of which the driver knows nothing. */
static bool overruns_block(const void *start, size_t bytes) {
    const struct block *block = block_around(start);
    return block && bytes > block->bytes - ((uintptr_t)start - (uintptr_t)block->start);
}

/* A copy, or without `from` a fill. */
struct transfer {
    struct work work;
    void *to;
    const void *from;
    size_t bytes;
    unsigned char value;
};

static bool run_transfer(const struct work *work) {
    const struct transfer *transfer = (const struct transfer *)work;
    if (transfer->from)
        memcpy(transfer->to, transfer->from, transfer->bytes);
    else
        memset(transfer->to, transfer->value, transfer->bytes);
    return true;
}

static CUresult submit_transfer(CUstream stream, struct transfer transfer) {
    if (transfer.bytes == 0)
        return CUDA_SUCCESS;
    if (!transfer.to || overruns_block(transfer.to, transfer.bytes) ||
        overruns_block(transfer.from, transfer.bytes))
        return CUDA_ERROR_INVALID_VALUE;
    transfer.work = (struct work){.size = sizeof transfer, .run = run_transfer};
    return stream_submit(stream, &transfer.work);
}

CUresult host_memcpy_async(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER(CALL_IN_CONTEXT);
    if (!from && bytes)
        return CUDA_ERROR_INVALID_VALUE;
    return submit_transfer(
        stream,
        (struct transfer){.to = pointer_from(to), .from = pointer_from(from), .bytes = bytes});
}

CUresult host_memset_async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
    ENTER(CALL_IN_CONTEXT);
    if (!block_around(pointer_from(to)) && bytes)
        return CUDA_ERROR_INVALID_VALUE;
    return submit_transfer(
        stream, (struct transfer){.to = pointer_from(to), .bytes = bytes, .value = value});
}
