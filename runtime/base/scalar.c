/* Exact values: reading them from text, and storing them as elements. */
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/dtype.h"
#include "runtime/base/error.h"

static bool parse_integer(const char *text, strew_scalar *scalar) {
    char *end = NULL;
    errno = 0;
    if (text[0] == '-') {
        *scalar = strew_int(strtoll(text, &end, 10));
        if (scalar->integer == 0)
            return false; /* only a float keeps the sign of "-0" */
    } else {
        uint64_t value = strtoull(text, &end, 10);
        *scalar = value <= INT64_MAX ? strew_int((int64_t)value) : strew_uint(value);
    }
    return errno == 0 && end != text && *end == '\0';
}

static bool parse_float_or_complex(const char *text, locale_t locale, strew_scalar *scalar) {
    char *end = NULL;
    double first = strtod_l(text, &end, locale);
    if (end == text)
        return false;
    *scalar = *end ? strew_complex(0, first) : strew_float(first);
    if (*end == '+' || *end == '-')
        *scalar = strew_complex(first, strtod_l(end, &end, locale));
    return scalar->kind == STREW_SCALAR_FLOAT || strcmp(end, "j") == 0;
}

strew_status strew_scalar_parse(const char *text, strew_scalar *scalar) {
    if (!text || !scalar)
        return FAIL(STREW_ERROR_ARGUMENT, "strew_scalar_parse needs a text and a scalar");
    text += strspn(text, " \t\n\v\f\r");
    strew_scalar parsed;
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0) {
        parsed = strew_int(text[0] == 't');
    } else if (!parse_integer(text, &parsed)) {
        locale_t locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
        if (!locale)
            return FAIL_NO_MEMORY();
        bool is_number = parse_float_or_complex(text, locale, &parsed);
        freelocale(locale);
        if (!is_number)
            return FAIL(STREW_ERROR_ARGUMENT,
                        "\"%.64s\" is not a number such as -3, 2.5, inf or 1+2j", text);
    }
    *scalar = parsed;
    return STREW_OK;
}

/* Holds every double and every 64-bit integer, so that a value is rounded only once. */
typedef long double exact;
_Static_assert(LDBL_MANT_DIG >= 64, "long double must hold any 64-bit integer");

static exact real_part(strew_scalar scalar) {
    switch (scalar.kind) {
    case STREW_SCALAR_NONE:
        return 0;
    case STREW_SCALAR_INT:
        return (int64_t)scalar.integer;
    case STREW_SCALAR_UINT:
        return scalar.integer;
    default:
        return scalar.real;
    }
}

struct small_float {
    int exponent_bits;
    int mantissa_bits;
    unsigned overflow; /* the code for any larger magnitude: infinity, or the largest value */
};

static unsigned encode_small_float(exact value, struct small_float format) {
    unsigned sign_bit = 1U << (format.exponent_bits + format.mantissa_bits);
    unsigned sign = signbit(value) ? sign_bit : 0;
    if (isnan(value))
        return sign | (sign_bit - 1);
    if (isinf(value))
        return sign | format.overflow;

    /* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): every format has an exponent */
    int lowest_exponent = 2 - (1 << (format.exponent_bits - 1));
    int exponent = value == 0 ? lowest_exponent : ilogbl(value);
    if (exponent < lowest_exponent)
        exponent = lowest_exponent;
    /* The leading one, and a carry from rounding, both add to the exponent's field. */
    exact significand = nearbyintl(ldexpl(fabsl(value), format.mantissa_bits - exponent));
    unsigned code =
        ((unsigned)(exponent - lowest_exponent) << format.mantissa_bits) + (unsigned)significand;
    return sign | (code < format.overflow ? code : format.overflow);
}

#define STORE(type, element, ...)                                                                  \
    memcpy(element, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

static void store_bits(uint64_t bits, size_t size, void *element) {
    if (size == 1)
        STORE(uint8_t, element, (uint8_t)bits);
    else if (size == 2)
        STORE(uint16_t, element, (uint16_t)bits);
    else if (size == 4)
        STORE(uint32_t, element, (uint32_t)bits);
    else
        STORE(uint64_t, element, bits);
}

static strew_status store_integer(exact value, strew_dtype dtype, void *element) {
    size_t size = strew_dtype_size(dtype);
    bool is_signed = dtype_kind_of(dtype) == KIND_SIGNED;
    exact end = dtype == STREW_BOOL ? 2 : ldexpl(1, (int)(8 * size) - is_signed);
    exact first = is_signed ? -end : 0;
    if (!(value >= first && value < end && value == floorl(value)))
        return FAIL(STREW_ERROR_ARGUMENT,
                    "%s cannot hold %.20Lg: give an integer from %.0Lf to %.0Lf",
                    strew_dtype_name(dtype), value, first, end - 1);
    store_bits(is_signed ? (uint64_t)(int64_t)value : (uint64_t)value, size, element);
    return STREW_OK;
}

strew_status strew_scalar_store(strew_scalar scalar, strew_dtype dtype, void *element) {
    size_t size = strew_dtype_size(dtype);
    if (!size || !element || (unsigned)scalar.kind > STREW_SCALAR_COMPLEX)
        return FAIL(STREW_ERROR_ARGUMENT, "storing a scalar needs a valid kind, type and address");
    exact real = real_part(scalar);
    double imag = scalar.kind == STREW_SCALAR_COMPLEX ? scalar.imag : 0;
    if (imag != 0 && dtype_kind_of(dtype) != KIND_COMPLEX)
        return FAIL(STREW_ERROR_ARGUMENT, "%s cannot hold the imaginary part %g",
                    strew_dtype_name(dtype), imag);

    static const struct small_float small_floats[] = {
        [STREW_F16] = {5, 10, 0x7c00},
        [STREW_BF16] = {8, 7, 0x7f80},
        [STREW_F8E4M3] = {4, 3, 0x7e},
        [STREW_F8E5M2] = {5, 2, 0x7b},
    };
    if (dtype == STREW_BOOL || dtype_is_integer(dtype))
        return store_integer(real, dtype, element);
    if (dtype == STREW_F32)
        STORE(float, element, (float)real);
    else if (dtype == STREW_F64)
        STORE(double, element, (double)real);
    else if (dtype == STREW_C64)
        STORE(float, element, (float)real, (float)imag);
    else if (dtype == STREW_C128)
        STORE(double, element, (double)real, imag);
    else
        store_bits(encode_small_float(real, small_floats[dtype]), size, element);
    return STREW_OK;
}
