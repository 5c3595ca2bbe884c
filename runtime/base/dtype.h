/* Facts about the element types. */
#ifndef STREW_RUNTIME_BASE_DTYPE_H
#define STREW_RUNTIME_BASE_DTYPE_H

#include <stdbool.h>
#include <stddef.h>

#include "strew/operations.h"
#include "strew/tensor.h"

enum dtype_kind {
    KIND_BOOL,
    KIND_SIGNED,
    KIND_UNSIGNED,
    KIND_FLOAT,
    KIND_COMPLEX,
    KIND_FP8,
};

/* These take valid types only. */
enum dtype_kind dtype_kind_of(strew_dtype dtype);
bool dtype_is_integer(strew_dtype dtype);
bool dtype_is_real_float(strew_dtype dtype); /* fp8 included */
bool dtype_can_reduce(strew_dtype dtype, strew_reduce reduce);

/* The element's size, but for complex types, which are aligned like their parts. */
size_t dtype_alignment(strew_dtype dtype);

/* The unsigned integer of 1, 2, 4 or 8 bytes. */
strew_dtype dtype_unsigned(size_t bytes);

#endif
