/* The ways to run a problem, and the choice among them. A new one is a file and a row here. */
#ifndef STREW_RUNTIME_CPU_STRATEGY_H
#define STREW_RUNTIME_CPU_STRATEGY_H

#include "runtime/cpu/job.h"

struct strategy {
    const char *name;
    const char *summary;
    /* Why it cannot run the problem, or NULL. */
    const char *(*obstacle)(const struct problem *problem, const struct recipe *recipe);
    /* Why it suits a problem that it can run, or NULL. */
    const char *(*merit)(const struct problem *problem, const struct recipe *recipe);
    /* In bytes. NULL if it needs none. */
    int64_t (*workspace)(const struct problem *problem, const struct recipe *recipe);
    /* A scatter that comes here has places, and was planned with entries. */
    void (*run)(struct job *job);
    bool spills;          /* it adds updates one by one, so long sums need spill.h */
    bool writes_in_order; /* each worker writes its parts of a line from first to last */
};

/* In order of preference. */
#define STRATEGIES(X)                                                                              \
    X(ordered) X(gather) X(hashed) X(tile) X(private) X(direct) X(striped) X(grouped)

#define X(name) extern const struct strategy strategy_##name;
STRATEGIES(X)
#undef X

/* Each is the only one for its direction, and has no obstacle or merit. */
extern const struct strategy strategy_resolve, strategy_map;

struct choice {
    struct recipe recipe;
    const struct strategy *strategy;
    const char *reason;
    int64_t workspace_size;
    bool may_spill;
};

/* A pure function of its arguments. */
strew_status strategy_choose(const struct problem *problem, const struct allowance *allowance,
                             struct choice *choice);

/* The obstacle for all that reduce a cell's updates one by one as the index names them. */
const char *obstacle_to_index_order(const struct problem *problem);

#endif
