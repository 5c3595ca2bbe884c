/* The sizes of a problem that strategies reason with. */
#ifndef STREW_RUNTIME_CUDA_SIZES_H
#define STREW_RUNTIME_CUDA_SIZES_H

#include "runtime/cuda/gpu.h"
#include "runtime/problem.h"

static inline uint64_t divide_up(uint64_t count, uint64_t unit) {
    return (count + unit - 1) / unit;
}

static inline uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t most(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* The bits that number `count` things. */
static inline int bits_for(uint64_t count) {
    return count <= 1 ? 0 : 64 - __builtin_clzll(count - 1);
}

/* Over all batches. */
static inline int64_t entry_count(const struct problem *problem) {
    return problem->batch.size * problem->entry.size;
}

static inline int64_t destination_count(const struct problem *problem) {
    return problem->batch.size * problem->place.size;
}

/* Whether work or storage for every destination is still in proportion to the entries. */
static inline bool is_dense(const struct problem *problem) {
    return destination_count(problem) <= 4 * entry_count(problem);
}

/* The items for each time that a thread parks a total. See kernel_templates/contention.cuh. */
enum { COMMONEST_PARKING = 256, RAREST_PARKING = 2048 };

/* Of the type that one element accumulates in. */
size_t accumulator_bytes(const struct problem *problem);

/* Bytes, as doubles for estimates. */
struct traffic {
    double index;
    double gathered;
    double table;
    double table_run;    /* lie together in the table for one entry */
    double gathered_run; /* likewise in the gathered tensor */
    double reach;        /* of the table, that entries close to each other address */
};

struct traffic traffic_of(const struct problem *problem);

/* Of writing all of out once, from `data` or `fill`. 0 in place. */
double leftover_time(const struct problem *problem, const struct gpu *gpu);

/* The same, as a launch of its own. */
double start_time(const struct problem *problem, const struct gpu *gpu);

#endif
