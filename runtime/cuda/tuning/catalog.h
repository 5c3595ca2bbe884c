/* The distinct kernels that a number of problems need, to be compiled together. */
#ifndef STREW_RUNTIME_CUDA_TUNING_CATALOG_H
#define STREW_RUNTIME_CUDA_TUNING_CATALOG_H

#include "runtime/jit/jit.h"
#include "runtime/problem/backend.h"
#include "strew/compile.h"

/* Starts with its first two fields set: a CUDA device, and settings. They must outlive it, and so
 * must the problems' lines and reducers. */
struct catalog {
    struct device *device;
    const struct settings *settings;
    const char *problem; /* the line being added, for failures to name; may be NULL */
    struct kernel_spec *specs;
    uint64_t *hashes;
    size_t count;
};

/* The kernels that a step for the problem would load. */
strew_status catalog_add_chosen(struct catalog *catalog, const struct problem *problem);

/* Those of every strategy that serves it, since another card or a tuning may prefer any. */
strew_status catalog_add_serving(struct catalog *catalog, const struct problem *problem);

/* The kernels of a fused pass, and on request those that it falls back on. */
strew_status catalog_add_program(struct catalog *catalog, const struct program *program,
                                 bool with_fallback);

/* How many are not on disk. */
strew_status catalog_count_missing(const struct catalog *catalog, size_t *missing);

/* Sees to it that all are on disk. `progress` may be NULL. */
strew_status catalog_compile(const struct catalog *catalog, strew_progress_fn *progress,
                             void *user);

void catalog_release(struct catalog *catalog);

#endif
