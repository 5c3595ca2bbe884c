/* Strategies: each is a partition and a way to combine, and takes the problem's load and store as
 * they come. Bidding and preparing call no driver. */
#ifndef STREW_RUNTIME_CUDA_STRATEGIES_STRATEGY_H
#define STREW_RUNTIME_CUDA_STRATEGIES_STRATEGY_H

#include "runtime/base/error.h"
#include "runtime/cuda/schedule/launch.h"

struct bid {
    const char *refusal; /* why it cannot serve the task, or NULL */
    double time;         /* as the cost model reckons it, for an index that it never sees */
};

/* Within a bid. */
#define REFUSE_IF(condition, reason)                                                               \
    do {                                                                                           \
        if (condition)                                                                             \
            return (struct bid){.refusal = (reason)};                                              \
    } while (0)

struct gpu_strategy {
    struct bid (*bid)(const struct task *task);
    /* Lists the kernels and sizes the workspace. */
    void (*prepare)(const struct task *task, struct schedule *schedule);
    /* Launches them, for as many entries as were prepared or fewer. */
    strew_status (*enqueue)(struct run *run);
};

extern const struct gpu_strategy flat_strategy, small_strategy, tile_strategy, winner_strategy,
    atomic_strategy, grouped_strategy;

/* Each is the only one for its direction, and so never bids. */
extern const struct gpu_strategy resolve_strategy, map_strategy;

/* Refusals that strategies share. The second adds that atomics must be able to reduce it. */
const char *refuse_unless_indexed_scatter(const struct problem *problem);
const char *refuse_unless_free_order(const struct problem *problem);

#endif
