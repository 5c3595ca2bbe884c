/* Which sets of loops this processor can run. */
#include "runtime/cpu/loops/loops.h"

#include <pthread.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

static const struct loops *supported[4];
static int supported_count;

static void supported_find(void) {
    supported[supported_count++] = &loops_portable;
#if defined(__x86_64__)
    unsigned eax, ebx, ecx, edx;
    bool has_f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
    if (!has_f16c || !__builtin_cpu_supports("avx2"))
        return;
    supported[supported_count++] = &loops_avx2;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512dq"))
        return;
    static struct loops loops_avx512;
    loops_avx512 = loops_avx2;
    loops_avx512.name = "AVX-512";
    loops_avx512.set = SET_AVX512;
    loops_avx512.runners = runners_avx512;
    supported[supported_count++] = &loops_avx512;
#endif
}

const struct loops *const *loops_supported(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, supported_find);
    return supported;
}

const struct loops *loops_best(void) {
    const struct loops *const *sets = loops_supported();
    return sets[supported_count - 1];
}
