/* The loops for x86 processors with AVX2 and F16C, and the check for those. */
#include "runtime/cpu/loops.h"

#if defined(__x86_64__)

#include <cpuid.h>
#include <immintrin.h>
#include <math.h>
#include <string.h>

extern const struct loops loops_avx2;

const struct loops *loops_best(void) {
    unsigned eax, ebx, ecx, edx;
    bool has_f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
    return has_f16c && __builtin_cpu_supports("avx2") ? &loops_avx2 : &loops_portable;
}

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,f16c"))), apply_to = function)
#else
#pragma GCC target("avx2,f16c")
#endif

#define LOOPS loops_avx2
#define LOOPS_NAME "AVX2"
#define LOOPS_AVX2
#include "runtime/cpu/loops.inc"

#if defined(__clang__)
#pragma clang attribute pop
#endif

#else

const struct loops *loops_best(void) {
    return &loops_portable;
}

#endif
