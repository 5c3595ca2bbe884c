/* An index sorted by destination, to be reused by scatters of any width, type and reduction.
 *
 * Pass groups in strew_options in place of the index. Any number of threads may use them at once.
 * Building is queued like any call, so other streams must wait for the one that builds. */
#ifndef STREW_GROUPS_H
#define STREW_GROUPS_H

#include <stdint.h>

#include "operations.h"

/* Sorts `index`, of any rank, for an axis of `destinations` places. `rules` may be NULL.
 * Bad indices are reported by this stream, once, and left out. */
STREW_API strew_status strew_groups_create(strew_stream *stream, const strew_tensor *index,
                                           int64_t destinations, const strew_index_rules *rules,
                                           strew_groups **groups);

/* Sorts new values in place. It allocates nothing and can be captured. `index` has the type, shape
 * and strides of the first one, but its first axis may be shorter. */
STREW_API strew_status strew_groups_rebuild(strew_stream *stream, strew_groups *groups,
                                            const strew_tensor *index);

/* No queued work or live graph may still use them. */
STREW_API void strew_groups_destroy(strew_groups *groups);

/* The entries that reach place d are order[offsets[d]] to order[offsets[d + 1] - 1], as rising
 * row-major positions in the index. Both tensors are on the device, and live as long as the
 * groups. They are i32 if entries and destinations both number under 2^30, else i64. */
STREW_API const strew_tensor *strew_groups_offsets(const strew_groups *groups);
STREW_API const strew_tensor *strew_groups_order(const strew_groups *groups);

#endif
