#include "runtime/problem.h"

#include <stdlib.h>

#include "runtime/dtype.h"

void dim_set_add(struct dim_set *set, struct dim dim) {
    set->dims[set->rank++] = dim;
}

void dim_set_add_cells(struct dim_set *set, const struct dim *dims, int count) {
    for (const struct dim *dim = dims; dim < dims + count; dim++)
        dim_set_add(set, (struct dim){dim->extent,
                                      {[OPERAND_OUT] = dim->stride[OPERAND_OUT],
                                       [OPERAND_DATA] = dim->stride[OPERAND_DATA],
                                       [OPERAND_ARG] = dim->stride[OPERAND_ARG],
                                       [OPERAND_ARRIVALS] = dim->stride[OPERAND_ARRIVALS]}});
}

static bool continues(const struct dim *outer, const struct dim *inner) {
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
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

void dim_set_locate(const struct dim_set *set, int64_t number, int64_t offset[OPERAND_COUNT]) {
    for (int i = set->rank - 1; i >= 0; i--) {
        const struct dim *dim = &set->dims[i];
        int64_t coordinate = number;
        if (i > 0) {
            coordinate = number % dim->extent;
            number /= dim->extent;
        }
        for (int operand = 0; operand < OPERAND_COUNT; operand++)
            offset[operand] += coordinate * dim->stride[operand];
    }
}

void problem_cells(const struct problem *problem, struct dim_set *cells) {
    cells->rank = 0;
    dim_set_add_cells(cells, problem->batch.dims, problem->batch.rank);
    dim_set_add_cells(cells, problem->place.dims, problem->place.rank);
    dim_set_add_cells(cells, problem->slice.dims, problem->slice.rank);
    dim_set_sort(cells, OPERAND_OUT);
    dim_set_merge(cells);
}

strew_dtype problem_float_dtype(const struct problem *problem) {
    bool is_double = problem->dtype == STREW_F64 || problem->fused.input_dtype == STREW_F64 ||
                     problem->fused.weights_dtype == STREW_F64;
    return is_double ? STREW_F64 : STREW_F32;
}

bool problem_may_drift(const struct problem *problem) {
    bool adds = problem->reduce == STREW_SUM || problem->reduce == STREW_MEAN;
    bool is_single = problem->dtype == STREW_C64 || (dtype_is_real_float(problem->dtype) &&
                                                     problem_float_dtype(problem) == STREW_F32);
    return adds && is_single && !problem->unique && problem->entry.size > LONGEST_SAFE_SUM;
}

strew_dtype problem_groups_dtype(int64_t entries, int64_t places) {
    const int64_t limit = INT64_C(1) << 30; /* the GPU's sort keeps two flags beside a count */
    return entries < limit && places < limit ? STREW_I32 : STREW_I64;
}
