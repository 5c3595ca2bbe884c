/* Refusing memory that the GPU cannot reach, as a kernel that touched it would kill the context. */
#ifndef STREW_RUNTIME_CUDA_POINTERS_H
#define STREW_RUNTIME_CUDA_POINTERS_H

#include "runtime/cuda/queue.h"

strew_status cuda_check_address(struct queue *queue, const char *name, const void *address);

/* All that the problem touches. Call it in the device's context. */
strew_status cuda_check_buffers(const struct cuda_queue *queue, const struct problem *problem,
                                const struct buffers *buffers, bool has_workspace);

#endif
