/* A call's variants keep its optional operands, in shapes that fit. */
#include "api/deploy/variant.h"
#include "tests/deploy/fixture.h"

#define LIST(...) ((int64_t[]){__VA_ARGS__})
#define TENSOR(type, ...)                                                                          \
    (&(strew_tensor){.dtype = STREW_##type,                                                        \
                     .rank = sizeof(LIST(__VA_ARGS__)) / sizeof(int64_t),                          \
                     .shape = LIST(__VA_ARGS__)})

static void check_variants(strew_call call) {
    struct checked_call original, checked;
    ASSERT_OK(call_check(&call, &original));
    int accepted = 0;
    for (uint64_t number = 0; number < 2000; number++) {
        struct variant variant;
        variant_make(&original, number, number % 2 ? 0 : 100000, &variant);
        if (call_check(&variant.whole.call, &checked) != STREW_OK) {
            const char *error = strew_last_error();
            cr_assert(strstr(error, "too large") || strstr(error, "out is empty"), "%s", error);
            continue;
        }
        accepted++;
        for (int operand = 0; operand < OPERAND_COUNT; operand++) {
            cr_assert_eq(checked.views[operand].dtype, original.views[operand].dtype);
            cr_assert_eq(checked.views[operand].shape.rank, original.views[operand].shape.rank);
        }
    }
    cr_assert_gt(accepted, 1000);
}

Test(variant, a_source_and_weights_follow_the_index) {
    check_variants((strew_call){STREW_SCATTER, TENSOR(F32, 9, 4, 5), NULL, TENSOR(I64, 7),
                                TENSOR(BF16, 3, 4, 5),
                                &STREW_OPTIONS(.reduce = STREW_SUM, .source_index = TENSOR(I32, 7),
                                               .weights = TENSOR(F16, 7, 4))});
}

Test(variant, offsets_and_further_outputs_follow_out) {
    check_variants((strew_call){STREW_SCATTER, TENSOR(F32, 2, 9), NULL, NULL, TENSOR(F32, 2, 7),
                                &STREW_OPTIONS(.axis = 1, .offsets = TENSOR(I32, 10),
                                               .arg = TENSOR(I64, 2, 9), .count = TENSOR(I64, 9))});
    check_variants((strew_call){STREW_SCATTER_ND, TENSOR(F32, 9, 4, 5), NULL, TENSOR(I64, 7, 2),
                                TENSOR(F32, 7, 5), &STREW_OPTIONS(.count = TENSOR(I64, 9, 4))});
}
