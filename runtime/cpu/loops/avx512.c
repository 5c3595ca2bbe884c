/* The runners for x86 processors with AVX-512. With half the instructions to a row, a core with a
 * short window, such as Skylake, waits less for rows that lie at random. */
#include "runtime/cpu/loops/loops.h"

#if defined(__x86_64__)

#include <immintrin.h>
#include <string.h>

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq"))), apply_to = function)
#else
#pragma GCC target("avx512f,avx512dq")
#endif

#define LOOPS_AVX512
#define RUNNERS runners_avx512
#include "runtime/cpu/loops/fetch.inc"
#include "runtime/cpu/loops/runs.inc"

INLINE void narrow_runs_apply(struct runner runner, struct run_rows rows) {
    const struct runners *narrower = &runners_avx2[runner.dtype];
    (runner.weighs ? narrower->weighted : narrower->plain[runner.reduce])(&rows);
}

#if defined(__clang__)
#pragma clang attribute pop
#endif

#endif
