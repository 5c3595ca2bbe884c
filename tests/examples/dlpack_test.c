#include <criterion/criterion.h>
#include <string.h>

#include "strew.h"
#include "strew/dlpack.h"

Test(dlpack, every_type_converts_both_ways) {
    static const DLDataType TYPES[] = {
        [STREW_BOOL] = {kDLBool, 8, 1},          [STREW_I8] = {kDLInt, 8, 1},
        [STREW_I16] = {kDLInt, 16, 1},           [STREW_I32] = {kDLInt, 32, 1},
        [STREW_I64] = {kDLInt, 64, 1},           [STREW_U8] = {kDLUInt, 8, 1},
        [STREW_U16] = {kDLUInt, 16, 1},          [STREW_U32] = {kDLUInt, 32, 1},
        [STREW_U64] = {kDLUInt, 64, 1},          [STREW_F16] = {kDLFloat, 16, 1},
        [STREW_BF16] = {kDLBfloat, 16, 1},       [STREW_F32] = {kDLFloat, 32, 1},
        [STREW_F64] = {kDLFloat, 64, 1},         [STREW_C64] = {kDLComplex, 64, 1},
        [STREW_C128] = {kDLComplex, 128, 1},     [STREW_F8E4M3] = {kDLFloat8_e4m3fn, 8, 1},
        [STREW_F8E5M2] = {kDLFloat8_e5m2, 8, 1},
    };
    for (strew_dtype dtype = STREW_BOOL; strew_dtype_name(dtype); dtype++) {
        cr_assert_lt(dtype, sizeof TYPES / sizeof *TYPES);
        DLDataType found = strew_dtype_to_dlpack(dtype);
        cr_expect_arr_eq(&found, &TYPES[dtype], sizeof found, "%s", strew_dtype_name(dtype));
        cr_expect_eq(strew_dtype_from_dlpack(TYPES[dtype]), dtype);
    }
}

Test(dlpack, types_that_only_look_alike_are_none) {
    static const DLDataType TYPES[] = {
        {kDLFloat, 32, 4}, {kDLFloat, 8, 1},    {kDLFloat, 0, 1},       {kDLInt, 4, 1},
        {kDLBool, 1, 1},   {kDLComplex, 32, 1}, {kDLFloat8_e4m3, 8, 1}, {kDLFloat8_e5m2fnuz, 8, 1},
    };
    for (size_t i = 0; i < sizeof TYPES / sizeof *TYPES; i++)
        cr_expect_eq(strew_dtype_from_dlpack(TYPES[i]), STREW_DTYPE_NONE, "type %zu", i);
}

static DLTensor vector(void *data, DLDataType type, int64_t *length) {
    return (DLTensor){
        .data = data, .device = {kDLCPU, 0}, .ndim = 1, .dtype = type, .shape = length};
}

static strew_status gather(const DLTensor *out, const DLTensor *data, const DLTensor *index) {
    strew_runtime *runtime = NULL;
    strew_stream *stream = NULL;
    cr_assert_eq(strew_runtime_create("cpu", NULL, &runtime), STREW_OK);
    cr_assert_eq(strew_stream_create(runtime, &stream), STREW_OK);
    strew_tensor tensors[] = {strew_tensor_from_dlpack(out), strew_tensor_from_dlpack(data),
                              strew_tensor_from_dlpack(index)};
    strew_status status = strew_gather(stream, &tensors[0], &tensors[1], &tensors[2], NULL);
    strew_stream_destroy(stream);
    strew_runtime_destroy(runtime);
    return status;
}

Test(dlpack, a_call_follows_offsets_and_strides_and_refuses_an_unknown_type) {
    float values[] = {10, 11, 12, 13, 14, 15}, found[2] = {0};
    int32_t places[] = {2, 0};
    DLTensor out = vector(found, (DLDataType){kDLFloat, 32, 1}, (int64_t[]){2});
    DLTensor index = vector(places, (DLDataType){kDLInt, 32, 1}, out.shape);
    DLTensor odd_values = vector(values, out.dtype, (int64_t[]){3});
    odd_values.byte_offset = sizeof(float);
    odd_values.strides = (int64_t[]){2};
    cr_assert_eq(gather(&out, &odd_values, &index), STREW_OK);
    cr_expect(found[0] == 15 && found[1] == 11, "%g %g", found[0], found[1]);

    index.dtype.lanes = 2;
    cr_expect_eq(gather(&out, &odd_values, &index), STREW_ERROR_ARGUMENT);
    cr_expect(strstr(strew_last_error(), "index has dtype"), "%s", strew_last_error());
}
