/* The kernels that a device has loaded. They stay until it closes, so steps need not own them. */
#ifndef STREW_RUNTIME_CUDA_DRIVER_KERNELS_H
#define STREW_RUNTIME_CUDA_DRIVER_KERNELS_H

#include "runtime/cuda/driver/context.h"

struct jit_target kernels_target(const struct cuda_device *device);

/* Finds up to MAX_KERNELS in memory, on disk or by compiling. Where nothing runs, they are NULL. */
strew_status kernels_get(struct cuda_device *device, const struct settings *settings,
                         const struct kernel_spec *specs, int count, CUfunction *functions);

/* Whether kernels_get failed so for want of a compiler, so that cached kernels may stand in. A
 * template that does not compile must not hide behind those. */
bool kernels_are_out_of_reach(struct cuda_device *device, const struct settings *settings,
                              strew_status status);

/* Lets a kernel without static shared memory use all that a block can have. */
strew_status kernels_allow_shared(struct cuda_device *device, CUfunction function);

void kernels_unload(struct cuda_device *device);

#endif
