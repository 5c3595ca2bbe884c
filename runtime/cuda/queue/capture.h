/* What a captured graph goes on using: scratch memory, the fault record and the device's kernels.
 */
#ifndef STREW_RUNTIME_CUDA_QUEUE_CAPTURE_H
#define STREW_RUNTIME_CUDA_QUEUE_CAPTURE_H

#include "runtime/cuda/driver/context.h"
#include "runtime/cuda/queue/faults.h"

/* Ties `faults` and `bytes` of new scratch to `graph`, its copies and its instances. */
strew_status capture_create(struct cuda_device *device, CUgraph graph, struct faults *faults,
                            size_t bytes, void **scratch);

/* Frees what belonged to graphs that are gone. Returns whether none is left. */
bool captures_release_finished(struct cuda_device *device);

#endif
