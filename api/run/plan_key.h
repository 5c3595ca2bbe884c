/* The keys of a stream's recent plans. */
#ifndef STREW_API_RUN_PLAN_KEY_H
#define STREW_API_RUN_PLAN_KEY_H

#include <string.h>

#include "api/call/check.h"

/* All that a plan depends on, as it stands in the call: building it must cost less than checking.
 */
struct plan_key {
    size_t length;
    uint64_t words[64 + STREW_MAX_RANK + TENSOR_COUNT * 2 * STREW_MAX_RANK];
};

static inline void key_add(struct plan_key *key, uint64_t word) {
    key->words[key->length++] = word;
}

static inline void key_add_pair(struct plan_key *key, uint32_t high, uint32_t low) {
    key_add(key, (uint64_t)high << 32 | low);
}

static inline void key_add_array(struct plan_key *key, const int64_t *words, int count) {
    for (int i = 0; i < count; i++)
        key_add(key, (uint64_t)words[i]);
}

static inline void key_add_scalar(struct plan_key *key, const strew_scalar *scalar) {
    key_add(key, scalar->kind);
    if (scalar->kind == STREW_SCALAR_NONE)
        return;
    key_add(key, scalar->integer);
    memcpy(&key->words[key->length++], &scalar->real, sizeof scalar->real);
    memcpy(&key->words[key->length++], &scalar->imag, sizeof scalar->imag);
}

/* False for a descriptor that cannot be read, or that is wrong in a way the key would not show. */
static inline bool key_add_tensor(struct plan_key *key, const strew_tensor *tensor) {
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

static inline void key_add_rules(struct plan_key *key, const strew_index_rules *rules) {
    key_add_pair(key, rules->bounds, rules->no_negative);
    key_add(key, (uint64_t)rules->base);
    key_add_scalar(key, &rules->padding);
}

static inline void key_add_groups(struct plan_key *key, const struct groups_shape *groups) {
    key_add(key, (uint64_t)groups->destinations);
    key_add_pair(key, groups->dtype, (uint32_t)groups->index.rank);
    key_add_array(key, groups->index.extent, groups->index.rank);
}

#endif
