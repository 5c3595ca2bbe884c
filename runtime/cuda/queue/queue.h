/* A CUDA stream with its scratch memory and its record of bad indices. */
#ifndef STREW_RUNTIME_CUDA_QUEUE_QUEUE_H
#define STREW_RUNTIME_CUDA_QUEUE_QUEUE_H

#include "runtime/cuda/queue/faults.h"
#include "runtime/cuda/queue/stream.h"

struct scratch {
    void *memory;
    size_t size;
};

struct cuda_queue {
    struct queue base;
    struct cuda_stream stream;
    CUstream own; /* NULL if the stream is the caller's */
    struct faults *faults;
    CUevent fault_settled; /* follows all calls queued when a poll first saw a fault */
    bool is_settling;
    struct scratch scratch;
    cuuint64_t capture_id; /* plus one, of the latest capture, which owns `capture_scratch` */
    struct scratch capture_scratch;
};

strew_status cuda_queue_create(struct device *device, void *const *wrapped, struct queue **queue);
void cuda_queue_destroy(struct queue *base);
strew_status cuda_queue_sync(struct queue *queue);
strew_status cuda_queue_poll(struct queue *base);
strew_status cuda_queue_scratch(struct queue *base, size_t bytes, void **scratch);
strew_status cuda_queue_copy(struct queue *queue, void *to, const void *from, size_t bytes);

/* As a sync, but a bad index is left for the next one to report. */
strew_status cuda_queue_wait(struct queue *queue);

/* Call after cuda_stream_enter and before queueing kernels, even those that need 0 bytes of
 * scratch. */
strew_status cuda_queue_reserve(struct cuda_queue *queue, size_t bytes, void **scratch);

#endif
