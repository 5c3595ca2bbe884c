/* Launching a pass of atomics, for the atomic, staged and ranked strategies. */
#ifndef STREW_RUNTIME_CUDA_STRATEGIES_ATOMICS_H
#define STREW_RUNTIME_CUDA_STRATEGIES_ATOMICS_H

#include "runtime/cuda/launch.h"

/* Of one pass over the updates that makes `operations` on each cell of `cell_bytes`. */
double atomics_time(const struct problem *problem, const struct gpu *gpu, double operations,
                    size_t cell_bytes, int lanes);

/* The arguments and the grid of atomic_pass.cuh. */
struct atomic_pass {
    struct tensors_argument tensors;
    struct index_values index;
    struct walk items;
    struct walk places;
    struct atomic_argument atomic;
    struct grid grid;
};

/* A pass that `prefers_resident` blocks gives each more to do, within limits, so that the card
 * holds them all. */
void atomics_lay_out(const struct run *run, bool prefers_resident, struct atomic_pass *pass);

/* Runs scatter_atomic.cu. `arrivals` is NULL unless staged. */
strew_status atomics_launch(const struct run *run, int kernel, unsigned *arrivals);

/* A stage is a table in the workspace that packs the cells in the order of problem_cells. */
uint64_t stage_cells(const struct problem *problem);
const char *stage_refusal(const struct problem *problem, size_t cell_bytes);

/* The problem with the stage as its out. */
void stage_address(const struct problem *problem, struct problem *staged);

#endif
