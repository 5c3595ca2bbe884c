/* Descriptions of tensors and of single values. strew copies them and never keeps a pointer. */
#ifndef STREW_TENSOR_H
#define STREW_TENSOR_H

#include <stddef.h>
#include <stdint.h>

#include "status.h"

#define STREW_MAX_RANK 32

typedef enum strew_dtype {
    STREW_DTYPE_NONE = 0,
    STREW_BOOL = 1, /* one byte, 0 or 1 */
    STREW_I8 = 2,
    STREW_I16 = 3,
    STREW_I32 = 4,
    STREW_I64 = 5,
    STREW_U8 = 6,
    STREW_U16 = 7,
    STREW_U32 = 8,
    STREW_U64 = 9,
    STREW_F16 = 10,
    STREW_BF16 = 11,
    STREW_F32 = 12,
    STREW_F64 = 13,
    STREW_C64 = 14,    /* two f32 */
    STREW_C128 = 15,   /* two f64 */
    STREW_F8E4M3 = 16, /* no infinities; the largest value is 448 */
    STREW_F8E5M2 = 17
} strew_dtype;

/* Bytes per element, or 0 if `dtype` is not a type. */
STREW_API size_t strew_dtype_size(strew_dtype dtype);

/* "f32", "bf16", "c64" and so on, or NULL if `dtype` is not a type. */
STREW_API const char *strew_dtype_name(strew_dtype dtype);

/* The type of that name, or STREW_DTYPE_NONE. */
STREW_API strew_dtype strew_dtype_from_name(const char *name);

typedef struct strew_tensor {
    /* The element at [0, ..., 0], aligned to its type. May be NULL if the tensor is empty. */
    void *data;
    strew_dtype dtype;
    int32_t rank; /* 0 to STREW_MAX_RANK */
    const int64_t *shape;
    /* In elements. May be negative, and zero in an input. NULL means packed and row-major. */
    const int64_t *strides;
    /* Read by plans only, when `data` is NULL: the power of two that the address will be a
     * multiple of. 0 means 16, which allows the fastest kernels. */
    uint32_t alignment;
    uint32_t reserved[3]; /* must be zero */
} strew_tensor;

/* For C: STREW_TENSOR(address, STREW_F32, rows, columns) is packed, and of rank 1 or more. Its
 * shape lasts until the end of the enclosing block. */
#define STREW_TENSOR(address, type, ...)                                                           \
    ((strew_tensor){.data = (address),                                                             \
                    .dtype = (type),                                                               \
                    .rank = (int32_t)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)),         \
                    .shape = (int64_t[]){__VA_ARGS__}})

typedef enum strew_scalar_kind {
    STREW_SCALAR_NONE = 0, /* not given: the field's default applies */
    STREW_SCALAR_INT = 1,
    STREW_SCALAR_UINT = 2,
    STREW_SCALAR_FLOAT = 3,
    STREW_SCALAR_COMPLEX = 4
} strew_scalar_kind;

/* One exact value. Make it with the functions below. */
typedef struct strew_scalar {
    strew_scalar_kind kind;
    uint64_t integer; /* two's complement for STREW_SCALAR_INT */
    double real;
    double imag;
} strew_scalar;

static inline strew_scalar strew_int(int64_t value) {
    strew_scalar scalar = {STREW_SCALAR_INT, (uint64_t)value, 0, 0};
    return scalar;
}

static inline strew_scalar strew_uint(uint64_t value) {
    strew_scalar scalar = {STREW_SCALAR_UINT, value, 0, 0};
    return scalar;
}

static inline strew_scalar strew_float(double value) {
    strew_scalar scalar = {STREW_SCALAR_FLOAT, 0, value, 0};
    return scalar;
}

static inline strew_scalar strew_complex(double real, double imag) {
    strew_scalar scalar = {STREW_SCALAR_COMPLEX, 0, real, imag};
    return scalar;
}

/* Reads "-3", "18446744073709551615", "2.5e-3", "-inf", "nan", "true" or "1+2j", in any locale. */
STREW_API strew_status strew_scalar_parse(const char *text, strew_scalar *scalar);

/* Writes `scalar` as one element of `dtype` to host memory. Floats round once, to nearest even,
 * and fp8 saturates. A value that an integer or bool cannot hold exactly is refused. */
STREW_API strew_status strew_scalar_store(strew_scalar scalar, strew_dtype dtype, void *element);

#endif
