/* The functions of formulas that work in f64 for every type, and have branches. As functions.h
 * otherwise. */
#ifndef STREW_KERNEL_ABI_WIDE_FUNCTIONS_H
#define STREW_KERNEL_ABI_WIDE_FUNCTIONS_H

#include "abi/functions.h"

/* x * 2 / pi modulo 4, for x of at least 2^45, in units of 2^-126 (Payne and Hanek). Each bit of x
 * adds the digits of 2 / pi from its own place on. */
FUNCTION void huge_quarters(f64 x, u64 *high, u64 *low) {
    static const u64 digits[] = {0x0,
                                 0xa2f9836e4e441529,
                                 0xfc2757d1f534ddc0,
                                 0xdb6295993c439041,
                                 0xfe5163abdebbc561,
                                 0xb7246e3a424dd2e0,
                                 0x6492eea09d1921c,
                                 0xfe1deb1cb129a73e,
                                 0xe88235f52ebb4484,
                                 0xe99c7026b45f7e41,
                                 0x3991d639835339f4,
                                 0x9c845f8bbdf9283b,
                                 0x1ff897ffde05980f,
                                 0xef2f118b5a0a6d1f,
                                 0x6d367ecf27cb09b7,
                                 0x4f463f669e5fea2d,
                                 0x7527bac7ebe5f17b,
                                 0x3d0739f78a5292ea,
                                 0x6bfb5fb11f8d5d08,
                                 0x56033046fc7b6bab};
    u64 significand = bits_f64(x) << 11 | 1ULL << 63;
    *high = *low = 0;
    for (int place = (int)(bits_f64(x) >> 52) - 1023 + 62; significand;
         significand <<= 1, place--) {
        const u64 *from = digits + place / 64;
        int shift = place % 64;
        u64 is_set = 0 - (significand >> 63),
            more = (from[1] << shift | from[2] >> 1 >> (63 - shift)) & is_set;
        *low += more;
        *high += ((from[0] << shift | from[1] >> 1 >> (63 - shift)) & is_set) + (*low < more);
    }
}

/* sin(x + quarters * pi / 2) */
FUNCTION f64 sine_f64(f64 x, int quarters) {
    f64 size = abs_f64(x), r = 0;
    u64 quarter = (u64)quarters + (x < 0 && quarters == 0 ? 2 : 0);
    if (!(size < INFINITE) || (x == 0 && quarters == 0))
        return x == 0 ? x : NOT_A_NUMBER;
    if (size < 0x1p45) {
        f64 k = rint(size * 0.6366197723675814);
        r = fma(k, 1.4973849048591698e-33,
                fma(k, -6.123233995736766e-17, fma(k, -1.5707963267948966, size)));
        quarter += (u64)k;
    } else {
        u64 high = 0, low = 0;
        huge_quarters(size, &high, &low);
        u64 nearest = (high + (1ULL << 61)) >> 62;
        r = ((f64)(i64)(high - (nearest << 62) + (low >> 63)) + (f64)(i64)low * 0x1p-64) *
            (1.5707963267948966 * 0x1p-62);
        quarter += nearest;
    }
    f64 sum = 1;
    for (int n = quarter % 2 ? 18 : 19; n > 1; n -= 2)
        sum = 1 - sum * (r * r) / (n * (n - 1));
    sum *= quarter % 2 ? 1 : r;
    return quarter & 2 ? -sum : sum;
}

/* A number as the sum of two, of which the second is far smaller. */
struct f64_pair {
    f64 high, low;
};

FUNCTION struct f64_pair pair_sum(struct f64_pair a, struct f64_pair b) {
    f64 sum = a.high + b.high, share = sum - a.high;
    struct f64_pair result = {sum, (a.high - (sum - share)) + (b.high - share) + (a.low + b.low)};
    return result;
}

FUNCTION struct f64_pair pair_product(struct f64_pair a, struct f64_pair b) {
    f64 product = a.high * b.high;
    struct f64_pair result = {product,
                              fma(a.high, b.high, -product) + (a.high * b.low + a.low * b.high)};
    return result;
}

/* exp(y log(x)) for a positive x and a result in range. The exponential magnifies an error in the
 * logarithm up to 745 times, so that is worked out in pairs. */
FUNCTION f64 close_power_f64(f64 x, f64 y, f64 rough_log) {
    int k = (int)rint(rough_log * 1.4426950408889634);
    f64 f = x * power_of_two_f64(-k / 2) * power_of_two_f64(k / 2 - k) - 1, divisor = 2 + f,
        ratio = f / divisor;
    struct f64_pair s = {ratio, (fma(-ratio, divisor, f) - ratio * (f - (divisor - 2))) / divisor},
                    z = pair_product(s, s);
    struct f64_pair third = {1.0 / 3, 0x1p-54 / 3}, rest = {0, 0},
                    half = {0.5 * k * 6.93147180369123816490e-01,
                            0.5 * k * 1.90821492927058770002e-10},
                    twice = {2 * y, 0};
    for (int n = 25; n > 3; n -= 2)
        rest.high = z.high * (1.0 / n + rest.high);
    half = pair_sum(half, pair_sum(s, pair_product(pair_product(s, z), pair_sum(third, rest))));
    struct f64_pair power = pair_product(twice, half);
    f64 high = power.high + power.low;
    return exp_f64(high) * (1 + (power.low - (high - power.high)));
}

/* Small whole exponents multiply, so that a square is exact. */
FUNCTION f64 any_power(f64 x, f64 y, bool is_wide) {
    bool is_whole = y == floor(y), is_odd = is_whole && floor(y / 2) != y / 2;
    f64 magnitude = abs_f64(x), result = 1;
    if (y == 0 || x == 1 || (x == -1 && abs_f64(y) == INFINITE))
        return 1;
    if (x < 0 && magnitude < INFINITE && !is_whole)
        return NOT_A_NUMBER;
    if (is_whole && abs_f64(y) <= 4 && magnitude > 0x1p-120 && magnitude < 0x1p120) {
        for (int n = (int)abs_f64(y); n > 0; n--)
            result *= magnitude;
        result = y < 0 ? 1 / result : result;
    } else if (magnitude != 1) {
        f64 logarithm = log_f64(magnitude);
        result = is_wide && abs_f64(y * logarithm) < 750 ? close_power_f64(magnitude, y, logarithm)
                                                         : exp_f64(y * logarithm);
    } else {
        result = y == y ? 1 : y;
    }
    return is_odd ? copysign(result, x) : result;
}

FUNCTION f32 power_f32(f32 x, f32 y) { return (f32)any_power(x, y, false); }
FUNCTION f64 power_f64(f64 x, f64 y) { return any_power(x, y, true); }

#endif
