// What the CUDA language itself gives a kernel. It comes ahead of the generated source, and like
// the twin of the primitives it includes no system header, which would double the compile time.
#pragma once

#include "kernel.h"

extern "C" struct host_kernel host_kernel;

#define __global__
#define __device__
#define __grid_constant__
#define __forceinline__ inline

// Blocks run one at a time. These are a module's only zeroed variables, so they make up its .bss.
#define __shared__ static

// This stands between a kernel's `void` and its name, where it ends one declaration and starts
// another, to keep the bound.
#define __launch_bounds__(threads, ...)                                                            \
    host_unused();                                                                                 \
    constexpr int host_max_threads = threads;                                                      \
    static void

#define threadIdx (host_kernel.machine.thread)
#define blockIdx (host_kernel.machine.block)
#define blockDim (host_kernel.machine.block_size)
#define gridDim (host_kernel.machine.grid_size)

#define memcpy __builtin_memcpy

using size_t = decltype(sizeof 0);

extern "C" double exp(double), log(double);

extern "C" double fabs(double), floor(double), rint(double), sqrt(double), fmod(double, double),
    copysign(double, double), fma(double, double, double);
extern "C" float fabsf(float), floorf(float), rintf(float), sqrtf(float), fmodf(float, float),
    copysignf(float, float), fmaf(float, float, float);

inline float exp(float value) {
    return __builtin_expf(value);
}
inline float log(float value) {
    return __builtin_logf(value);
}
