/* Cutting a table's lines into tiles that fit in shared memory, for the tile and private
 * strategies. */
#ifndef STREW_RUNTIME_CUDA_STRATEGIES_TILING_H
#define STREW_RUNTIME_CUDA_STRATEGIES_TILING_H

#include "runtime/cuda/launch.h"

struct tiling {
    struct tile_argument tile; /* fitted with one split and one copy */
    unsigned threads;
    uint64_t tiles;
};

/* False if not even the narrowest useful tile fits. */
bool tiling_fit(const struct problem *problem, const struct gpu *gpu, struct tiling *tiling);

/* Gives each cell as many copies as pay, if a block reduces `entries` of a line. They keep threads
 * apart that want the same cell. */
void tiling_add_copies(const struct problem *problem, struct tiling *tiling, uint64_t entries);

/* The most f32 values that a block adds to one cell, one by one. */
uint64_t tiling_longest_sum(const struct problem *problem, const struct tile_argument *tile);

size_t tiling_shared_bytes(const struct problem *problem, const struct tile_argument *tile);

/* How many of its blocks the card holds at once. */
uint64_t tiling_resident_blocks(const struct problem *problem, const struct gpu *gpu,
                                const struct tiling *tiling);

/* The bytes of the table or the gathered tensor that a block's neighbouring threads find together.
 */
double tiling_run_bytes(const struct problem *problem, const struct tiling *tiling,
                        enum operand operand);

/* Of going through all entries once with `blocks` blocks. It is infinite if a sum would drift,
 * since each thread parks only once. */
double tiling_entries_time(const struct problem *problem, const struct gpu *gpu,
                           const struct tiling *tiling, uint64_t blocks);

/* The batch and the slice as one set. */
void tiling_lines(const struct problem *problem, struct dim_set *lines);

/* Adds the tile kernel as the schedule's first. */
void tiling_prepare(const struct problem *problem, const struct tiling *tiling,
                    struct schedule *schedule);

strew_status tiling_launch(const struct run *run, struct partials_argument partials);

#endif
