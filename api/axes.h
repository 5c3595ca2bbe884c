/* Which axes of a call's tensors run together. */
#ifndef STREW_API_AXES_H
#define STREW_API_AXES_H

#include "api/check.h"

enum { NO_AXIS = -1, MAX_LINKS = 2 * STREW_MAX_RANK };

/* One dimension of a call, as an axis of the table, of the index and of the gathered tensor.
 *
 *     table   index   gathered
 *       x                        place
 *               x        x       entry
 *       x                x       slice
 *       x       x        x       shared */
struct link {
    int table, index, gathered;
};

/* Returns their number. Those of one kind are in the caller's order. */
int call_links(const struct checked_call *call, struct link links[MAX_LINKS]);

/* The shapes that a call's tensors have. */
enum layout {
    LIKE_TABLE,
    LIKE_INDEX,
    LIKE_GATHERED,
    LIKE_WEIGHTS,
    LIKE_SOURCED, /* updates that a source picks from: the table's, but along the axis */
};

int64_t link_extent(const struct checked_call *call, struct link link);

/* 0 if a tensor of that layout has no axis for the link. */
int64_t link_stride(const struct checked_call *call, struct link link, const struct view *view,
                    enum layout layout);

/* The strides of the position that reports name, and of what `arg` calls an update. */
int64_t link_position(const struct checked_call *call, struct link link);
int64_t link_ordinal(const struct checked_call *call, struct link link);

/* Where the index is broadcast along a shared link, that link acts as a slice. */
bool link_is_slice(const struct checked_call *call, struct link link);

/* The axis of the index that a shorter run cuts, or NO_AXIS. In the gathered tensor it is
 * first_axis. */
int call_leading_index_axis(const struct checked_call *call);

#endif
