/* Launching scatter_atomic.cu, for the atomic, staged and ranked strategies. */
#ifndef STREW_RUNTIME_CUDA_STRATEGIES_ATOMICS_H
#define STREW_RUNTIME_CUDA_STRATEGIES_ATOMICS_H

#include "runtime/cuda/launch.h"

/* Of one pass over the updates that makes `operations` on each cell of `cell_bytes`. */
double atomics_time(const struct problem *problem, const struct gpu *gpu, double operations,
                    size_t cell_bytes, int lanes);

/* Also runs scatter_touch.cu, which takes the same arguments. `arrivals` is NULL unless staged. */
strew_status atomics_launch(const struct run *run, int kernel, unsigned long long *zero_watch,
                            unsigned *arrivals);

/* A stage is a table in the workspace that packs the cells in the order of problem_cells. */
uint64_t stage_cells(const struct problem *problem);
const char *stage_refusal(const struct problem *problem, size_t cell_bytes);

/* The problem with the stage as its out. */
void stage_address(const struct problem *problem, struct problem *staged);

#endif
