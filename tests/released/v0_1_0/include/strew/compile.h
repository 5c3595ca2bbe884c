/* Filling the cache ahead of time, for machines that have no compiler. docs/cache.md says more. */
#ifndef STREW_COMPILE_H
#define STREW_COMPILE_H

#include <stddef.h>

#include "runtime.h"

/* Flags of strew_compile. */
enum { STREW_COMPILE_EXACT = 1 /* only the kernels that these sizes and alignments get */ };

/* `done` of `total` kernels are in the cache. It is called in the caller's thread, first with 0. */
typedef void strew_progress_fn(void *user, size_t done, size_t total);

/* Compiles into cache_dir, side by side, every kernel that the problems could need at any size or
 * alignment, on any card of the runtime's architecture. Each problem is a line as in call_text.h.
 * The runtime may be one that only compiles, such as "sm_90"; the CPU has no kernels.
 * A kernel that cannot be stored gives STREW_ERROR_IO. `progress` may be NULL. */
STREW_API strew_status strew_compile(strew_runtime *runtime, const char *const *problems,
                                     size_t count, unsigned flags, strew_progress_fn *progress,
                                     void *user);

#endif
