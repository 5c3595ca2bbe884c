/* A thread may be set to flush subnormals or to round another way, as loading a library built with
 * -ffast-math can do. Results must not depend on that, so work runs in the default mode. */
#ifndef STREW_RUNTIME_CPU_THREADS_FLOAT_MODE_H
#define STREW_RUNTIME_CPU_THREADS_FLOAT_MODE_H

#include <stdint.h>

#if defined(__x86_64__)

/* MXCSR without its six status flags: all exceptions masked, and nothing else. */
enum { FLOAT_MODE_DEFAULT = 0x1f80 };

static inline uint64_t float_mode_get(void) {
    return __builtin_ia32_stmxcsr() & ~0x3fu;
}

static inline void float_mode_set(uint64_t mode) {
    __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & 0x3fu) | (unsigned)mode);
}

#elif defined(__aarch64__)

enum { FLOAT_MODE_DEFAULT = 0 };

static inline uint64_t float_mode_get(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void float_mode_set(uint64_t mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else

#include <fenv.h>

enum { FLOAT_MODE_DEFAULT = FE_TONEAREST };

static inline uint64_t float_mode_get(void) {
    return (uint64_t)fegetround();
}

static inline void float_mode_set(uint64_t mode) {
    fesetround((int)mode);
}

#endif

/* Returns the thread's own mode, for float_mode_leave. */
static inline uint64_t float_mode_enter(void) {
    uint64_t mode = float_mode_get();
    if (mode != FLOAT_MODE_DEFAULT)
        float_mode_set(FLOAT_MODE_DEFAULT);
    return mode;
}

static inline void float_mode_leave(uint64_t mode) {
    if (mode != FLOAT_MODE_DEFAULT)
        float_mode_set(mode);
}

#endif
