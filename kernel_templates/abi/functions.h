/* The functions of formulas, in C that CUDA reads too. They use only operations that IEEE 754
 * rounds one way, so every device gets the same bits. Most have no branches, so that loops of them
 * become vectors. The includer supplies the types i64 to f64, and <math.h> and <string.h>. */
#ifndef STREW_KERNEL_ABI_FUNCTIONS_H
#define STREW_KERNEL_ABI_FUNCTIONS_H

#include "abi/integers.h"

#define EXACT_FUNCTIONS(T, Bits, f)                                                                \
    FUNCTION Bits bits_##T(T x) {                                                                  \
        Bits bits;                                                                                 \
        memcpy(&bits, &x, sizeof x);                                                               \
        return bits;                                                                               \
    }                                                                                              \
    FUNCTION T T##_of(Bits bits) {                                                                 \
        T x;                                                                                       \
        memcpy(&x, &bits, sizeof x);                                                               \
        return x;                                                                                  \
    }                                                                                              \
    FUNCTION T abs_##T(T x) { return fabs##f(x); }                                                 \
    FUNCTION T floor_##T(T x) { return floor##f(x); }                                              \
    FUNCTION T round_##T(T x) { return rint##f(x); }                                               \
    FUNCTION T sqrt_##T(T x) { return sqrt##f(x); }                                                \
    FUNCTION bool ties_##T(T a, T b) {                                                             \
        return (bits_##T(a) == bits_##T(b)) | ((a != a) & (b != b));                               \
    }                                                                                              \
    FUNCTION T modulo_##T(T a, T b) {                                                              \
        T rest = fmod##f(a, b);                                                                    \
        return rest == 0 ? copysign##f((T)0, b) : (rest < 0) != (b < 0) ? rest + b : rest;         \
    }                                                                                              \
    FUNCTION T floor_divide_##T(T a, T b) {                                                        \
        T rest = fmod##f(a, b),                                                                    \
          whole = rint##f((a - rest) / b) - (T)(rest != 0 && (rest < 0) != (b < 0));               \
        return b == 0 ? a / b : whole == 0 ? copysign##f((T)0, a / b) : whole;                     \
    }

EXACT_FUNCTIONS(f32, u32, f)
EXACT_FUNCTIONS(f64, u64, )

/* A NaN wins, and -0 is below +0. */
#ifdef __CUDA_ARCH__
#define EXTREMES(T)                                                                                \
    FUNCTION T min_##T(T a, T b) { return min_or_nan(a, b); }                                      \
    FUNCTION T max_##T(T a, T b) { return max_or_nan(a, b); }
#else
#define EXTREMES(T)                                                                                \
    FUNCTION T min_##T(T a, T b) {                                                                 \
        return T##_of(bits_##T(a < b ? a : b) | bits_##T(b < a ? b : a));                          \
    }                                                                                              \
    FUNCTION T max_##T(T a, T b) { return -min_##T(-a, -b); }
#endif

EXTREMES(f32)
EXTREMES(f64)

#define INFINITE f32_of(0x7f800000)
#define NOT_A_NUMBER f32_of(0x7fc00000)

/* exp(r) - 1 for |r| <= ln(2) / 2, by Taylor's series. */
FUNCTION f32 near_expm1_f32(f32 r) {
    f32 tail = 1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040));
    return r + r * r * (0.5f + r * (1.0f / 6 + r * (1.0f / 24 + r * tail)));
}

FUNCTION f64 near_expm1_f64(f64 r) {
    f64 tail =
        1.0 / 3628800 + r * (1.0 / 39916800 + r * (1.0 / 479001600 + r * (1.0 / 6227020800)));
    tail = 1.0 / 720 + r * (1.0 / 5040 + r * (1.0 / 40320 + r * (1.0 / 362880 + r * tail)));
    return r + r * r * (0.5 + r * (1.0 / 6 + r * (1.0 / 24 + r * (1.0 / 120 + r * tail))));
}

/* atanh(s) / s - 1 at z = s * s, for |s| <= 0.172. */
FUNCTION f32 near_atanh_f32(f32 z) {
    return z * (1.0f / 3 + z * (1.0f / 5 + z * (1.0f / 7 + z * (1.0f / 9))));
}

FUNCTION f64 near_atanh_f64(f64 z) {
    f64 tail = 1.0 / 13 + z * (1.0 / 15 + z * (1.0 / 17 + z * (1.0 / 19 + z * (1.0 / 21))));
    return z *
           (1.0 / 3 + z * (1.0 / 5 + z * (1.0 / 7 + z * (1.0 / 9 + z * (1.0 / 11 + z * tail)))));
}

/* ln(2) is LN2_HIGH + LN2_LOW, where the first has so few bits that its multiples are exact.
 *
 * exp: x = k ln(2) + r. Adding `shifter` rounds k, and leaves it in the low bits. 2^k is applied in
 * two halves, so that each is a normal number.
 * log: x = 2^k m with m near 1, and log(m) = 2 atanh((m - 1) / (m + 1)). */
