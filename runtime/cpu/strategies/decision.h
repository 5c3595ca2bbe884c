/* The choice among the strategies. */
#ifndef STREW_RUNTIME_CPU_STRATEGIES_DECISION_H
#define STREW_RUNTIME_CPU_STRATEGIES_DECISION_H

#include "runtime/base/text.h"
#include "runtime/cpu/strategies/strategy.h"

/* A strategy as settings and `explain` know it. */
struct cpu_way {
    const char *name;
    const struct cpu_strategy *strategy;
    bool shares_lines;
};

enum { CPU_WAY_COUNT = 8 };

struct decision {
    struct recipe recipe;
    const struct cpu_way *way;
    const char *reason;
    const char *objections[CPU_WAY_COUNT]; /* to the ways that were passed over */
    int64_t workspace_size;
    bool may_spill;
};

/* A pure function of its arguments. */
strew_status decision_make(const struct problem *problem, const struct allowance *allowance,
                           struct decision *decision);

void decision_explain(const struct decision *decision, struct text *text);

#endif
