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
    FUNCTION T fma_##T(T a, T b, T c) { return fma##f(a, b, c); }                                  \
    FUNCTION T with_sign_##T(T x, T sign) { return copysign##f(x, sign); }                         \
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

/* A NaN wins, and -0 is below +0. The limit of `capped` is neither, which makes that cheaper. */
#ifdef __CUDA_ARCH__
#define EXTREMES(T)                                                                                \
    FUNCTION T min_##T(T a, T b) { return min_or_nan(a, b); }                                      \
    FUNCTION T max_##T(T a, T b) { return max_or_nan(a, b); }                                      \
    FUNCTION T capped_##T(T x, T limit) { return min_or_nan(x, limit); }
#else
#define EXTREMES(T)                                                                                \
    FUNCTION T min_##T(T a, T b) {                                                                 \
        return T##_of(bits_##T(a < b ? a : b) | bits_##T(b < a ? b : a));                          \
    }                                                                                              \
    FUNCTION T max_##T(T a, T b) { return -min_##T(-a, -b); }                                      \
    FUNCTION T capped_##T(T x, T limit) { return limit < x ? limit : x; }
#endif

EXTREMES(f32)
EXTREMES(f64)

#define INFINITE f32_of(0x7f800000)
#define NOT_A_NUMBER f32_of(0x7fc00000)

/* exp(r) - 1 for |r| <= ln(2) / 2, by Taylor's series. */
FUNCTION f32 near_expm1_f32(f32 r) {
    f32 tail = fmaf(r, fmaf(r, 1.0f / 5040, 1.0f / 720), 1.0f / 120);
    return fmaf(r * r, fmaf(r, fmaf(r, fmaf(r, tail, 1.0f / 24), 1.0f / 6), 0.5f), r);
}

FUNCTION f64 near_expm1_f64(f64 r) {
    f64 tail =
        fma(r, fma(r, fma(r, 1.0 / 6227020800, 1.0 / 479001600), 1.0 / 39916800), 1.0 / 3628800);
    tail = fma(r, fma(r, fma(r, fma(r, tail, 1.0 / 362880), 1.0 / 40320), 1.0 / 5040), 1.0 / 720);
    return fma(r * r, fma(r, fma(r, fma(r, fma(r, tail, 1.0 / 120), 1.0 / 24), 1.0 / 6), 0.5), r);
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
    FUNCTION T reduced_expm1_##T(T x, Signed *exponent) {                                          \
        const T shifter = (T)((Bits)3 << ((FRACTION)-1));                                          \
        T shifted = fma_##T(x, (T)1.4426950408889634, shifter), k = shifted - shifter;             \
        *exponent = (Signed)(bits_##T(shifted) - bits_##T(shifter));                               \
        return near_expm1_##T(fma_##T(k, -(LN2_LOW), fma_##T(k, -(LN2_HIGH), x)));                 \
    }                                                                                              \
    FUNCTION T exp_##T(T x) {                                                                      \
        const T reach = (T)(0.7 * ((BIAS) + (FRACTION) + 2));                                      \
        Signed k = 0;                                                                              \
        T near = reduced_expm1_##T(capped_##T(-capped_##T(-x, reach), reach), &k);                 \
        return fma_##T(near, power_of_two_##T(k >> 1), power_of_two_##T(k >> 1)) *                 \
               power_of_two_##T(k - (k >> 1));                                                     \
    }                                                                                              \
    FUNCTION T fall_##T(T x) { /* 1 - exp(-x), for x from 0 to 40 */                               \
        Signed k = 0;                                                                              \
        T near = reduced_expm1_##T(-x, &k);                                                        \
        return fma_##T(-near, power_of_two_##T(k), 1 - power_of_two_##T(k));                       \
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
        T fall = fall_##T(2 * capped_##T(abs_##T(x), 20));                                         \
        return with_sign_##T(fall / (2 - fall), x);                                                \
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

/* The polynomial is a minimax fit of -log(1 - erf(t)) / t from 0 to 4, weighted by its effect. */
FUNCTION f32 erf_f32(f32 x) {
    f32 t = capped_f32(abs_f32(x), 4);
    f32 tail =
        fmaf(t, fmaf(t, fmaf(t, 4.07080427e-5f, -3.81001513e-4f), 1.25174915e-3f), 2.05712465e-4f);
    tail = fmaf(t, fmaf(t, fmaf(t, tail, -0.0193217134f), 0.10281441f), 0.636616497f);
    return with_sign_f32(fall_f32(fmaf(t, fmaf(t, tail, 0.12837921f), t)), x);
}

/* A float that goes to an integer is truncated and saturates, with NaN as 0. */
FUNCTION i64 truncate_f64(f64 x, bool is_u64) {
    if (is_u64)
        return x >= 0x1p64 ? -1 : x > 0 ? (i64)(u64)x : 0;
    return x >= 0x1p63 ? (i64)(~0ULL >> 1) : x != x ? 0 : (i64)(x < -0x1p63 ? -0x1p63 : x);
}

#endif
