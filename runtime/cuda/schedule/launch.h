/* One run of a schedule: the arguments that kernels share, and launching them. */
#ifndef STREW_RUNTIME_CUDA_SCHEDULE_LAUNCH_H
#define STREW_RUNTIME_CUDA_SCHEDULE_LAUNCH_H

#include "runtime/cuda/schedule/schedule.h"

struct index_values {
    struct index_argument rules;
    struct component_argument components[STREW_MAX_RANK];
};

/* As Operands of kernel_templates/access/operands.cuh. */
struct operand_values {
    struct operands_argument all;
    struct index_argument source_rules;
    struct component_argument source;
};

struct run {
    const struct problem *problem;
    const struct schedule *schedule;
    const struct gpu *gpu;
    const struct groups *groups;
    void *workspace;
    struct cuda_queue *queue;
    struct CUfunc_st *const *functions;
    struct units units;
    struct operand_values operands;
    struct index_values index; /* or the offsets */
};

/* Makes the last three fields, and launches any start kernel. */
strew_status run_begin(struct run *run, const struct buffers *buffers);

struct grid {
    uint64_t blocks; /* 0 launches nothing */
    unsigned threads;
    size_t shared_bytes;
    bool is_resident; /* the card should hold all the blocks at once */
};

strew_status run_launch(const struct run *run, int kernel, struct grid grid, void **arguments);

/* Each argument is the address of a kernel parameter's value. */
#define LAUNCH(run, kernel, grid, ...) run_launch(run, kernel, grid, (void *[]){__VA_ARGS__})

/* For a kernel whose first parameter is a phases_argument, which this may overwrite. The phases
 * share a cooperative launch if the grid is resident, the settings allow it and nothing is being
 * captured. Otherwise each has its own. */
strew_status run_launch_phases(const struct run *run, int kernel, struct grid grid,
                               void **arguments);

#define LAUNCH_PHASES(run, kernel, grid, ...)                                                      \
    run_launch_phases(run, kernel, grid, (void *[]){__VA_ARGS__})

strew_status run_zero(const struct run *run, void *memory, size_t bytes);

/* For a flat loop in which each thread takes IN_FLIGHT items. */
struct grid run_flat_grid(const struct run *run, uint64_t items);

/* The blocks of `threads` that the card holds at once, registers and shared memory aside. */
uint64_t run_resident_blocks(const struct run *run, unsigned threads);

/* The most for a cooperative launch of a kernel with registers for `bound` threads on each
 * multiprocessor. It leaves a third of the card, so as not to wait for the kernels of other
 * streams. */
uint64_t run_cooperative_blocks(const struct run *run, unsigned threads, unsigned bound);

#endif
