#include "runtime/problem/dims.h"

#include <stdlib.h>

void dim_set_add(struct dim_set *set, struct dim dim) {
    set->dims[set->rank++] = dim;
}

void dim_set_add_all(struct dim_set *set, const struct dim_set *more) {
    for (int i = 0; i < more->rank; i++)
        dim_set_add(set, more->dims[i]);
}

void dim_set_add_cells(struct dim_set *set, const struct dim *dims, int count) {
    for (const struct dim *dim = dims; dim < dims + count; dim++) {
        struct dim cell = {.extent = dim->extent};
        for (int operand = 0; operand < OPERAND_COUNT; operand++)
            if (operand == OPERAND_DATA || operand_traits(operand) & WRITTEN)
                cell.stride[operand] = dim->stride[operand];
        dim_set_add(set, cell);
    }
}

static bool continues(const struct dim *outer, const struct dim *inner) {
    for (int operand = 0; operand < COLUMN_COUNT; operand++)
        if (outer->stride[operand] != inner->stride[operand] * inner->extent)
            return false;
    return true;
}

void dim_set_merge(struct dim_set *set) {
    int kept = 0;
    set->size = 1;
    for (int i = 0; i < set->rank; i++) {
        struct dim dim = set->dims[i];
        set->size *= dim.extent;
        if (dim.extent == 1)
            continue;
        if (kept > 0 && continues(&set->dims[kept - 1], &dim))
            dim.extent *= set->dims[--kept].extent;
        set->dims[kept++] = dim;
    }
    set->rank = kept;
    if (set->size == 0) {
        set->rank = 1;
        set->dims[0] = (struct dim){0};
    }
}

void dim_set_sort(struct dim_set *set, enum operand by) {
    for (int i = 1; i < set->rank; i++) {
        struct dim dim = set->dims[i];
        int at = i;
        for (; at > 0 && llabs(set->dims[at - 1].stride[by]) < llabs(dim.stride[by]); at--)
            set->dims[at] = set->dims[at - 1];
        set->dims[at] = dim;
    }
}

void dim_set_locate(const struct dim_set *set, int64_t number, int64_t offset[COLUMN_COUNT]) {
    for (int i = set->rank - 1; i >= 0; i--) {
        const struct dim *dim = &set->dims[i];
        int64_t coordinate = number;
        if (i > 0) {
            coordinate = number % dim->extent;
            number /= dim->extent;
        }
        for (int operand = 0; operand < COLUMN_COUNT; operand++)
            offset[operand] += coordinate * dim->stride[operand];
    }
}
