#include "cli/layout.h"

#include <errno.h>
#include <stdlib.h>

bool layout_read_shape(const char *text, int32_t *rank, int64_t shape[STREW_MAX_RANK]) {
    for (*rank = 0; *text;) {
        char *end = NULL;
        errno = 0;
        int64_t extent = strtoll(text, &end, 10);
        if (end == text || errno || extent < 0 || (*end && *end != ',') || *rank == STREW_MAX_RANK)
            return false;
        shape[(*rank)++] = extent;
        text = end + (*end == ',');
    }
    return true;
}

int64_t layout_extent(const strew_tensor *tensor, int first, int end) {
    int64_t product = 1;
    for (int axis = first; axis < end; axis++)
        product *= tensor->shape[axis];
    return product;
}

int64_t layout_stride(const strew_tensor *tensor, int axis) {
    return tensor->strides ? tensor->strides[axis] : layout_extent(tensor, axis + 1, tensor->rank);
}

struct span layout_span(const strew_tensor *tensor) {
    if (layout_elements(tensor) == 0)
        return (struct span){0};
    size_t size = strew_dtype_size(tensor->dtype);
    struct span span = {.bytes = size};
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t reach = (tensor->shape[axis] - 1) * layout_stride(tensor, axis);
        size_t bytes = (size_t)(reach < 0 ? -reach : reach) * size;
        span.bytes += bytes;
        span.origin += reach < 0 ? bytes : 0;
    }
    return span;
}

int64_t layout_stored_bytes(const strew_tensor *tensor) {
    int64_t bytes = (int64_t)strew_dtype_size(tensor->dtype);
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] == 0 || layout_stride(tensor, axis) != 0)
            bytes *= tensor->shape[axis];
    return bytes;
}
