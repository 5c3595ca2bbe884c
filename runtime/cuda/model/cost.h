/* The cost model: what work takes on a card, in microseconds. It only ranks strategies, so it is
 * rough. Each cost is in the unit that carries over from the H100, where it was fitted, to other
 * cards: a time, cycles of one multiprocessor, or bytes at the memory's bandwidth. */
#ifndef STREW_RUNTIME_CUDA_MODEL_COST_H
#define STREW_RUNTIME_CUDA_MODEL_COST_H

#include <math.h>

#include "runtime/cuda/model/gpu.h"

#define LAUNCH_TIME 4.0     /* to the host, which is what bounds small calls */
#define PHASE_TIME 1.25     /* of a barrier within a launch */
#define LOAD_TIME 1.0       /* of a load that the next one must wait for */
#define PROBE_TIME 20.0     /* of the longest search in a hash table */
#define TILE_CELL_TIME 0.15 /* to clear and store a thread's cell of a tile */
#define COPY_CELL_TIME 0.05 /* the same for a block's private copy */

#define HIT_CYCLES 1.96       /* of a random access within the L2 cache, */
#define HIT_BYTE_CYCLES 0.052 /* or of each byte of a long one */
#define ATOMIC_CYCLES 3.27    /* likewise for an atomic */
#define ATOMIC_BYTE_CYCLES 0.30
#define VECTOR_BYTE_CYCLES 0.16 /* of a vector atomic */
#define QUEUE_CYCLES 287.0      /* that atomics wait for each other on one cache line */
#define STRIDED_CYCLES 1.57     /* of reading an element whose neighbours go unused */
#define CLAIM_CYCLES 3.4        /* of winning a slot */
#define MARK_CYCLES 9.1         /* of competing for a row of out */
#define VISIT_CYCLES 0.73       /* of finding that a pack has lost */
#define TILE_GATHER_CYCLES 1.02 /* of an entry in shared memory */
#define TILE_SCATTER_CYCLES 0.71
#define ORDERED_CYCLES 1.6     /* the same in the deterministic order */
#define TURN_CYCLES 29.0       /* of an entry to its block, where warps add in turn */
#define SMALL_BYTE_CYCLES 1.05 /* of the updates, where few warps have work */
#define SORT_CYCLES 2.1        /* of an entry in one pass */
#define SPLIT_CYCLES 1.55      /* of an entry on its way to a bucket, */
#define BUCKET_CYCLES 2.2      /* and from there to its group */
#define FEW_BUCKET_CYCLES 80.0 /* of an entry that every block looks at */
#define FEW_SORT_CYCLES 105.0  /* of an entry that every block reads */
#define GROUP_CYCLES 1.31      /* of finding a pack's group */
#define GROUP_ENTRY_CYCLES 0.47

#define SUSTAINED_SHARE 0.85 /* of the memory's peak bandwidth */
#define USABLE_L2_SHARE 0.6
#define MISS_BYTES 91.0 /* that a random access beyond the L2 cache is worth at least, */
#define RUN_BYTES 34.0  /* and that a long one is worth beyond its own */
#define ATOMIC_MISS_BYTES 206.0
#define ATOMIC_MISS_PASSES 2.3 /* over the bytes of such an atomic */
#define MARK_MISS_BYTES 571.0
#define TILE_RUN_BYTES 28.5 /* of each separate run that a tile moves one way */

static inline double compute_time(const struct gpu *gpu, double cycles) {
    return cycles * 1e3 / gpu->clock_khz / gpu->multiprocessors;
}

/* Memory moves its bus's width twice in a cycle. */
static inline double stream_time(const struct gpu *gpu, double bytes) {
    return bytes * 4e3 / gpu->memory_clock_khz / gpu->memory_bus_bits / SUSTAINED_SHARE;
}

/* The share of random accesses within `footprint` bytes that the L2 cache misses. */
static inline double miss_rate(const struct gpu *gpu, double footprint) {
    double usable = USABLE_L2_SHARE * gpu->l2_bytes;
    return footprint > usable ? 1 - usable / footprint : 0;
}

static inline double mixed_time(const struct gpu *gpu, double hit_cycles, double miss_bytes,
                                double footprint) {
    double hit = compute_time(gpu, hit_cycles);
    return hit + (stream_time(gpu, miss_bytes) - hit) * miss_rate(gpu, footprint);
}

/* Of reading `bytes` in runs of `run` bytes, at random places within `footprint` bytes. */
static inline double random_time(const struct gpu *gpu, double bytes, double run,
                                 double footprint) {
    return bytes / run *
           mixed_time(gpu, fmax(HIT_CYCLES, HIT_BYTE_CYCLES * run),
                      fmax(MISS_BYTES, run + RUN_BYTES), footprint);
}

/* Of a random atomic within `footprint` bytes. */
static inline double queue_cycles(double footprint) {
    return QUEUE_CYCLES / (footprint / 128 + 20);
}

#endif
