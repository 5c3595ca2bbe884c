/* Refusing memory that the GPU cannot reach, before a kernel faults on it. */
#ifndef STREW_RUNTIME_CUDA_QUEUE_POINTERS_H
#define STREW_RUNTIME_CUDA_QUEUE_POINTERS_H

#include "runtime/cuda/queue/queue.h"

strew_status cuda_find_addresses(struct queue *queue, const struct named_address *addresses,
                                 int count);

#endif
