/* The problems that carry out a call, in order, and where each finds its operands. */
#ifndef STREW_API_SEQUENCE_H
#define STREW_API_SEQUENCE_H

#include "api/check.h"

/* Beside the caller's tensors. */
enum { IN_WORKSPACE = TENSOR_COUNT, NOWHERE, BASE_COUNT };

struct location {
    int base;
    size_t offset; /* in bytes */
};

struct stage {
    struct problem problem;
    struct location operands[VIEW_COUNT];
    /* A plan's part. */
    struct step *step;
    size_t workspace_offset;
};

struct sequence {
    struct stage *stages;
    int count;
    /* A bit for each of the caller's tensors. */
    unsigned uses;
    unsigned writes;
    unsigned packed;       /* those that a plan's alignment is about */
    size_t temporary_size; /* of the arrays between stages, which come first in the workspace */
    /* If a stage builds groups for the later ones: where in the workspace. */
    bool has_own_groups;
    size_t group_offsets, group_order, group_places;
};

/* Release the stages with free(), even after a failure. */
strew_status sequence_make(const struct checked_call *call, struct sequence *sequence);

/* Appends stages that share their operands. A scatter in place takes out for its data. */
strew_status sequence_add(struct sequence *sequence, const struct problem *problems, int count,
                          const struct location operands[VIEW_COUNT]);

/* Keeps arrays on cache lines of their own, and aligned for any kernel. */
static inline size_t workspace_padded(size_t bytes) {
    return (bytes + 255) / 256 * 256;
}

#endif
