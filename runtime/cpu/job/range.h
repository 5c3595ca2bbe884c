/* Ranges of numbers, and stepping through the points of a set of dimensions. */
#ifndef STREW_RUNTIME_CPU_JOB_RANGE_H
#define STREW_RUNTIME_CPU_JOB_RANGE_H

#include <stdint.h>

#include "runtime/problem/problem.h"

struct range {
    int64_t begin;
    int64_t end;
};

static inline int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t most(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return most(low, least(value, high));
}

static inline int64_t divide_up(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

/* Of numbers that are not negative. Broadcast operands can describe more than 64 bits count. */
static inline int64_t product_capped(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

static inline int64_t range_size(struct range range) {
    return range.end - range.begin;
}

/* The i-th piece of [0, total) when cut every `size`. */
static inline struct range range_piece(int64_t total, int64_t size, int64_t i) {
    return (struct range){i * size, i * size + least(size, total - i * size)};
}

/* The i-th of `parts` nearly equal parts of [0, total). */
static inline struct range range_part(int64_t total, int64_t parts, int64_t i) {
    int64_t size = total / parts, longer = total % parts;
    return (struct range){i * size + least(i, longer), (i + 1) * size + least(i + 1, longer)};
}

/* The same with parts that shrink steadily, so that threads which take them in turn end together.
 */
static inline struct range range_taper(int64_t total, int64_t parts, int64_t i) {
    int64_t left = parts - i, shares = parts * parts;
    return (struct range){range_part(total, shares, shares - left * left).begin,
                          range_part(total, shares, shares - (left - 1) * (left - 1) - 1).end};
}

static inline int64_t dim_set_offset(const struct dim_set *set, int64_t number,
                                     enum operand operand) {
    if (set->rank <= 1)
        return number * dim_set_inner(set)->stride[operand];
    int64_t offset[COLUMN_COUNT] = {0};
    dim_set_locate(set, number, offset);
    return offset[operand];
}

/* Returns the points' offsets in an operand, which are in `room` unless they are their numbers. */
static inline const int64_t *points_locate(const struct dim_set *set, enum operand operand,
                                           const int64_t *numbers, int64_t count,
                                           int64_t *restrict room) {
    int64_t stride = dim_set_inner(set)->stride[operand];
    if (set->rank > 1) {
        for (int64_t i = 0; i < count; i++)
            room[i] = dim_set_offset(set, numbers[i], operand);
    } else if (stride != 1) {
        for (int64_t i = 0; i < count; i++)
            room[i] = numbers[i] * stride;
    }
    return set->rank <= 1 && stride == 1 ? numbers : room;
}

/* Consecutive points along a set's innermost dimension, and so evenly spaced in every operand. */
struct stretch {
    int64_t first;
    int64_t count;
    int64_t offset[COLUMN_COUNT]; /* of the first */
    const int64_t *stride;
};

/* Takes up to `limit` points off the front of `range`. Returns false when there are none. */
static inline bool stretch_take(const struct dim_set *set, struct range *range, int64_t limit,
                                struct stretch *stretch) {
    if (range->begin >= range->end)
        return false;
    const struct dim *inner = dim_set_inner(set);
    stretch->first = range->begin;
    stretch->count = least(range_size(*range), limit);
    stretch->stride = inner->stride;
    int64_t steps = set->rank > 1 ? 0 : range->begin;
#pragma GCC unroll 16
    for (int operand = 0; operand < COLUMN_COUNT; operand++)
        stretch->offset[operand] = steps * inner->stride[operand];
    if (set->rank > 1) {
        dim_set_locate(set, range->begin, stretch->offset);
        stretch->count = least(stretch->count, inner->extent - range->begin % inner->extent);
    }
    range->begin += stretch->count;
    return true;
}

#endif
