#include "api/call/overlap.h"

#include <stdlib.h>

#include "runtime/problem/problem.h"

/* The axes that move, by falling stride, with each stride as a positive number of bytes. */
static void list_moving_axes(const struct view *view, struct dim_set *axes) {
    int64_t size = (int64_t)strew_dtype_size(view->dtype);
    axes->rank = 0;
    for (int axis = 0; axis < view->shape.rank; axis++)
        if (view->shape.extent[axis] > 1)
            dim_set_add(axes, (struct dim){view->shape.extent[axis],
                                           {[OPERAND_OUT] = llabs(view->stride[axis]) * size}});
    dim_set_sort(axes, OPERAND_OUT);
}

/* What remains of `offset` after as many steps as fit along each axis from `first` on. */
static int64_t step_towards(const struct dim_set *axes, int first, int64_t offset) {
    for (int i = first; i < axes->rank && axes->dims[i].stride[OPERAND_OUT] > 0; i++) {
        int64_t stride = axes->dims[i].stride[OPERAND_OUT];
        int64_t steps = offset / stride;
        offset -= stride * (steps < axes->dims[i].extent ? steps : axes->dims[i].extent - 1);
    }
    return offset;
}

bool view_overlaps_itself(const struct view *view) {
    if (view_is_empty(view))
        return false;
    struct dim_set axes;
    list_moving_axes(view, &axes);
    int64_t bytes = (int64_t)strew_dtype_size(view->dtype);
    for (int i = 0; i < axes.rank; i++) {
        /* One step along this axis lands where steps along the finer ones do. */
        if (step_towards(&axes, i + 1, axes.dims[i].stride[OPERAND_OUT]) == 0)
            return true;
        bytes *= axes.dims[i].extent;
    }
    return bytes > view->high - view->low;
}

static bool holds_byte(const struct view *view, int64_t offset) {
    if (offset < view->low || offset >= view->high)
        return false;
    struct dim_set axes;
    list_moving_axes(view, &axes);
    return step_towards(&axes, 0, offset - view->low) < (int64_t)strew_dtype_size(view->dtype);
}

static bool holds_an_end_of(const struct view *view, const struct view *other, int64_t distance) {
    return holds_byte(view, distance + other->low) ||
           holds_byte(view, distance + other->high - 1) || holds_byte(view, distance);
}

bool views_overlap(const struct view *a, const void *a_address, const struct view *b,
                   const void *b_address) {
    int64_t distance = (int64_t)((uintptr_t)b_address - (uintptr_t)a_address);
    if (distance >= a->high - b->low || distance <= a->low - b->high || view_is_empty(a) ||
        view_is_empty(b))
        return false;
    return holds_an_end_of(a, b, distance) || holds_an_end_of(b, a, -distance);
}
