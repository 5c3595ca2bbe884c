/* The loops for x86 processors with AVX2 and F16C. */
#include "runtime/cpu/loops/loops.h"

#if defined(__x86_64__)

#include <immintrin.h>
#include <math.h>
#include <string.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,f16c"))), apply_to = function)
#else
#pragma GCC target("avx2,f16c")
#endif

#define LOOPS loops_avx2
#define LOOPS_NAME "AVX2"
#define LOOPS_AVX2
#define RUNNERS runners_avx2
#include "runtime/cpu/loops/loops.inc"

#if defined(__clang__)
#pragma clang attribute pop
#endif

#endif
