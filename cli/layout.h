/* Shapes, and the sizes of tensors whose descriptors are known to be valid. */
#ifndef STREW_CLI_LAYOUT_H
#define STREW_CLI_LAYOUT_H

#include "strew.h"

/* Reads sizes such as "4,3". */
bool layout_read_shape(const char *text, int32_t *rank, int64_t shape[STREW_MAX_RANK]);

/* The product of the extents of axes `first` to `end` - 1. */
int64_t layout_extent(const strew_tensor *tensor, int first, int end);

static inline int64_t layout_elements(const strew_tensor *tensor) {
    return layout_extent(tensor, 0, tensor->rank);
}

int64_t layout_stride(const strew_tensor *tensor, int axis);

/* The memory from a tensor's lowest element to the end of its highest. */
struct span {
    size_t bytes;
    size_t origin; /* the bytes before element [0, ..., 0] */
};

struct span layout_span(const strew_tensor *tensor);

/* The bytes that hold its elements: neither gaps nor broadcast copies count. */
int64_t layout_stored_bytes(const strew_tensor *tensor);

#endif
