/* Filling the cache ahead of time, for machines that have no compiler. docs/cache.md says more. */
#ifndef STREW_COMPILE_H
#define STREW_COMPILE_H

#include <stddef.h>
#include <stdint.h>

#include "runtime.h"

/* Flags of strew_compile. */
enum {
    STREW_COMPILE_EXACT = 1,  /* only the kernels that these sizes and alignments get */
    STREW_COMPILE_DRY_RUN = 2 /* find and count the kernels, and compile none */
};

/* `done` of `total` kernels are in the cache. It is called in the caller's thread, first with 0. */
typedef void strew_progress_fn(void *user, size_t done, size_t total);

/* Compiles into cache_dir, side by side, every kernel that the problems could need at any size or
 * alignment, on any card of the runtime's architecture. Each problem is a line as in call_text.h
 * or formula_text.h. The runtime may be one that only compiles, such as "sm_90"; the CPU has no
 * kernels. STREW_ERROR_IO means that the cache did not take a kernel, or its bounds do not hold
 * them all. `progress` may be NULL. */
STREW_API strew_status strew_compile(strew_runtime *runtime, const char *const *problems,
                                     size_t count, unsigned flags, strew_progress_fn *progress,
                                     void *user);

/* Later versions may add fields at the end. */
typedef struct strew_compile_state {
    size_t searched; /* problems whose kernels have all been found */
    size_t kernels;  /* found so far */
    /* These are 0 until all problems have been searched. */
    size_t missing; /* kernels that the cache lacked then */
    size_t done;    /* kernels that have since been compiled, or found in the cache */
} strew_compile_state;

/* Called in the caller's thread: often during the search, at its end, and as kernels are done. */
typedef void strew_compile_watch_fn(void *user, const strew_compile_state *state);

/* Zero is the default of every field, and NULL stands for all defaults. */
typedef struct strew_compile_options {
    size_t size; /* sizeof(strew_compile_options) */
    unsigned flags;
    /* Leaves out the kernels that only larger tensors need. The problems themselves may be larger.
     */
    int64_t max_elements;
    strew_compile_watch_fn *watch;
    void *user;
} strew_compile_options;

/* For C: &STREW_COMPILE_OPTIONS(.max_elements = 1000000) */
#define STREW_COMPILE_OPTIONS(...)                                                                 \
    ((strew_compile_options){.size = sizeof(strew_compile_options), __VA_ARGS__})

/* strew_compile, with more control. */
STREW_API strew_status strew_compile_with(strew_runtime *runtime, const char *const *problems,
                                          size_t count, const strew_compile_options *options);

#endif
