/* An index sorted by destination, to be reused by scatters of any width, type and reduction.
 *
 * Pass groups in strew_options in place of the index. Any number of threads may use them at once.
 * Building is queued like any call, so other streams must wait for the one that builds. */
#ifndef STREW_GROUPS_H
#define STREW_GROUPS_H

#include <stddef.h>
#include <stdint.h>

#include "operations.h"

/* Sorts `index`, of any rank, for an axis of `destinations` places. `rules` may be NULL.
 * Bad indices are reported by this stream, once, and left out. */
STREW_API strew_status strew_groups_create(strew_stream *stream, const strew_tensor *index,
                                           int64_t destinations, const strew_index_rules *rules,
                                           strew_groups **groups);

/* Zero is the default of every field, and NULL stands for all defaults. */
typedef struct strew_groups_options {
    size_t size; /* sizeof(strew_groups_options) */
    strew_index_rules index;
    /* Either of these asks for the padded layout below, which scatters and formulas that take the
     * groups do not see. */
    int64_t block_size; /* each group's slots are a multiple of it; 1 pads nothing */
    int64_t capacity;   /* only so many entries of a group get a slot: the earliest */
    const char *label;  /* of every build, as in strew_options */
} strew_groups_options;

/* For C: &STREW_GROUPS_OPTIONS(.block_size = 64) */
#define STREW_GROUPS_OPTIONS(...)                                                                  \
    ((strew_groups_options){.size = sizeof(strew_groups_options), __VA_ARGS__})

/* strew_groups_create, with more control. */
STREW_API strew_status strew_groups_create_with(strew_stream *stream, const strew_tensor *index,
                                                int64_t destinations,
                                                const strew_groups_options *options,
                                                strew_groups **groups);

/* Sorts new values in place. It allocates nothing and can be captured. `index` has the type, shape
 * and strides of the first one, but its first axis may be shorter. */
STREW_API strew_status strew_groups_rebuild(strew_stream *stream, strew_groups *groups,
                                            const strew_tensor *index);

/* No queued work or live graph may still use them. */
STREW_API void strew_groups_destroy(strew_groups *groups);

/* The entries that reach place d are order[offsets[d]] to order[offsets[d + 1] - 1], as rising
 * row-major positions in the index. The rest of `order` is -1, up to the first index's size.
 * Both tensors are on the device, and live as long as the
 * groups. They are i32 if entries and destinations both number under 2^30, else i64. */
STREW_API const strew_tensor *strew_groups_offsets(const strew_groups *groups);
STREW_API const strew_tensor *strew_groups_order(const strew_groups *groups);

/* The padded layout, as for routing tokens to experts. These are NULL for groups without one, and
 * otherwise have the type and lifetime of `order`. Every build writes them at the same addresses.
 *
 * Place d has the slots padded_offsets[d] to padded_offsets[d + 1] - 1. In `padded_order` those
 * hold its entries and then -1. That has as many slots as any index could need, and ends in -1. */
STREW_API const strew_tensor *strew_groups_padded_offsets(const strew_groups *groups);
STREW_API const strew_tensor *strew_groups_padded_order(const strew_groups *groups);

/* For each block of `padded_order`: the place that it belongs to, or -1. */
STREW_API const strew_tensor *strew_groups_block_destinations(const strew_groups *groups);

/* Packed, in the latest index's shape: each entry's slot, or -1 if it was skipped or over the
 * capacity. The rest is -1 too, up to the first index's size. */
STREW_API const strew_tensor *strew_groups_inverse(const strew_groups *groups);

#endif
