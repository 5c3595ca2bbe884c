/* Part of loops.inc: arithmetic on single values, without branches so that it vectorises. */

typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef uint16_t f16;
typedef uint16_t bf16;
typedef float f32;
typedef double f64;

#define ORDER_DEFINE(type)                                                                         \
    INLINE type type##_min(type a, type b) {                                                       \
        return a < b ? a : b;                                                                      \
    }                                                                                              \
    INLINE type type##_max(type a, type b) {                                                       \
        return a > b ? a : b;                                                                      \
    }

/* `1u *` keeps the narrow types from being promoted to int, which must not overflow. */
#define INTEGER_DEFINE(bits)                                                                       \
    ORDER_DEFINE(i##bits)                                                                          \
    ORDER_DEFINE(u##bits)                                                                          \
    INLINE u##bits u##bits##_sum(u##bits a, u##bits b) {                                           \
        return (u##bits)(a + b);                                                                   \
    }                                                                                              \
    INLINE u##bits u##bits##_prod(u##bits a, u##bits b) {                                          \
        return (u##bits)(1u * a * b);                                                              \
    }

INTEGER_DEFINE(8)
INTEGER_DEFINE(16)
INTEGER_DEFINE(32)
INTEGER_DEFINE(64)

INLINE i64 i64_sum(i64 a, i64 b) {
    return (i64)((u64)a + (u64)b);
}

INLINE i64 i64_quotient(i64 sum, int64_t count) {
    return sum / count - (sum % count < 0);
}

INLINE u64 u64_quotient(u64 sum, int64_t count) {
    return sum / (u64)count;
}

/* Exact below 2^52. Unlike a cast, it vectorises without AVX-512. */
INLINE f64 count_to_f64(int64_t count) {
    u64 bits = (u64)count | 0x4330000000000000;
    f64 shifted;
    memcpy(&shifted, &bits, sizeof shifted);
    return shifted - 0x1p52;
}

/* The two selections in `min` differ only for a NaN or for zeros of both signs, and then the union
 * of their bits is a NaN or -0. `max` clears a sign that only one of them has. */
#define FLOAT_DEFINE(type, word)                                                                   \
    INLINE word type##_bits(type value) {                                                          \
        word bits;                                                                                 \
        memcpy(&bits, &value, sizeof bits);                                                        \
        return bits;                                                                               \
    }                                                                                              \
    INLINE type type##_from_bits(word bits) {                                                      \
        type value;                                                                                \
        memcpy(&value, &bits, sizeof value);                                                       \
        return value;                                                                              \
    }                                                                                              \
    INLINE type type##_sum(type a, type b) {                                                       \
        return a + b;                                                                              \
    }                                                                                              \
    INLINE type type##_prod(type a, type b) {                                                      \
        return a * b;                                                                              \
    }                                                                                              \
    INLINE type type##_min(type a, type b) {                                                       \
        type x = a < b ? a : b, y = b < a ? b : a;                                                 \
        return type##_from_bits(type##_bits(x) | type##_bits(y));                                  \
    }                                                                                              \
    INLINE type type##_max(type a, type b) {                                                       \
        type x = a > b ? a : b, y = b > a ? b : a;                                                 \
        word sign = type##_bits(-(type)0) & (type##_bits(x) ^ type##_bits(y));                     \
        return type##_from_bits((type##_bits(x) | type##_bits(y)) ^ sign);                         \
    }                                                                                              \
    INLINE type type##_quotient(type sum, int64_t count) {                                         \
        return (type)((double)sum / count_to_f64(count));                                          \
    }

FLOAT_DEFINE(f32, u32)
FLOAT_DEFINE(f64, u64)

/* No complex number is an exact identity of the product: 1 + 0i turns infinities into NaNs and
 * loses the signs of zeros. So a product's accumulator knows whether it is empty. */
#define COMPLEX_DEFINE(type, part)                                                                 \
    typedef struct {                                                                               \
        part real, imag;                                                                           \
    } type;                                                                                        \
    typedef struct {                                                                               \
        type value;                                                                                \
        bool is_empty;                                                                             \
    } type##_maybe;                                                                                \
    INLINE type type##_sum(type a, type b) {                                                       \
        return (type){a.real + b.real, a.imag + b.imag};                                           \
    }                                                                                              \
    INLINE type type##_quotient(type sum, int64_t count) {                                         \
        return (type){part##_quotient(sum.real, count), part##_quotient(sum.imag, count)};         \
    }                                                                                              \
    INLINE type##_maybe type##_to_maybe(type value) {                                              \
        return (type##_maybe){value, false};                                                       \
    }                                                                                              \
    INLINE type type##_from_maybe(type##_maybe maybe) {                                            \
        return maybe.value;                                                                        \
    }                                                                                              \
    INLINE type##_maybe type##_maybe_prod(type##_maybe a, type##_maybe b) {                        \
        if (a.is_empty || b.is_empty)                                                              \
            return a.is_empty ? b : a;                                                             \
        type x = a.value, y = b.value;                                                             \
        return type##_to_maybe(                                                                    \
            (type){x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real});         \
    }

COMPLEX_DEFINE(c64, f32)
COMPLEX_DEFINE(c128, f64)

INLINE u32 u32_select(bool condition, u32 yes, u32 no) {
    return no ^ ((yes ^ no) & (0 - (u32)condition));
}

INLINE f32 bf16_to_f32(bf16 value) {
    return f32_from_bits((u32)value << 16);
}

INLINE bf16 bf16_from_f32(f32 value) {
    u32 bits = f32_bits(value);
    u32 rounded = bits + 0x7fff + (bits >> 16 & 1);
    return (bf16)(((bits & 0x7fffffff) > 0x7f800000 ? bits | 0x400000 : rounded) >> 16);
}

#if defined(LOOPS_AVX2)

INLINE f32 f16_to_f32(f16 value) {
    return _cvtsh_ss(value);
}

INLINE f16 f16_from_f32(f32 value) {
    return (f16)_mm_extract_epi16(_mm_cvtps_ph(_mm_set_ss(value), _MM_FROUND_TO_NEAREST_INT), 0);
}

#else

INLINE f32 f16_to_f32(f16 value) {
    u32 magnitude = value & 0x7fffu;
    u32 normal = (magnitude << 13) + u32_select(magnitude >= 0x7c00, 224u << 23, 112u << 23);
    u32 subnormal = f32_bits((f32)(i32)magnitude * 0x1p-24f);
    return f32_from_bits((value & 0x8000u) << 16 |
                         u32_select(magnitude < 0x400, subnormal, normal));
}

INLINE f16 f16_from_f32(f32 value) {
    u32 bits = f32_bits(value), magnitude = bits & 0x7fffffff;
    u32 half = (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    /* The last place of 0.5 is the smallest subnormal half, so this sum does the rounding. */
    u32 subnormal = f32_bits(f32_from_bits(magnitude) + 0.5f) - f32_bits(0.5f);
    half = u32_select(magnitude < f32_bits(0x1p-14f), subnormal, half);
    half = u32_select(magnitude >= f32_bits(0x1p16f), 0x7c00, half);
    half = u32_select(magnitude > 0x7f800000, 0x7e00 | (magnitude >> 13 & 0x3ff), half);
    return (f16)((bits >> 16 & 0x8000) | half);
}

#endif
