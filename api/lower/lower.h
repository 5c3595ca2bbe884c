/* From a draft, which has tensors and axes, to passes, which have merged dimensions and strides. */
#ifndef STREW_API_LOWER_LOWER_H
#define STREW_API_LOWER_LOWER_H

#include "api/lower/axes.h"

/* The base of an address: one of the caller's tensors, or one of these. */
enum { IN_WORKSPACE = TENSOR_COUNT, NOWHERE, BASE_COUNT };

struct location {
    int base;
    size_t offset; /* in bytes */
};

struct pass {
    struct problem problem;
    struct location operands[OPERAND_COUNT];
    /* Set when a plan is made: the back end's prepared work, and where its scratch starts. */
    struct step *step;
    size_t workspace_offset;
};

/* What carries out a call, in order. */
struct passes {
    struct pass *list;
    int count;
    /* A bit for each of the caller's tensors. */
    unsigned uses;
    unsigned writes;
    unsigned packed;       /* those moved in vectors, which need the plan's alignment */
    size_t temporary_size; /* of the arrays between passes, which come first in the workspace */
    /* If a pass builds groups for the later ones: where in the workspace. */
    bool has_own_groups;
    size_t group_offsets, group_order, group_places;
};

/* Keeps arrays on cache lines of their own, and aligned for any kernel. */
static inline size_t workspace_padded(size_t bytes) {
    return (bytes + 255) / 256 * 256;
}

/* A tensor of the caller's, or a part of the workspace. All zero if absent. */
struct array {
    const struct view *view;
    strew_dtype dtype; /* which may be another of the same size than the view's */
    enum layout layout;
    struct location at;
};

/* A scatter is in place if its data is at the location of its out. */
struct draft {
    enum direction direction;
    struct geometry geometry;
    struct array operands[OPERAND_COUNT];
    strew_options options; /* without its tensors */
    bool has_groups;
    const strew_reducer *reducer;
    struct map map;
    bool is_over_cells; /* a map that follows the table's cells, and no index */
    strew_op op;        /* for reports */
};

/* Appends no pass if nothing moves, and two for a scatter that addresses only a corner of out. */
strew_status lower(const struct draft *draft, struct passes *passes);

/* Appends the copy or fill that starts all of a scatter's out. */
strew_status lower_start(const struct draft *draft, struct passes *passes);

#endif
