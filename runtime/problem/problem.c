#include "runtime/problem/problem.h"

#include "kernel_templates/abi/arguments.h"
#include "runtime/base/dtype.h"

struct index_rules index_rules_of(const strew_index_rules *rules, strew_dtype index_dtype) {
    /* Values are compared once widened, where only the sign's meaning can differ. */
    bool is_high = (int64_t)rules->padding.integer < 0;
    bool can_match =
        !is_high || (rules->padding.kind == STREW_SCALAR_UINT) == (index_dtype == STREW_U64);
    return (struct index_rules){
        .has_padding = rules->padding.kind != STREW_SCALAR_NONE && can_match,
        .padding = (int64_t)rules->padding.integer,
        .base = rules->base,
        .from_end = !rules->no_negative && rules->base == 0,
        .bounds = rules->bounds,
    };
}

void problem_set_arithmetic(struct problem *problem, strew_reduce reduce, bool deterministic) {
    enum dtype_kind kind = dtype_kind_of(problem->type.out);
    if (kind == KIND_BOOL && reduce != STREW_ASSIGN)
        reduce = reduce == STREW_SUM || reduce == STREW_MAX ? STREW_MAX : STREW_MIN;
    bool wraps = reduce == STREW_SUM || reduce == STREW_PROD;
    bool is_bits = kind == KIND_BOOL || (kind != KIND_COMPLEX && reduce == STREW_ASSIGN) ||
                   (kind == KIND_SIGNED && wraps);
    strew_dtype bits = is_bits && !problem_loads_floats(problem)
                           ? dtype_unsigned(strew_dtype_size(problem->type.out))
                           : 0;
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        if (bits && operand_is_packed(operand) && problem->types[operand])
            problem->types[operand] = bits;
    problem->reduce = reduce;
    problem->deterministic = deterministic && (kind == KIND_FLOAT || kind == KIND_COMPLEX) &&
                             (wraps || reduce == STREW_MEAN || reduce == STREW_CUSTOM);
}

int outside_of(strew_bounds bounds) {
    static const int all[] = {[STREW_BOUNDS_ERROR] = OUTSIDE_REPORT,
                              [STREW_BOUNDS_SKIP] = OUTSIDE_SKIP,
                              [STREW_BOUNDS_CLAMP] = OUTSIDE_CLAMP,
                              [STREW_BOUNDS_WRAP] = OUTSIDE_WRAP};
    return all[bounds];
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
