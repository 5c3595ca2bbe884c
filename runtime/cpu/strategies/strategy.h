/* Strategies: each is a partition and a place to combine, and takes its updates from a feed or, if
 * the load is plain, from a loop tuned for that. */
#ifndef STREW_RUNTIME_CPU_STRATEGIES_STRATEGY_H
#define STREW_RUNTIME_CPU_STRATEGIES_STRATEGY_H

#include "runtime/cpu/job/job.h"

struct verdict {
    enum { CANNOT, SLOWER, SUITS } fit;
    const char *reason;
};

/* Within a judge. */
#define VERDICT_IF(condition, fit, reason)                                                         \
    do {                                                                                           \
        if (condition)                                                                             \
            return (struct verdict){fit, reason};                                                  \
    } while (0)

struct cpu_strategy {
    /* The first is for threads that have lines or entries of their own, and the second, if there is
     * one, for a recipe that `shares_lines`. */
    const char *summaries[2];
    struct verdict (*judge)(const struct problem *problem, const struct recipe *recipe);
    /* In bytes. NULL if it needs none. */
    int64_t (*workspace)(const struct problem *problem, const struct recipe *recipe);
    /* A scatter that comes here has places, and was planned with entries. */
    void (*run)(struct job *job);
    bool spills; /* it adds updates one by one, so long sums need spill.h */
};

extern const struct cpu_strategy cpu_gather, cpu_hashed, cpu_tile, cpu_direct, cpu_grouped;

/* Each is the only one for its direction, and has no judge. */
extern const struct cpu_strategy cpu_resolve, cpu_map;

/* The obstacle, if any, for all that reduce a cell's updates one by one as the index names them. */
const char *obstacle_to_index_order(const struct problem *problem, const struct recipe *recipe);

/* The same for those that do so in out itself. */
const char *obstacle_to_out(const struct problem *problem, const struct recipe *recipe);

#endif