#define ELEMENTARY_FUNCTIONS(T, Bits, Signed, FRACTION, BIAS, LN2_HIGH, LN2_LOW)                   \
    FUNCTION T power_of_two_##T(Signed k) { return T##_of(((Bits)k + (BIAS)) << (FRACTION)); }     \
    FUNCTION T exp_##T(T x) {                                                                      \
        const T reach = (T)(0.7 * ((BIAS) + (FRACTION) + 2)),                                      \
                shifter = (T)((Bits)3 << ((FRACTION)-1));                                          \
        x = x < -reach ? -reach : x > reach ? reach : x;                                           \
        T shifted = x * (T)1.4426950408889634 + shifter, k = shifted - shifter;                    \
        Bits low = bits_##T(shifted) - bits_##T(shifter);                                          \
        Signed half = (Signed)low >> 1;                                                            \
        T scaled =                                                                                 \
            (1 + near_expm1_##T(x - k * (LN2_HIGH)-k * (LN2_LOW))) * power_of_two_##T(half);       \
        return scaled * power_of_two_##T((Signed)(low - (Bits)half));                              \
    }                                                                                              \
    FUNCTION T log_##T(T x) {                                                                      \
        bool is_tiny = x < power_of_two_##T(1 - (BIAS));                                           \
        Bits bits = bits_##T(is_tiny ? x * power_of_two_##T(FRACTION) : x);                        \
        int exponent = (int)((Signed)(bits - bits_##T((T)0.70710678118654752)) >> (FRACTION));     \
        T f = T##_of(bits - ((Bits)exponent << (FRACTION))) - 1, s = f / (2 + f);                  \
        T k = (T)(exponent - (is_tiny ? (FRACTION) : 0));                                          \
        T near = f - (s * (f - 2 * near_atanh_##T(s * s)) - k * (LN2_LOW));                        \
        return x > 0 && x < INFINITE ? k * (LN2_HIGH) + near                                       \
               : x == 0              ? -INFINITE                                                   \
               : x < 0               ? NOT_A_NUMBER                                                \
                                     : x;                                                                        \
    }                                                                                              \
    FUNCTION T log1p_##T(T x) {                                                                    \
        T sum = 1 + x; /* the quotient undoes its rounding */                                      \
        return sum == 1 || sum == INFINITE ? x : log_##T(sum) * (x / (sum - 1));                   \
    }                                                                                              \
    FUNCTION T sigmoid_##T(T x) {                                                                  \
        T small = exp_##T(-abs_##T(x));                                                            \
        return (x < 0 ? small : 1) / (1 + small);                                                  \
    }                                                                                              \
    FUNCTION T tanh_##T(T x) {                                                                     \
        T twice = min_##T(2 * abs_##T(x), 40);                                                     \
        T grown = twice < (T)0.34 ? near_expm1_##T(twice) : exp_##T(twice) - 1;                    \
        T magnitude = grown / (grown + 2);                                                         \
        return x == 0 ? x : x < 0 ? -magnitude : magnitude;                                        \
    }

ELEMENTARY_FUNCTIONS(f32, u32, int, 23, 127, 0.693359375f, -2.12194440e-4f)
ELEMENTARY_FUNCTIONS(f64, u64, i64, 52, 1023, 6.93147180369123816490e-01,
                     1.90821492927058770002e-10)

/* Near 0, the series 2 x exp(-x^2) / sqrt(pi) * (1 + 2 x^2 / 3 (1 + 2 x^2 / 5 (...))), which has no
 * cancellation. Further out, Laplace's continued fraction for the complement. */
FUNCTION f64 erf_f64(f64 x) {
    f64 size = min_f64(abs_f64(x), 6), square = size * size, sum = 1;
    f64 bell = 0.5641895835477563 * exp_f64(-square);
    if (size >= 1) {
        for (int n = 12 + (int)(220 / square); n > 0; n--)
            sum = size + 0.5 * n / sum;
        return copysign(1 - bell / sum, x);
    }
    for (int n = 20; n > 0; n--)
        sum = 1 + sum * (2 * square) / (2 * n + 1);
    return x * (2 * bell * sum);
}

/* Taylor's series near 0, and beyond it 7.1.26 of Abramowitz and Stegun, which errs by 1.5e-7. */
FUNCTION f32 erf_f32(f32 x) {
    f32 z = x * x, t = 1 / (1 + 0.3275911f * abs_f32(x));
    f32 tail = 1.0f / 9360 - z * (1.0f / 75600 - z * (1.0f / 685440 - z * (1.0f / 6894720)));
    f32 near =
        1 - z * (1.0f / 3 -
                 z * (0.1f - z * (1.0f / 42 - z * (1.0f / 216 - z * (1.0f / 1320 - z * tail)))));
    f32 far = t * (0.254829592f -
                   t * (0.284496736f - t * (1.421413741f - t * (1.453152027f - t * 1.061405429f))));
    return z < 1 ? x * (1.12837917f * near) : copysignf(1 - far * exp_f32(-z), x);
}

/* A float that goes to an integer is truncated and saturates, with NaN as 0. */
FUNCTION i64 truncate_f64(f64 x, bool is_u64) {
    if (is_u64)
        return x >= 0x1p64 ? -1 : x > 0 ? (i64)(u64)x : 0;
    return x >= 0x1p63 ? (i64)(~0ULL >> 1) : x != x ? 0 : (i64)(x < -0x1p63 ? -0x1p63 : x);
}

#endif
