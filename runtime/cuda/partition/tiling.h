/* Cutting a table's lines into tiles that fit in shared memory. */
#ifndef STREW_RUNTIME_CUDA_PARTITION_TILING_H
#define STREW_RUNTIME_CUDA_PARTITION_TILING_H

#include "runtime/cuda/schedule/schedule.h"

struct tiling {
    struct tile_argument tile;
    unsigned threads;
    uint64_t tiles; /* each shard counts */
    struct dim_set lines;
};

/* False if not even the narrowest useful tile fits. Only a task in scratch has several splits. */
bool tiling_fit(const struct task *task, struct tiling *tiling);

/* Gives each warp a copy of the hot cells of a tile with many places, if there is room. */
void tiling_add_hot_copies(const struct problem *problem, const struct gpu *gpu, unsigned threads,
                           struct tile_argument *tile);

/* The batch and the slice as one set. */
void tiling_lines(const struct problem *problem, struct dim_set *lines);

/* The most f32 values that a block adds to one cell, one by one. */
uint64_t tiling_longest_sum(const struct problem *problem, const struct tile_argument *tile);

uint64_t tiling_resident_blocks(const struct task *task, const struct tiling *tiling);

size_t tiling_shared_bytes(const struct problem *problem, const struct tile_argument *tile);

/* Of one split's results. */
static inline uint64_t tiling_partial_bytes(const struct problem *problem) {
    return cell_count(problem) * (state_bytes(problem) + sizeof(unsigned));
}

/* The bytes of the table or the gathered tensor that a block's neighbouring threads find together.
 */
double tiling_run_bytes(const struct problem *problem, const struct tiling *tiling,
                        enum operand operand);

#endif
