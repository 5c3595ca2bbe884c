/* Softmax and its relatives over the updates that share a destination.
 *
 * Operands are laid out as for strew_scatter, and are f16, bf16, f32 or f64 in any mix. The options
 * that apply are axis, sorted, the index rules, and groups or offsets in place of the index.
 * Results have the same bits on every run and device. */
#ifndef STREW_SOFTMAX_H
#define STREW_SOFTMAX_H

#include "operations.h"

/* out has the updates' shape. With an index, options.destinations is the number of groups.
 * A skipped entry gets 0, and so does a group that is all -inf. */
STREW_API strew_status strew_softmax(strew_stream *stream, const strew_tensor *out,
                                     const strew_tensor *index, const strew_tensor *updates,
                                     const strew_options *options);

/* The same, but a group that is all -inf gives -inf. A skipped entry still gets 0. */
STREW_API strew_status strew_log_softmax(strew_stream *stream, const strew_tensor *out,
                                         const strew_tensor *index, const strew_tensor *updates,
                                         const strew_options *options);

/* out has the shape of a scatter's. An empty group gets options.fill. */
STREW_API strew_status strew_logsumexp(strew_stream *stream, const strew_tensor *out,
                                       const strew_tensor *index, const strew_tensor *updates,
                                       const strew_options *options);

#endif
