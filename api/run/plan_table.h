/* A stream's recent plans, so that a direct call that repeats costs little more than its launch. */
#ifndef STREW_API_RUN_PLAN_TABLE_H
#define STREW_API_RUN_PLAN_TABLE_H

#include <stddef.h>
#include <stdint.h>

#include "api/run/plan.h"

enum { PLAN_TABLE_SETS = 32, PLAN_TABLE_WAYS = 4 };

struct plan_slot {
    uint64_t *key;
    size_t key_length;
    strew_plan *plan;
};

/* Starts as {0}. In each set the latest plan is first, and the oldest makes room. */
struct plan_table {
    struct plan_slot sets[PLAN_TABLE_SETS][PLAN_TABLE_WAYS];
};

/* Finds or makes the plan of `call`. It stays valid until the table is next used. */
strew_status plan_table_get(struct plan_table *table, strew_runtime *runtime,
                            const struct whole_call *call, size_t room, const strew_plan **plan);

void plan_table_clear(struct plan_table *table);

#endif
