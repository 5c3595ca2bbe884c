/* Walking over the elements of a tensor in host memory, one coordinate at a time. */
#ifndef STREW_TESTS_SUPPORT_POINTS_H
#define STREW_TESTS_SUPPORT_POINTS_H

#include "tests/support/number.h"

struct point {
    int64_t number; /* row-major */
    int64_t at[STREW_MAX_RANK];
};

static inline int64_t points_count(int rank, const int64_t *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++)
        count *= shape[axis];
    return count;
}

static inline int64_t point_number(int rank, const int64_t *shape, const int64_t *at) {
    int64_t number = 0;
    for (int axis = 0; axis < rank; axis++)
        number = number * shape[axis] + at[axis];
    return number;
}

static inline void point_locate(int rank, const int64_t *shape, int64_t number, int64_t *at) {
    for (int axis = rank - 1; axis >= 0; axis--) {
        at[axis] = number % shape[axis];
        number /= shape[axis];
    }
}

static inline void point_advance(int rank, const int64_t *shape, struct point *point) {
    point->number++;
    for (int axis = rank - 1; axis >= 0 && ++point->at[axis] == shape[axis]; axis--)
        point->at[axis] = 0;
}

static inline unsigned char *point_element(const strew_tensor *tensor, const int64_t *at) {
    int64_t offset = tensor->strides ? 0 : point_number(tensor->rank, tensor->shape, at);
    for (int axis = 0; tensor->strides && axis < tensor->rank; axis++)
        offset += at[axis] * tensor->strides[axis];
    return (unsigned char *)tensor->data + offset * (int64_t)number_type(tensor->dtype)->size;
}

/* `tensor` points to anything that has a rank and a shape. */
#define FOR_EACH_POINT(name, tensor)                                                               \
    for (struct point name = {0}; (name).number < points_count((tensor)->rank, (tensor)->shape);   \
         point_advance((tensor)->rank, (tensor)->shape, &(name)))

#endif
