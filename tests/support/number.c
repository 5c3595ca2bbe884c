#include "tests/support/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct number_type TYPES[] = {
    [STREW_BOOL] = {"bool", NUMBER_BOOL, 1, 1, 0},
    [STREW_I8] = {"i8", NUMBER_SIGNED, 1, 1, 0},
    [STREW_I16] = {"i16", NUMBER_SIGNED, 2, 2, 0},
    [STREW_I32] = {"i32", NUMBER_SIGNED, 4, 4, 0},
    [STREW_I64] = {"i64", NUMBER_SIGNED, 8, 8, 0},
    [STREW_U8] = {"u8", NUMBER_UNSIGNED, 1, 1, 0},
    [STREW_U16] = {"u16", NUMBER_UNSIGNED, 2, 2, 0},
    [STREW_U32] = {"u32", NUMBER_UNSIGNED, 4, 4, 0},
    [STREW_U64] = {"u64", NUMBER_UNSIGNED, 8, 8, 0},
    [STREW_F16] = {"f16", NUMBER_FLOAT, 2, 2, 10},
    [STREW_BF16] = {"bf16", NUMBER_FLOAT, 2, 2, 7},
    [STREW_F32] = {"f32", NUMBER_FLOAT, 4, 4, 23},
    [STREW_F64] = {"f64", NUMBER_FLOAT, 8, 8, 52},
    [STREW_C64] = {"c64", NUMBER_COMPLEX, 8, 4, 23},
    [STREW_C128] = {"c128", NUMBER_COMPLEX, 16, 8, 52},
    [STREW_F8E4M3] = {"f8e4m3", NUMBER_FP8, 1, 1, 3},
    [STREW_F8E5M2] = {"f8e5m2", NUMBER_FP8, 1, 1, 2},
};

const struct number_type *number_type(strew_dtype dtype) {
    return &TYPES[dtype];
}

bool number_is_whole(strew_dtype dtype) {
    return TYPES[dtype].kind <= NUMBER_UNSIGNED;
}

bool number_can_reduce(strew_dtype dtype, strew_reduce reduce) {
    switch (TYPES[dtype].kind) {
    case NUMBER_BOOL:
        return reduce != STREW_MEAN;
    case NUMBER_COMPLEX:
        return reduce != STREW_MIN && reduce != STREW_MAX;
    case NUMBER_FP8:
        return reduce == STREW_ASSIGN;
    default:
        return true;
    }
}

int128 number_highest(strew_dtype dtype) {
    return ((int128)1 << (8 * TYPES[dtype].size - (TYPES[dtype].kind == NUMBER_SIGNED))) - 1;
}

int128 number_lowest(strew_dtype dtype) {
    return TYPES[dtype].kind == NUMBER_SIGNED ? -number_highest(dtype) - 1 : 0;
}

/* Floats of one or two bytes, by arithmetic on their fields. */

static unsigned sign_bit(const struct number_type *type) {
    return 1U << (8 * type->size - 1);
}

static int exponent_bias(const struct number_type *type) {
    return (int)(sign_bit(type) >> (type->fraction_bits + 1)) - 1;
}

/* The bits just past the largest finite value: infinity, or in e4m3 the NaN. */
static unsigned first_nonfinite(const struct number_type *type) {
    return sign_bit(type) - (type == &TYPES[STREW_F8E4M3] ? 1 : 1U << type->fraction_bits);
}

static double small_float_decode(const struct number_type *type, unsigned bits) {
    double sign = bits & sign_bit(type) ? -1 : 1;
    bits &= sign_bit(type) - 1;
    if (bits >= first_nonfinite(type))
        return bits == sign_bit(type) - (1U << type->fraction_bits) ? sign * INFINITY : NAN;
    int exponent = (int)(bits >> type->fraction_bits);
    double fraction = ldexp(bits & ((1U << type->fraction_bits) - 1), -type->fraction_bits);
    return sign * ldexp(exponent ? 1 + fraction : 2 * fraction, exponent - exponent_bias(type));
}

static unsigned small_float_encode(const struct number_type *type, double value) {
    if (isnan(value))
        return sign_bit(type) - 1;
    double magnitude = fmin(fabs(value), 0x1p200);
    int lowest = 1 - exponent_bias(type);
    int exponent = magnitude < ldexp(1, lowest) ? lowest : ilogb(magnitude);
    /* The leading one, and a rounding that carries, both add into the exponent's field. */
    double bits = ldexp(exponent - lowest, type->fraction_bits) +
                  nearbyint(ldexp(magnitude, type->fraction_bits - exponent));
    unsigned limit = first_nonfinite(type) - (type->kind == NUMBER_FP8);
    return (signbit(value) ? sign_bit(type) : 0) | (unsigned)fmin(bits, limit);
}

/* The low bytes of a word come first on every host that CUDA runs on. */
union part {
    uint64_t bits;
    float f32;
    double f64;
};

static double part_load(const struct number_type *type, const void *from) {
    union part part = {0};
    memcpy(&part, from, type->part_size);
    if (type->part_size < 4)
        return small_float_decode(type, (unsigned)part.bits);
    return type->part_size == 4 ? part.f32 : part.f64;
}

static void part_store(const struct number_type *type, void *to, double value) {
    union part part = {.f64 = value};
    if (type->part_size < 4)
        part.bits = small_float_encode(type, value);
    else if (type->part_size == 4)
        part.f32 = (float)value;
    memcpy(to, &part, type->part_size);
}

struct number number_load(strew_dtype dtype, const void *element) {
    const struct number_type *type = &TYPES[dtype];
    struct number number = {0};
    if (number_is_whole(dtype)) {
        memcpy(&number.integer, element, type->size);
        if (number.integer > number_highest(dtype))
            number.integer -= (int128)1 << (8 * type->size);
        return number;
    }
    number.real = part_load(type, element);
    if (type->kind == NUMBER_COMPLEX)
        number.imag = part_load(type, (const char *)element + type->part_size);
    return number;
}

void number_store(strew_dtype dtype, void *element, struct number number) {
    const struct number_type *type = &TYPES[dtype];
    if (number_is_whole(dtype)) {
        memcpy(element, &number.integer, type->size);
        return;
    }
    part_store(type, element, number.real);
    if (type->kind == NUMBER_COMPLEX)
        part_store(type, (char *)element + type->part_size, number.imag);
}

struct number number_of_scalar(strew_scalar scalar) {
    if (scalar.kind == STREW_SCALAR_INT)
        return (struct number){(int64_t)scalar.integer, (double)(int64_t)scalar.integer, 0};
    if (scalar.kind == STREW_SCALAR_UINT)
        return (struct number){scalar.integer, (double)scalar.integer, 0};
    return (struct number){0, scalar.real, scalar.imag};
}

struct number_text number_print(strew_dtype dtype, struct number number) {
    struct number_text text;
    if (number_is_whole(dtype))
        (void)snprintf(text.chars, sizeof text.chars, "%s%" PRIu64, number.integer < 0 ? "-" : "",
                       (uint64_t)(number.integer < 0 ? -number.integer : number.integer));
    else if (TYPES[dtype].kind == NUMBER_COMPLEX)
        (void)snprintf(text.chars, sizeof text.chars, "%.17g%+.17gj", number.real, number.imag);
    else
        (void)snprintf(text.chars, sizeof text.chars, "%.17g", number.real);
    return text;
}
