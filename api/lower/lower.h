/* From a draft, which has tensors and axes, to passes, which have merged dimensions and strides. */
#ifndef STREW_API_LOWER_LOWER_H
#define STREW_API_LOWER_LOWER_H

#include "api/lower/axes.h"
#include "runtime/passes/passes.h"

/* The names of a call's passes are its tensors, and then this. */
enum { NAME_OF_GROUPS = TENSOR_COUNT, NAME_COUNT };

/* A tensor of the caller's, or a part of the workspace. All zero if absent. */
struct array {
    const struct view *view;
    strew_dtype dtype; /* which may be another of the same size than the view's */
    enum layout layout;
    struct spot at;
};

/* A scatter is in place if its data is at the spot of its out. */
struct draft {
    enum direction direction;
    struct geometry geometry;
    struct array operands[OPERAND_COUNT];
    strew_options options; /* without its tensors */
    bool has_groups;
    const strew_reducer *reducer;
    struct map map;
    struct routing routing;
    bool is_over_cells; /* a map that follows the table's cells, and no index */
    strew_op op;        /* for reports */
};

/* Appends no pass if nothing moves, and two for a scatter that addresses only a corner of out. */
strew_status lower(const struct draft *draft, struct passes *passes);

/* Appends the copy or fill that starts all of a scatter's out. */
strew_status lower_start(const struct draft *draft, struct passes *passes);

#endif
