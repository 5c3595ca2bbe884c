/* The integer arithmetic of formulas, and their index rules, in C that CUDA reads too. */
#ifndef STREW_KERNEL_ABI_INTEGERS_H
#define STREW_KERNEL_ABI_INTEGERS_H

#include "abi/program.h"

#ifdef __CUDA_ARCH__
#define FUNCTION inline
#else
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#define FUNCTION static inline __attribute__((always_inline))
typedef int64_t i64;
typedef uint64_t u64;
typedef uint32_t u32;
typedef float f32;
typedef double f64;
#endif

FUNCTION i64 clip_i64(i64 x, i64 low, i64 high) {
    x = x < low ? low : x;
    return high < x ? high : x;
}

FUNCTION i64 floor_divide_i64(i64 a, i64 b) {
    if (b == 0 || b == -1)
        return (i64)((u64)a * (u64)b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

FUNCTION i64 modulo_i64(i64 a, i64 b) {
    i64 rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

FUNCTION i64 power_i64(i64 base, i64 exponent) {
    u64 result = exponent >= 0;
    for (u64 square = (u64)base; exponent > 0; exponent >>= 1, square *= square)
        result *= exponent & 1 ? square : 1;
    return (i64)result;
}

/* The place that a value names on an axis, or NO_PLACE or BAD_PLACE. */
FUNCTION i64 place_of(struct rules_argument rules, i64 value, i64 extent, bool is_u64) {
    bool is_huge = is_u64 && value < 0, is_below = !is_huge && value < rules.base;
    u64 distance = (u64)value - (u64)rules.base;
    bool has_carried = is_huge && rules.base < 0 && distance < (u64)value;
    i64 outside = rules.outside == OUTSIDE_SKIP ? NO_PLACE : BAD_PLACE;
    if (rules.outside == OUTSIDE_CLAMP && extent > 0)
        outside = is_below ? 0 : extent - 1;
    if (rules.outside == OUTSIDE_WRAP && extent > 0)
        outside =
            modulo_i64((is_huge ? (i64)((u64)value % (u64)extent) : modulo_i64(value, extent)) -
                           modulo_i64(rules.base, extent),
                       extent);
    i64 place = rules.from_end && is_below && value >= -extent ? value + extent : outside;
    place = !is_below && !has_carried && distance < (u64)extent ? (i64)distance : place;
    return (is_u64 ? rules.pads_u64 : rules.pads_others) && value == rules.padding ? NO_PLACE
                                                                                   : place;
}

#endif
