/* Sharing the updates out to long-lived blocks, for a pass of kernel_templates/atomic/pass.cuh. */
#ifndef STREW_RUNTIME_CUDA_PARTITION_SHARES_H
#define STREW_RUNTIME_CUDA_PARTITION_SHARES_H

#include "runtime/cuda/schedule/launch.h"

/* Of one pass that makes `operations` on each cell of `cell_bytes`. */
double shares_time(const struct task *task, double operations, size_t cell_bytes, bool has_vectors);

/* False if no run of the problem does, however its cells lie. */
bool shares_may_park(const struct problem *problem, struct units units);

struct shares {
    struct walk items;
    struct walk places;
    struct atomic_argument atomic;
    struct grid grid;
};

/* A pass that `prefers_resident` blocks gives each more to do, within limits, so that the card
 * holds them all. */
void shares_lay_out(const struct run *run, bool prefers_resident, struct shares *shares);

#endif
