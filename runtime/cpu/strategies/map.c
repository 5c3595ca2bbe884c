/* A map goes through its points a block at a time. It lists a block's rows, widens each input into
 * an array, and applies the formula to the arrays, so no loop knows both types and strides. */
#include <string.h>
#include <tgmath.h>

#include "runtime/base/dtype.h"
#include "runtime/cpu/partition/index.h"
#include "runtime/cpu/strategies/strategy.h"

struct map_pass {
    const struct job *job;
    struct dim row;      /* along which no operand takes steps of more than one */
    struct dim_set rows; /* the entry and the slice, without the row */
    int64_t units;       /* what threads share out: rows, or whole sums */
    int64_t parts;
};

/* `count` rows, or one piece of a longer one. */
struct block {
    int64_t count;
    int64_t width;
    int64_t offsets[COLUMN_COUNT][CHUNK];
    int64_t places[CHUNK];
    int64_t starts[CHUNK]; /* of the rows in the arrays */
};

static const enum operand listed[] = {OPERAND_OUT,   OPERAND_UPDATES, OPERAND_WEIGHTS,
                                      OPERAND_DATA,  OPERAND_SECOND,  OPERAND_INDEX,
                                      COLUMN_ORDINAL};

static void block_follow(struct block *block, const struct job *job) {
    const struct problem *problem = job->problem;
    if (problem->components.count == 0) {
        memset(block->places, 0, (size_t)block->count * sizeof *block->places);
        return;
    }
    const int64_t *index = block->offsets[OPERAND_INDEX];
    integers_pick(problem->type.index, job->buffers->index, index, block->count, block->places);
    for (int64_t i = 0; i < block->count; i++) {
        int64_t place = most(block->places[i], 0);
        block->offsets[OPERAND_DATA][i] += dim_set_offset(&problem->place, place, OPERAND_DATA);
        block->offsets[OPERAND_SECOND][i] += dim_set_offset(&problem->place, place, OPERAND_SECOND);
    }
    if (!problem->type.source_index)
        return;
    int64_t sources[CHUNK];
    integers_pick(problem->type.index, job->buffers->source_index, index, block->count, sources);
    for (int64_t i = 0; i < block->count; i++)
        block->offsets[OPERAND_UPDATES][i] += most(sources[i], 0) * problem->source.stride;
}

/* Takes the next block off `rows`, whose first row is done up to `*column`. */
static bool block_take(struct block *block, const struct map_pass *mapping, struct range *rows,
                       int64_t *column) {
    const struct dim *row = &mapping->row;
    int64_t room = most(CHUNK / row->extent, 1);
    struct range rest = *rows;
    struct stretch at;
    block->width = least(row->extent - *column, CHUNK);
    for (block->count = 0;
         block->count < room && stretch_take(&mapping->rows, &rest, room - block->count, &at);
         block->count += at.count)
        for (const enum operand *o = listed; o < listed + sizeof listed / sizeof *listed; o++)
            for (int64_t i = 0, first = at.offset[*o] + *column * row->stride[*o]; i < at.count;
                 i++)
                block->offsets[*o][block->count + i] = first + i * at.stride[*o];
    for (int64_t i = 0; i < block->count; i++)
        block->starts[i] = i * block->width;
    block_follow(block, mapping->job);
    *column = (*column + block->width) % row->extent;
    if (*column == 0)
        *rows = rest;
    return block->count > 0;
}

static void block_load_integers(const struct block *block, const struct map_pass *mapping,
                                int64_t *values) {
    strew_dtype dtype = mapping->job->problem->types[OPERAND_SECOND];
    const void *table = mapping->job->buffers->addresses[OPERAND_SECOND];
    const int64_t *offsets = block->offsets[OPERAND_SECOND];
    if (block->width == 1)
        integers_pick(dtype, table, offsets, block->count, values);
    else
        for (int64_t i = 0; i < block->count; i++)
            integers_load(dtype, table,
                          (struct series){offsets[i], mapping->row.stride[OPERAND_SECOND]},
                          block->width, values + block->starts[i]);
}

#define Float float
#define TYPED(name) name##_f32
#include "runtime/cpu/strategies/map.inc"
#undef Float
#undef TYPED

#define Float double
#define TYPED(name) name##_f64
#include "runtime/cpu/strategies/map.inc"

static bool is_row(const struct dim *dim, bool is_sum) {
    static const enum operand inputs[] = {OPERAND_UPDATES, OPERAND_WEIGHTS, OPERAND_DATA,
                                          OPERAND_SECOND};
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++)
        if (dim->stride[inputs[i]] != 0 && dim->stride[inputs[i]] != 1)
            return false;
    return dim->stride[OPERAND_OUT] == !is_sum && dim->stride[OPERAND_INDEX] == 0 &&
           dim->stride[COLUMN_ORDINAL] == 0;
}

static void map_run(struct job *job) {
    const struct problem *problem = job->problem;
    bool is_sum = problem->slice.rank > 0;
    struct map_pass mapping = {
        job, {.extent = 1}, problem->entry, .parts = items_for(job->workers)};
    dim_set_add_all(&mapping.rows, &problem->slice);
    if (mapping.rows.rank > 0 && is_row(dim_set_inner(&mapping.rows), is_sum))
        mapping.row = mapping.rows.dims[--mapping.rows.rank];
    dim_set_merge(&mapping.rows);
    mapping.units = is_sum ? problem->entry.size : mapping.rows.size;
    job_share(job, job->workers,
              problem->map.float_dtype == STREW_F64 ? part_map_f64 : part_map_f32, &mapping,
              mapping.parts);
}

const struct cpu_strategy cpu_map = {
    {"each thread applies a formula to its own part of out"},
    .run = map_run,
};
