/* Dimensions with a stride for every operand, in sets that merge what they can. */
#ifndef STREW_RUNTIME_PROBLEM_DIMS_H
#define STREW_RUNTIME_PROBLEM_DIMS_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel_templates/abi/operands.h"
#include "strew/tensor.h"

static inline unsigned operand_traits(int operand) {
#define X(id, name, home, types, layout, traits) traits,
    static const unsigned all[KERNEL_COLUMN_COUNT] = {OPERANDS(X)};
#undef X
    return all[operand];
}

static inline bool operand_is_packed(int operand) {
    return operand_traits(operand) & PACKED;
}

struct dim {
    int64_t extent;
    int64_t stride[COLUMN_COUNT]; /* in elements; 0 for operands that the set does not move */
};

/* Outermost first, with neighbours merged and no extent of 1. An empty set starts with a 0. */
struct dim_set {
    int rank;
    int64_t size; /* the product of the extents */
    struct dim dims[STREW_MAX_RANK];
};

/* These append dimensions. Call dim_set_merge when all are in. */
void dim_set_add(struct dim_set *set, struct dim dim);
void dim_set_add_all(struct dim_set *set, const struct dim_set *more);

/* With only the strides of the operands that a scatter's cells have, which lets more of them merge.
 */
void dim_set_add_cells(struct dim_set *set, const struct dim *dims, int count);

/* Drops extents of 1, merges neighbours that all operands cross evenly, and sets `size`. */
void dim_set_merge(struct dim_set *set);

/* A stable sort by falling magnitude of one operand's stride. */
void dim_set_sort(struct dim_set *set, enum operand by);

/* Adds the offsets of point `number` to `offset`. */
void dim_set_locate(const struct dim_set *set, int64_t number, int64_t offset[COLUMN_COUNT]);

static inline const struct dim *dim_set_inner(const struct dim_set *set) {
    static const struct dim single = {.extent = 1};
    return set->rank > 0 ? &set->dims[set->rank - 1] : &single;
}

#endif
