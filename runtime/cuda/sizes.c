#include "runtime/cuda/sizes.h"

#include <stdlib.h>

#include "runtime/dtype.h"

size_t accumulator_bytes(const struct problem *problem) {
    size_t size = strew_dtype_size(problem->dtype);
    if (problem->fused.input_dtype || problem->fused.weights_dtype)
        return strew_dtype_size(problem_float_dtype(problem));
    if (problem->reduce == STREW_ASSIGN)
        return size;
    return most(size, problem->reduce == STREW_MEAN && dtype_is_integer(problem->dtype) ? 8 : 4);
}

static double run_length(const struct dim_set *slice, enum operand operand) {
    for (int i = 0; i < slice->rank; i++)
        if (llabs(slice->dims[i].stride[operand]) == 1)
            return (double)slice->dims[i].extent;
    return 1;
}

/* The extents of the dimensions that a walk in memory order leaves outside the entries. */
static double outer_size(const struct problem *problem, const struct dim_set *set) {
    enum operand gathered = problem_gathered(problem);
    int64_t entry_stride = problem->entry.rank ? llabs(problem->entry.dims[0].stride[gathered]) : 0;
    double size = 1;
    for (int i = 0; i < set->rank; i++)
        if (entry_stride && llabs(set->dims[i].stride[gathered]) > entry_stride)
            size *= (double)set->dims[i].extent;
    return size;
}

struct traffic traffic_of(const struct problem *problem) {
    double size = (double)strew_dtype_size(problem->dtype);
    double row = size * (double)problem->slice.size;
    double entries = (double)entry_count(problem);
    double table = row * (double)destination_count(problem);
    return (struct traffic){
        .index =
            entries * problem->components.count * (double)strew_dtype_size(problem->index_dtype),
        .gathered = entries * row,
        .table = table,
        .table_run = size * run_length(&problem->slice, problem_table(problem)),
        .gathered_run = size * run_length(&problem->slice, problem_gathered(problem)),
        .reach =
            table / outer_size(problem, &problem->batch) / outer_size(problem, &problem->slice),
    };
}

double leftover_time(const struct problem *problem, const struct gpu *gpu) {
    int passes = problem->start == START_DATA ? 2 : problem->start == START_FILL;
    return problem->direction == DIRECTION_SCATTER
               ? gpu_stream_time(gpu, passes * traffic_of(problem).table)
               : 0;
}

double start_time(const struct problem *problem, const struct gpu *gpu) {
    double time = leftover_time(problem, gpu);
    return time > 0 ? LAUNCH_TIME + time : 0;
}
