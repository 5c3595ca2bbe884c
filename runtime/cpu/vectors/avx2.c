/* The loops for x86 processors with AVX2 and FMA. */
#include "runtime/cpu/vectors/vectors.h"

#if defined(__x86_64__)

#include <math.h>
#include <string.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

#define VECTORS vectors_avx2
#include "runtime/cpu/vectors/vectors.inc"

#if defined(__clang__)
#pragma clang attribute pop
#endif

#endif
