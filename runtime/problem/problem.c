#include "runtime/problem/problem.h"

#include "runtime/base/dtype.h"

void problem_cells(const struct problem *problem, struct dim_set *cells) {
    cells->rank = 0;
    dim_set_add_cells(cells, problem->batch.dims, problem->batch.rank);
    dim_set_add_cells(cells, problem->place.dims, problem->place.rank);
    dim_set_add_cells(cells, problem->slice.dims, problem->slice.rank);
    dim_set_sort(cells, OPERAND_OUT);
    dim_set_merge(cells);
}

strew_dtype problem_float_dtype(const struct problem *problem) {
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        if (problem->types[operand] == STREW_F64)
            return STREW_F64;
    return STREW_F32;
}

bool problem_adds_singles(const struct problem *problem) {
    bool adds = problem->reduce == STREW_SUM || problem->reduce == STREW_MEAN;
    return adds && (problem->type.out == STREW_C64 || (dtype_is_real_float(problem->type.out) &&
                                                       problem_float_dtype(problem) == STREW_F32));
}

strew_dtype problem_groups_dtype(int64_t entries, int64_t places) {
    const int64_t limit = INT64_C(1) << 30; /* the GPU's sort keeps two flags beside a count */
    return entries < limit && places < limit ? STREW_I32 : STREW_I64;
}
