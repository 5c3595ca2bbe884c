/* A stream's recent plans, so that a direct call that repeats costs little more than its launch. */
#ifndef STREW_API_RUN_PLAN_TABLE_H
#define STREW_API_RUN_PLAN_TABLE_H

#include <stddef.h>
#include <stdint.h>

#include "api/run/plan_key.h"

enum { PLAN_TABLE_SETS = 32, PLAN_TABLE_WAYS = 4 };

struct plan_slot {
    uint64_t *key;
    size_t key_length;
    void *plan; /* of a call or of a formula, whose keys differ */
    void (*destroy)(void *plan);
};

/* Starts as {0}. In each set the latest plan is first, and the oldest makes room. */
struct plan_table {
    struct plan_slot sets[PLAN_TABLE_SETS][PLAN_TABLE_WAYS];
};

/* Returns NULL if it has none. */
void *plan_table_find(struct plan_table *table, const struct plan_key *key);

/* Takes the plan over, even if it fails. */
strew_status plan_table_add(struct plan_table *table, const struct plan_key *key, void *plan,
                            void (*destroy)(void *plan));

void plan_table_clear(struct plan_table *table);

#endif
