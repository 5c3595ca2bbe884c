/* Reading scalars, and rounding them to each type. The expected bits follow from the formats. */
#include "tests/api/fixture.h"

API_SUITE(scalar);

static strew_scalar parsed(const char *text) {
    strew_scalar scalar;
    ASSERT_OK(strew_scalar_parse(text, &scalar));
    return scalar;
}

struct rounding {
    const char *text;
    uint64_t bits;
};

/* Through `fill`, in a scatter that reaches no cell. */
static void expect_fills(strew_dtype dtype, const struct rounding *cases) {
    for (; cases->text; cases++) {
        uint64_t bits = 0;
        strew_tensor out = {&bits, dtype, .rank = 1, .shape = LIST(1)};
        strew_tensor updates = {NULL, dtype, .rank = 1, .shape = LIST(0)};
        ASSERT_OK(strew_scatter(stream, &out, NULL, &TENSOR(NULL, I32, 0), &updates,
                                &STREW_OPTIONS(.fill = parsed(cases->text))));
        cr_expect_eq(bits, cases->bits, "%s as %s gave %#llx", cases->text, strew_dtype_name(dtype),
                     (unsigned long long)bits);
    }
}

#define EXPECT_FILLS(dtype, ...) expect_fills(dtype, (struct rounding[]){__VA_ARGS__, {0}})

Test(scalar, f16_rounds_to_nearest_even) {
    EXPECT_FILLS(STREW_F16, {"1", 0x3c00}, {"-2", 0xc000}, {"-0", 0x8000}, {"0.1", 0x2e66},
                 {"2049", 0x6800}, {"2051", 0x6802}, {"2049.0000001", 0x6801}, {"2047.5", 0x6800},
                 {"65504", 0x7bff}, {"65519.99", 0x7bff}, {"65520", 0x7c00}, {"-inf", 0xfc00},
                 {"0x1p-14", 0x0400}, {"0x1p-24", 0x0001}, {"0x1p-25", 0x0000},
                 {"0x1.01p-25", 0x0001}, {"0x3p-25", 0x0002}, {"0x1.ffcp-15", 0x0400},
                 {"nan", 0x7fff});
}

/* 2^62 + 2^54 is a tie. One more must round up, though no double can tell them apart. */
Test(scalar, bf16_rounds_to_nearest_even_and_only_once) {
    EXPECT_FILLS(STREW_BF16, {"1", 0x3f80}, {"0.1", 0x3dcd}, {"257", 0x4380}, {"259", 0x4382},
                 {"257.0000001", 0x4381}, {"4629700416936869888", 0x5e80},
                 {"4629700416936869889", 0x5e81}, {"0x1.fep127", 0x7f7f}, {"0x1.ffp127", 0x7f80},
                 {"-1e300", 0xff80}, {"0x1p-133", 0x0001}, {"-0x1p-134", 0x8000});
}

Test(scalar, fp8_rounds_to_nearest_even_and_saturates) {
    EXPECT_FILLS(STREW_F8E4M3, {"1", 0x38}, {"17", 0x58}, {"19", 0x5a}, {"0.3", 0x2a},
                 {"448", 0x7e}, {"480", 0x7e}, {"-inf", 0xfe}, {"nan", 0x7f}, {"0x1p-9", 0x01},
                 {"0x1p-10", 0x00}, {"0x3p-10", 0x02});
    EXPECT_FILLS(STREW_F8E5M2, {"1", 0x3c}, {"9", 0x48}, {"11", 0x4a}, {"57344", 0x7b},
                 {"1e9", 0x7b}, {"-inf", 0xfb}, {"nan", 0x7f}, {"0x1p-16", 0x01});
}

Test(scalar, wider_types_take_the_exact_value) {
    EXPECT_FILLS(STREW_F32, {"16777217", 0x4b800000}, {"16777219", 0x4b800002});
    EXPECT_FILLS(STREW_C64, {"1-2j", 0xc00000003f800000}, {"2j", 0x4000000000000000});
    EXPECT_FILLS(STREW_I8, {"-128", 0x80}, {"1e2", 100});
    EXPECT_FILLS(STREW_I64, {"-9223372036854775807", 0x8000000000000001});
    EXPECT_FILLS(STREW_U64, {"18446744073709551615", UINT64_MAX});
    EXPECT_FILLS(STREW_BOOL, {"true", 1}, {"false", 0});
}

Test(scalar, an_integer_type_refuses_what_it_cannot_hold) {
    uint64_t bits = 7;
    EXPECT_REFUSAL(strew_scalar_store(parsed("128"), STREW_I8, &bits), "from -128 to 127");
    EXPECT_REFUSAL(strew_scalar_store(parsed("-1"), STREW_U64, &bits), "u64 cannot hold -1");
    EXPECT_REFUSAL(strew_scalar_store(parsed("2.5"), STREW_I32, &bits), "i32 cannot hold 2.5");
    EXPECT_REFUSAL(strew_scalar_store(parsed("nan"), STREW_I32, &bits), "i32 cannot hold nan");
    EXPECT_REFUSAL(strew_scalar_store(parsed("2"), STREW_BOOL, &bits), "from 0 to 1");
    EXPECT_REFUSAL(strew_scalar_store(parsed("18446744073709551616"), STREW_U64, &bits), "u64");
    cr_expect_eq(bits, 7);
}

Test(scalar, text_keeps_its_kind) {
    cr_expect_eq(parsed("-3").kind, STREW_SCALAR_INT);
    cr_expect_eq(parsed("9223372036854775808").kind, STREW_SCALAR_UINT);
    cr_expect_eq(parsed("3.0").kind, STREW_SCALAR_FLOAT);
    cr_expect_eq(parsed("2.5e-3").real, 0.0025);
    cr_expect_eq(parsed("1e-3+1e+3j").imag, 1000);
}

Test(scalar, what_is_no_number_is_refused) {
    static const char *const texts[] = {"", "-", "1,5", "12abc", "1+2", "1+j", "j", "1 2", "2jj"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        strew_scalar scalar = strew_int(7);
        cr_expect_eq(strew_scalar_parse(texts[i], &scalar), STREW_ERROR_ARGUMENT, "%s", texts[i]);
        cr_expect_eq(scalar.integer, 7);
    }
}
