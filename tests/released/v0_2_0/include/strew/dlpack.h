/* DLPack tensors as strew's:
 *
 *     strew_tensor table = strew_tensor_from_dlpack(&managed->dl_tensor);
 *
 * strew.h leaves this header out, because it needs DLPack's own: include any copy of that first, or
 * have <dlpack/dlpack.h> on the include path. */
#ifndef STREW_DLPACK_H
#define STREW_DLPACK_H

#ifndef DLPACK_DLPACK_H_
#include <dlpack/dlpack.h>
#endif

#include "tensor.h"

/* It has 0 bits if `dtype` is not a type. */
static inline DLDataType strew_dtype_to_dlpack(strew_dtype dtype) {
    /* Older versions of DLPack lack the names of these. */
    enum { CODE_BOOL = 6, CODE_E4M3FN = 10, CODE_E5M2 = 12 };
    DLDataType type = {kDLFloat, (uint8_t)(8 * strew_dtype_size(dtype)), 1};
    if (dtype == STREW_BOOL)
        type.code = CODE_BOOL;
    else if (dtype >= STREW_I8 && dtype <= STREW_I64)
        type.code = kDLInt;
    else if (dtype >= STREW_U8 && dtype <= STREW_U64)
        type.code = kDLUInt;
    else if (dtype == STREW_BF16)
        type.code = kDLBfloat;
    else if (dtype == STREW_C64 || dtype == STREW_C128)
        type.code = kDLComplex;
    else if (dtype == STREW_F8E4M3)
        type.code = CODE_E4M3FN;
    else if (dtype == STREW_F8E5M2)
        type.code = CODE_E5M2;
    return type;
}

/* STREW_DTYPE_NONE if strew has no such type. */
static inline strew_dtype strew_dtype_from_dlpack(DLDataType type) {
    for (int dtype = STREW_BOOL; dtype <= STREW_F8E5M2 && type.lanes == 1; dtype++) {
        DLDataType known = strew_dtype_to_dlpack((strew_dtype)dtype);
        if (known.code == type.code && known.bits == type.bits)
            return (strew_dtype)dtype;
    }
    return STREW_DTYPE_NONE;
}

/* The result points to the source's memory, shape and strides. It is for a runtime on
 * source->device. A type that strew lacks becomes STREW_DTYPE_NONE, which every call refuses. */
static inline strew_tensor strew_tensor_from_dlpack(const DLTensor *source) {
    void *data = source->data ? (char *)source->data + source->byte_offset : NULL;
    strew_dtype dtype = strew_dtype_from_dlpack(source->dtype);
    strew_tensor tensor = {data, dtype, source->ndim, source->shape, source->strides, 0, {0, 0, 0}};
    return tensor;
}

#endif
