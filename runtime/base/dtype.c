#include "runtime/base/dtype.h"

#include <string.h>

static const struct {
    const char *name;
    unsigned char size;
    enum dtype_kind kind;
} dtypes[] = {
    [STREW_BOOL] = {"bool", 1, KIND_BOOL},     [STREW_I8] = {"i8", 1, KIND_SIGNED},
    [STREW_I16] = {"i16", 2, KIND_SIGNED},     [STREW_I32] = {"i32", 4, KIND_SIGNED},
    [STREW_I64] = {"i64", 8, KIND_SIGNED},     [STREW_U8] = {"u8", 1, KIND_UNSIGNED},
    [STREW_U16] = {"u16", 2, KIND_UNSIGNED},   [STREW_U32] = {"u32", 4, KIND_UNSIGNED},
    [STREW_U64] = {"u64", 8, KIND_UNSIGNED},   [STREW_F16] = {"f16", 2, KIND_FLOAT},
    [STREW_BF16] = {"bf16", 2, KIND_FLOAT},    [STREW_F32] = {"f32", 4, KIND_FLOAT},
    [STREW_F64] = {"f64", 8, KIND_FLOAT},      [STREW_C64] = {"c64", 8, KIND_COMPLEX},
    [STREW_C128] = {"c128", 16, KIND_COMPLEX}, [STREW_F8E4M3] = {"f8e4m3", 1, KIND_FP8},
    [STREW_F8E5M2] = {"f8e5m2", 1, KIND_FP8},
};

enum { DTYPE_END = sizeof dtypes / sizeof *dtypes };

size_t strew_dtype_size(strew_dtype dtype) {
    return (unsigned)dtype < DTYPE_END ? dtypes[dtype].size : 0;
}

const char *strew_dtype_name(strew_dtype dtype) {
    return (unsigned)dtype < DTYPE_END ? dtypes[dtype].name : NULL;
}

strew_dtype strew_dtype_from_name(const char *name) {
    for (int dtype = STREW_BOOL; name && dtype < DTYPE_END; dtype++)
        if (strcmp(name, dtypes[dtype].name) == 0)
            return (strew_dtype)dtype;
    return STREW_DTYPE_NONE;
}

enum dtype_kind dtype_kind_of(strew_dtype dtype) {
    return dtypes[dtype].kind;
}

bool dtype_is_integer(strew_dtype dtype) {
    return dtypes[dtype].kind == KIND_SIGNED || dtypes[dtype].kind == KIND_UNSIGNED;
}

bool dtype_is_real_float(strew_dtype dtype) {
    return dtypes[dtype].kind == KIND_FLOAT || dtypes[dtype].kind == KIND_FP8;
}

bool dtype_can_reduce(strew_dtype dtype, strew_reduce reduce) {
    switch (dtypes[dtype].kind) {
    case KIND_BOOL:
        return reduce != STREW_MEAN && reduce != STREW_CUSTOM;
    case KIND_COMPLEX:
        return reduce != STREW_MIN && reduce != STREW_MAX && reduce != STREW_CUSTOM;
    case KIND_FP8:
        return reduce == STREW_ASSIGN;
    default:
        return true;
    }
}

size_t dtype_alignment(strew_dtype dtype) {
    return dtypes[dtype].kind == KIND_COMPLEX ? dtypes[dtype].size / 2 : dtypes[dtype].size;
}

strew_dtype dtype_unsigned(size_t bytes) {
    return bytes == 1 ? STREW_U8 : bytes == 2 ? STREW_U16 : bytes == 4 ? STREW_U32 : STREW_U64;
}
