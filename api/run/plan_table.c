#include "api/run/plan_table.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* All that a plan depends on, as it stands in the call: building it must cost less than checking.
 */
struct plan_key {
    size_t length;
    uint64_t words[64 + STREW_MAX_RANK + TENSOR_COUNT * 2 * STREW_MAX_RANK];
};

static void key_add(struct plan_key *key, uint64_t word) {
    key->words[key->length++] = word;
}

static void key_add_pair(struct plan_key *key, uint32_t high, uint32_t low) {
    key_add(key, (uint64_t)high << 32 | low);
}

static void key_add_array(struct plan_key *key, const int64_t *words, int count) {
    for (int i = 0; i < count; i++)
        key_add(key, (uint64_t)words[i]);
}

static void key_add_scalar(struct plan_key *key, const strew_scalar *scalar) {
    key_add(key, scalar->kind);
    if (scalar->kind == STREW_SCALAR_NONE)
        return;
    key_add(key, scalar->integer);
    memcpy(&key->words[key->length++], &scalar->real, sizeof scalar->real);
    memcpy(&key->words[key->length++], &scalar->imag, sizeof scalar->imag);
}

/* False for a descriptor that cannot be read, or that is wrong in a way the key would not show. */
static bool key_add_tensor(struct plan_key *key, const strew_tensor *tensor) {
    if ((unsigned)tensor->rank > STREW_MAX_RANK || (tensor->rank && !tensor->shape) ||
        tensor->reserved[0] | tensor->reserved[1] | tensor->reserved[2] ||
        tensor->alignment & (tensor->alignment - 1))
        return false;
    key_add_pair(key, tensor->dtype,
                 tensor_alignment(tensor) << 8 | (unsigned)tensor->rank << 1 | !tensor->strides);
    key_add_array(key, tensor->shape, tensor->rank);
    if (tensor->strides)
        key_add_array(key, tensor->strides, tensor->rank);
    return true;
}

static void key_add_rules(struct plan_key *key, const strew_index_rules *rules) {
    key_add_pair(key, rules->bounds, rules->no_negative);
    key_add(key, (uint64_t)rules->base);
    key_add_scalar(key, &rules->padding);
}

static void key_add_reducer(struct plan_key *key, const strew_reducer *reducer) {
    XXH128_hash_t source = {0};
    if (reducer->source)
        source = XXH3_128bits(reducer->source, strlen(reducer->source));
    key_add(key, source.high64);
    key_add(key, source.low64);
    key_add(key, (uintptr_t)reducer->combine);
    key_add(key, (uintptr_t)reducer->user);
    key_add_scalar(key, &reducer->identity);
}

static void key_add_options(struct plan_key *key, const struct whole_call *call) {
    const strew_options *options = &call->options;
    key_add_pair(key, (uint32_t)options->axis, (uint32_t)options->axis_count);
    key_add_pair(key, (uint32_t)options->batch_dims, options->reduce);
    key_add(key, options->exclude_self | options->unique << 1 | options->sorted << 2 |
                     options->deterministic << 3 | !options->groups << 4 | !options->reducer << 5 |
                     !options->gradients << 6 | call->gradients.accumulate << 7);
    key_add(key, (uint64_t)options->destinations);
    key_add_scalar(key, &options->fill);
    key_add_rules(key, &options->index);
    key_add_rules(key, &options->source);
    if (options->groups) {
        const struct groups_shape *groups = &options->groups->shape;
        key_add(key, (uint64_t)groups->destinations);
        key_add_pair(key, groups->dtype, (uint32_t)groups->index.rank);
        key_add_array(key, groups->index.extent, groups->index.rank);
    }
    if (options->reducer)
        key_add_reducer(key, options->reducer);
}

static bool key_build(struct plan_key *key, const strew_runtime *runtime,
                      const struct whole_call *call, size_t room) {
    key->length = 0;
    key_add(key, runtime->generation);
    key_add(key, room);
    key_add_options(key, call);
    uint32_t present = 0;
#pragma GCC unroll 16
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        present |= (uint32_t)(call_tensor(call, tensor) != NULL) << tensor;
        if (call_tensor(call, tensor) && !key_add_tensor(key, call_tensor(call, tensor)))
            return false;
    }
    key_add_pair(key, call->call.op, present << 1 | call_shares_address(&call->call));
    return true;
}

static void slot_clear(struct plan_slot *slot) {
    strew_plan_destroy(slot->plan);
    free(slot->key);
    *slot = (struct plan_slot){0};
}

static strew_status slot_replace(struct plan_slot *slot, const struct plan_key *key,
                                 strew_runtime *runtime, const struct whole_call *call,
                                 size_t room) {
    struct plan_slot made = {.key_length = key->length};
    struct checked_call checked;
    TRY(call_fail(call->call.op, call_check(&call->call, &checked)));
    TRY(plan_create_within(runtime, &checked, room, &made.plan));
    made.key = malloc(key->length * sizeof *made.key);
    if (!made.key) {
        slot_clear(&made);
        return FAIL_NO_MEMORY();
    }
    memcpy(made.key, key->words, key->length * sizeof *made.key);
    slot_clear(slot);
    *slot = made;
    return STREW_OK;
}

strew_status plan_table_get(struct plan_table *table, strew_runtime *runtime,
                            const struct whole_call *call, size_t room, const strew_plan **plan) {
    struct plan_key key;
    if (!key_build(&key, runtime, call, room)) {
        struct checked_call refused; /* the check has the words for what is wrong */
        return call_fail(call->call.op, call_check(&call->call, &refused));
    }
    size_t bytes = key.length * sizeof *key.words;
    struct plan_slot *set = table->sets[XXH3_64bits(key.words, bytes) % PLAN_TABLE_SETS];
    int way = 0;
    while (way < PLAN_TABLE_WAYS &&
           (set[way].key_length != key.length || memcmp(set[way].key, key.words, bytes) != 0))
        way++;
    if (way == PLAN_TABLE_WAYS)
        TRY(slot_replace(&set[--way], &key, runtime, call, room));

    struct plan_slot found = set[way];
    for (; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = found;
    *plan = found.plan;
    return STREW_OK;
}

void plan_table_clear(struct plan_table *table) {
    for (int set = 0; set < PLAN_TABLE_SETS; set++)
        for (int way = 0; way < PLAN_TABLE_WAYS; way++)
            slot_clear(&table->sets[set][way]);
}
