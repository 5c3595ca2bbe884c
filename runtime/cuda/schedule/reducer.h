/* A custom reduction as part of a kernel. */
#ifndef STREW_RUNTIME_CUDA_SCHEDULE_REDUCER_H
#define STREW_RUNTIME_CUDA_SCHEDULE_REDUCER_H

#include "runtime/jit/source/spec.h"
#include "runtime/problem/problem.h"

/* Refuses a custom reduction that has no source. */
strew_status reducer_check(const struct problem *problem);

/* Of the source. */
uint64_t reducer_hash(const struct custom *custom);

/* Does nothing for a built-in reduction. */
void spec_define_reducer(struct kernel_spec *spec, const struct problem *problem);

#endif
