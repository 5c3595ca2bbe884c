/* A problem on a card, and the sizes and times that all strategies reason with. */
#ifndef STREW_RUNTIME_CUDA_MODEL_TASK_H
#define STREW_RUNTIME_CUDA_MODEL_TASK_H

#include "runtime/cuda/model/cost.h"
#include "runtime/problem/problem.h"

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

static inline uint64_t cell_count(const struct problem *problem) {
    return (uint64_t)(destination_count(problem) * problem->slice.size);
}

/* Whether work or storage for every destination is still in proportion to the entries. */
static inline bool is_dense(const struct problem *problem) {
    return destination_count(problem) <= 4 * entry_count(problem);
}

/* The items for each time that a thread parks a total. See kernel_templates/reduce/contention.cuh.
 */
enum { COMMONEST_PARKING = 256, RAREST_PARKING = 2048 };

/* Of the type that one element accumulates in. */
size_t accumulator_bytes(const struct problem *problem);

/* Of the State of kernel_templates/reduce/state.cuh. */
static inline size_t state_bytes(const struct problem *problem) {
    return problem->type.arg ? sizeof(uint64_t) : accumulator_bytes(problem);
}

/* Bytes, as doubles for estimates. */
struct traffic {
    double index;
    double beside; /* the updates: sources and weights */
    double gathered;
    double table;
    double table_run;    /* lie together in the table for one entry */
    double gathered_run; /* likewise in the gathered tensor */
    double reach;        /* of the table, that entries close to each other address */
};

struct traffic traffic_of(const struct problem *problem);

struct task {
    const struct problem *problem;
    const struct gpu *gpu;
    struct traffic traffic;
    bool
        in_scratch; /* the strategy keeps its state in the workspace, not in out or a single tile */
};

/* Of going through the index and the gathered tensor once, in the order of the entries. */
double entries_time(const struct task *task);

/* Of writing all cells once, as if no update reached them. */
double leftover_time(const struct task *task);

/* The same, as a launch of its own if there is anything to write. */
double start_time(const struct task *task);

#endif
