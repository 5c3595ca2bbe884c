/* Lowering the two problems that only sequences have: resolving and mapping. */
#ifndef STREW_API_LOWER_MAP_H
#define STREW_API_LOWER_MAP_H

#include "api/axes.h"
#include "api/sequence.h"

/* A tensor of the caller's, or a part of the workspace. All zero if absent. */
struct array {
    struct view view;
    enum layout layout;
    struct location at;
};

static inline bool array_exists(const struct array *array) {
    return array->view.dtype != STREW_DTYPE_NONE;
}

/* As struct map has it. */
struct mapping {
    enum formula formula;
    struct array x, y, a, b;
    enum factor factor;
    bool adds;
    strew_scalar fill;
};

/* `scatter` has the destinations and any source. */
strew_status lower_resolve(const struct checked_call *scatter, const struct view *places,
                           struct problem *problem);

/* Goes over the scatter's entries, or over its table's cells if `places` is NULL. Where out lacks
 * an axis, the terms along it are summed. */
strew_status lower_map(const struct checked_call *scatter, const struct view *places,
                       const struct array *out, const struct mapping *mapping,
                       strew_dtype float_dtype, struct problem *problem);

#endif
