/* A tensor descriptor that has been checked and copied. */
#ifndef STREW_API_CALL_VIEW_H
#define STREW_API_CALL_VIEW_H

#include <stdbool.h>
#include <stdint.h>

#include "strew/tensor.h"

struct shape {
    int rank;
    int64_t extent[STREW_MAX_RANK];
};

/* No count or offset of a view, in elements or in bytes, can overflow 64 bits. */
struct view {
    const char *name;  /* the operand's, for messages */
    strew_dtype dtype; /* STREW_DTYPE_NONE if the operand is absent */
    struct shape shape;
    int64_t stride[STREW_MAX_RANK]; /* 0 wherever it does not matter */
    size_t alignment;               /* of the address, up to 16 */
    /* The bytes from the address to the lowest element, and to the end of the highest.
     * Both are 0 if the view is empty. */
    int64_t low;
    int64_t high;
};

strew_status view_check(const char *name, const strew_tensor *tensor, struct view *view);

/* Keeps the first `extent` elements along `axis`. */
void view_crop(struct view *view, int axis, int64_t extent);
void view_crop_to(struct view *view, const struct shape *corner);

static inline bool view_is_empty(const struct view *view) {
    return view->high == 0;
}

/* The power of two, up to 16, that a tensor's address is or will be a multiple of. */
static inline size_t tensor_alignment(const strew_tensor *tensor) {
    uintptr_t bits = (tensor->data ? (uintptr_t)tensor->data : tensor->alignment) | 16;
    return bits & (0 - bits);
}

/* Refuses a shape that no tensor of bytes could have. */
strew_status shape_check(const char *name, const struct shape *shape);

int64_t shape_size(const struct shape *shape);
bool shape_equal(const struct shape *a, const struct shape *b);

/* "[4, 3]", returned by value so that it can be an argument of a message. */
struct shape_text {
    char chars[STREW_MAX_RANK * 21 + 3];
};

struct shape_text shape_format(const struct shape *shape);

#endif
