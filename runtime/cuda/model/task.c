#include "runtime/cuda/model/task.h"

#include <stdlib.h>

#include "runtime/base/dtype.h"

size_t accumulator_bytes(const struct problem *problem) {
    size_t size = strew_dtype_size(problem->type.out);
    if (problem_loads_floats(problem))
        return strew_dtype_size(problem_float_dtype(problem));
    if (problem->reduce == STREW_ASSIGN)
        return size;
    return most(size, problem->reduce == STREW_MEAN && dtype_is_integer(problem->type.out) ? 8 : 4);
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
    double size = (double)strew_dtype_size(problem->type.out);
    double row = size * (double)problem->slice.size;
    double entries = (double)entry_count(problem);
    double table = row * (double)destination_count(problem);
    double beside = 0;
    for (int operand = FIRST_OPTIONAL; operand < OPERAND_COUNT; operand++)
        if (operand_traits(operand) & LOADED && problem->types[operand])
            beside += (double)strew_dtype_size(problem->types[operand]);
    return (struct traffic){
        .index =
            entries * problem->components.count * (double)strew_dtype_size(problem->type.index),
        .beside = entries * beside,
        .gathered = entries * row,
        .table = table,
        .table_run = size * run_length(&problem->slice, problem_table(problem)),
        .gathered_run = size * run_length(&problem->slice, problem_gathered(problem)),
        .reach =
            table / outer_size(problem, &problem->batch) / outer_size(problem, &problem->slice),
    };
}

double entries_time(const struct task *task) {
    const struct traffic *traffic = &task->traffic;
    double listed = stream_time(task->gpu, traffic->index + traffic->beside);
    if (!task->problem->type.source_index)
        return listed + stream_time(task->gpu, traffic->gathered);
    double sources = traffic->gathered / (double)task->problem->entry.size *
                     (double)task->problem->source.extent;
    return listed + random_time(task->gpu, traffic->gathered, traffic->gathered_run, sources);
}

double leftover_time(const struct task *task) {
    const struct problem *problem = task->problem;
    int passes = problem->start == START_DATA ? 2 : problem->start == START_FILL;
    uint64_t tallies = problem->type.arg     ? cell_count(problem)
                       : problem->type.count ? (uint64_t)destination_count(problem)
                                             : 0;
    return stream_time(task->gpu, passes * task->traffic.table + (double)tallies * sizeof(int64_t));
}

double start_time(const struct task *task) {
    double time = leftover_time(task);
    return time > 0 ? LAUNCH_TIME + time : 0;
}
