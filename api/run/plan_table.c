#include "api/run/plan_table.h"

#include <stdlib.h>
#include <xxhash.h>

static struct plan_slot *set_of(struct plan_table *table, const struct plan_key *key) {
    return table->sets[XXH3_64bits(key->words, key->length * sizeof *key->words) % PLAN_TABLE_SETS];
}

static void *move_to_front(struct plan_slot *set, int way) {
    struct plan_slot found = set[way];
    for (; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = found;
    return found.plan;
}

void *plan_table_find(struct plan_table *table, const struct plan_key *key) {
    struct plan_slot *set = set_of(table, key);
    for (int way = 0; way < PLAN_TABLE_WAYS; way++)
        if (set[way].key_length == key->length &&
            memcmp(set[way].key, key->words, key->length * sizeof *key->words) == 0)
            return move_to_front(set, way);
    return NULL;
}

static void slot_clear(struct plan_slot *slot) {
    if (slot->plan)
        slot->destroy(slot->plan);
    free(slot->key);
    *slot = (struct plan_slot){0};
}

strew_status plan_table_add(struct plan_table *table, const struct plan_key *key, void *plan,
                            void (*destroy)(void *plan)) {
    struct plan_slot made = {malloc(key->length * sizeof *made.key), key->length, plan, destroy},
                     *set = set_of(table, key);
    if (!made.key) {
        slot_clear(&made);
        return FAIL_NO_MEMORY();
    }
    memcpy(made.key, key->words, key->length * sizeof *made.key);
    slot_clear(&set[PLAN_TABLE_WAYS - 1]);
    set[PLAN_TABLE_WAYS - 1] = made;
    move_to_front(set, PLAN_TABLE_WAYS - 1);
    return STREW_OK;
}

void plan_table_clear(struct plan_table *table) {
    for (int set = 0; set < PLAN_TABLE_SETS; set++)
        for (int way = 0; way < PLAN_TABLE_WAYS; way++)
            slot_clear(&table->sets[set][way]);
}
