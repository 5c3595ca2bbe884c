#include "api/call/view.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "api/call/require.h"
#include "runtime/base/dtype.h"

/* Far beyond any memory, and low enough that sums of a few offsets cannot overflow. */
#define MAX_BYTES (INT64_C(1) << 60)

static strew_status check_fields(const char *name, const strew_tensor *tensor) {
    if (!tensor)
        return REFUSE("%s is NULL", name);
    if (!strew_dtype_size(tensor->dtype))
        return REFUSE("%s has dtype %d, which is not a strew_dtype", name, (int)tensor->dtype);
    if (tensor->rank < 0 || tensor->rank > STREW_MAX_RANK)
        return REFUSE("%s has rank %d; it must be 0 to %d", name, tensor->rank, STREW_MAX_RANK);
    if (tensor->rank > 0 && !tensor->shape)
        return REFUSE("%s has rank %d and no shape", name, tensor->rank);
    if (tensor->reserved[0] | tensor->reserved[1] | tensor->reserved[2])
        return REFUSE("%s has reserved words set; zero the descriptor", name);
    if (tensor->alignment & (tensor->alignment - 1))
        return REFUSE("%s has alignment %u, which is not a power of two", name, tensor->alignment);
    return STREW_OK;
}

static strew_status copy_shape(const strew_tensor *tensor, struct view *view, bool *is_empty) {
    int64_t bytes = (int64_t)strew_dtype_size(tensor->dtype);
    view->shape.rank = tensor->rank;
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t extent = view->shape.extent[axis] = tensor->shape[axis];
        if (extent < 0)
            return REFUSE("%s has the negative size %" PRId64 " on axis %d", view->name, extent,
                          axis);
        if (extent == 0)
            *is_empty = true;
        else if (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > MAX_BYTES)
            return REFUSE("%s is too large: its shape passes 2^60 bytes", view->name);
    }
    return STREW_OK;
}

static strew_status copy_strides(const strew_tensor *tensor, struct view *view) {
    int64_t size = (int64_t)strew_dtype_size(tensor->dtype);
    int64_t packed = 1;
    view->high = size;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        int64_t steps = view->shape.extent[axis] - 1;
        int64_t stride = steps == 0 ? 0 : tensor->strides ? tensor->strides[axis] : packed;
        int64_t reach = 0;
        int64_t room = MAX_BYTES - (view->high - view->low);
        if (__builtin_mul_overflow(stride, steps * size, &reach) || reach < -room || reach > room)
            return REFUSE("%s is too large: its strides span over 2^60 bytes", view->name);
        *(reach < 0 ? &view->low : &view->high) += reach;
        view->stride[axis] = stride;
        packed *= steps + 1;
    }
    return STREW_OK;
}

strew_status view_check(const char *name, const strew_tensor *tensor, struct view *view) {
    TRY(check_fields(name, tensor));
    *view = (struct view){.name = name, .dtype = tensor->dtype, .alignment = 16};
    bool is_empty = false;
    TRY(copy_shape(tensor, view, &is_empty));
    if (is_empty)
        return STREW_OK;
    view->alignment = tensor_alignment(tensor);
    if (view->alignment < dtype_alignment(tensor->dtype))
        return REFUSE("%s is aligned to %zu bytes, and %s needs %zu", name, view->alignment,
                      strew_dtype_name(view->dtype), dtype_alignment(view->dtype));
    return copy_strides(tensor, view);
}

void view_crop(struct view *view, int axis, int64_t extent) {
    int64_t lost = (view->shape.extent[axis] - extent) * view->stride[axis];
    view->shape.extent[axis] = extent;
    if (extent <= 1)
        view->stride[axis] = 0;
    if (extent == 0 || view_is_empty(view))
        view->low = view->high = 0;
    else
        *(lost < 0 ? &view->low : &view->high) -= lost * (int64_t)strew_dtype_size(view->dtype);
}

void view_crop_to(struct view *view, const struct shape *corner) {
    for (int axis = 0; axis < corner->rank; axis++)
        view_crop(view, axis, corner->extent[axis]);
}

strew_status shape_check(const char *name, const struct shape *shape) {
    strew_tensor bytes = {.dtype = STREW_U8, .rank = shape->rank, .shape = shape->extent};
    return view_check(name, &bytes, &(struct view){0});
}

int64_t shape_size(const struct shape *shape) {
    int64_t size = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        size *= shape->extent[axis];
    return size;
}

bool shape_equal(const struct shape *a, const struct shape *b) {
    return a->rank == b->rank && memcmp(a->extent, b->extent, a->rank * sizeof *a->extent) == 0;
}

struct shape_text shape_format(const struct shape *shape) {
    struct shape_text text = {"["};
    size_t length = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        length += (size_t)snprintf(text.chars + length, sizeof text.chars - length, "%s%" PRId64,
                                   axis ? ", " : "", shape->extent[axis]);
    text.chars[length] = ']';
    return text;
}
