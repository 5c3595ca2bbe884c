/* Reductions of the caller's own:
 *
 *     const char *source = "__device__ T combine(T a, T b) { return a * a > b * b ? a : b; }";
 *     strew_reducer largest = STREW_REDUCER(.source = source, .identity = strew_float(0));
 *     strew_scatter(..., &STREW_OPTIONS(.reduce = STREW_CUSTOM, .reducer = &largest));
 *
 * `combine` must be associative and commutative. Its values have out's type, which is an integer or
 * a real float, except that f16 and bf16 are combined as floats and rounded once at the end. */
#ifndef STREW_REDUCER_H
#define STREW_REDUCER_H

#include <stddef.h>

#include "operations.h"

/* totals[i] = combine(totals[i], values[i]) for each i below `count`. Many threads call it. */
typedef void strew_combine_fn(void *user, void *totals, const void *values, size_t count);

/* strew copies the struct and the source. `user` must outlive the plans and streams that saw it. */
struct strew_reducer {
    size_t size; /* sizeof(strew_reducer) */
    /* For a GPU: CUDA C++ that defines `__device__ T combine(T a, T b)`, where T is given. It may
     * have 256 KiB, and is part of the cache key. If it does not compile, the error holds NVRTC's
     * log. */
    const char *source;
    strew_scalar identity;     /* combine(identity, x) is x */
    strew_combine_fn *combine; /* for the CPU */
    void *user;
};

#define STREW_REDUCER(...) ((strew_reducer){.size = sizeof(strew_reducer), __VA_ARGS__})

#endif
