/* The loops for x86 processors with AVX-512. */
#include "runtime/cpu/vectors/vectors.h"

#if defined(__x86_64__)

#include <math.h>
#include <string.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,fma"))), apply_to = function)
#else
#pragma GCC target("avx512f,avx512dq,fma")
#endif

#define VECTORS vectors_avx512
#include "runtime/cpu/vectors/vectors.inc"

#if defined(__clang__)
#pragma clang attribute pop
#endif

#endif
