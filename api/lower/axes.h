/* Which axes of a pass's tensors run together. */
#ifndef STREW_API_LOWER_AXES_H
#define STREW_API_LOWER_AXES_H

#include "api/call/check.h"

enum { NO_AXIS = -1, MAX_LINKS = 2 * STREW_MAX_RANK };

struct geometry {
    struct addressing addressing;
    const struct shape *table;
    const struct view *index;
};

static inline struct geometry call_geometry(const struct checked_call *call) {
    return (struct geometry){call->addressing, &call->table, &call->views[OPERAND_INDEX]};
}

/* One dimension, as an axis of the table, of the index and of the gathered tensor.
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
int geometry_links(const struct geometry *geometry, struct link links[MAX_LINKS]);

int64_t link_extent(const struct geometry *geometry, struct link link);

/* 0 if a tensor of that layout has no axis for the link. */
int64_t link_stride(const struct geometry *geometry, struct link link, const struct view *view,
                    enum layout layout);

/* The strides of the position that reports name, and of what `arg` calls an update. */
int64_t link_position(const struct geometry *geometry, struct link link);
int64_t link_ordinal(const struct geometry *geometry, struct link link);

/* Where the index is broadcast along a shared link, that link acts as a slice. */
bool link_is_slice(const struct geometry *geometry, struct link link);

#endif
