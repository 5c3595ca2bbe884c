#include "tests/support/reference_reduce.h"

#include <math.h>

enum { RUN_LENGTH = 64 };

/* A double has over twice the digits of a float, so a sum or product of floats that is rounded
 * to double and then to float is the one that float arithmetic gives. */
static double accumulated(strew_dtype dtype, double value) {
    return number_type(dtype)->part_size == 8 ? value : (float)value;
}

static int128 wrapped(strew_dtype dtype, uint64_t bits) {
    return number_type(dtype)->kind == NUMBER_SIGNED ? (int128)(int64_t)bits : (int128)bits;
}

static int128 combine_whole(strew_dtype dtype, strew_reduce reduce, int128 a, int128 b) {
    if (dtype == STREW_BOOL)
        return reduce == STREW_SUM || reduce == STREW_MAX ? a || b : a && b;
    if (reduce == STREW_MIN)
        return a < b ? a : b;
    if (reduce == STREW_MAX)
        return a > b ? a : b;
    return wrapped(dtype,
                   reduce == STREW_PROD ? (uint64_t)a * (uint64_t)b : (uint64_t)a + (uint64_t)b);
}

static double extreme(strew_reduce reduce, double a, double b) {
    if (isnan(a) || isnan(b))
        return NAN;
    bool a_is_less = a == b ? signbit(a) != 0 : a < b;
    return a_is_less == (reduce == STREW_MIN) ? a : b;
}

static struct number combine(strew_dtype dtype, strew_reduce reduce, struct number a,
                             struct number b) {
    struct number result = {0};
    if (number_is_whole(dtype)) {
        result.integer = combine_whole(dtype, reduce, a.integer, b.integer);
    } else if (reduce == STREW_MIN || reduce == STREW_MAX) {
        result.real = extreme(reduce, a.real, b.real);
    } else if (reduce != STREW_PROD) {
        result.real = a.real + b.real;
        result.imag = a.imag + b.imag;
    } else if (number_type(dtype)->kind == NUMBER_COMPLEX) {
        result.real = accumulated(dtype, a.real * b.real) - accumulated(dtype, a.imag * b.imag);
        result.imag = accumulated(dtype, a.real * b.imag) + accumulated(dtype, a.imag * b.real);
    } else {
        result.real = a.real * b.real;
    }
    result.real = accumulated(dtype, result.real);
    result.imag = accumulated(dtype, result.imag);
    return result;
}

static struct number mean(strew_dtype dtype, struct number sum, int64_t count) {
    return (struct number){sum.integer / count - (sum.integer % count < 0),
                           accumulated(dtype, sum.real / (double)count),
                           accumulated(dtype, sum.imag / (double)count)};
}

struct number reference_multiply(strew_dtype dtype, struct number a, struct number b) {
    return combine(dtype, STREW_PROD, a, b);
}

static bool is_same(struct number a, struct number b) {
    if (isnan(a.real) || isnan(b.real))
        return isnan(a.real) && isnan(b.real);
    return a.integer == b.integer && a.real == b.real && !signbit(a.real) == !signbit(b.real);
}

static struct slot join(strew_dtype dtype, strew_reduce reduce, struct slot first,
                        struct slot second) {
    if (!first.is_filled || !second.is_filled)
        return first.is_filled ? first : second;
    struct number value = combine(dtype, reduce, first.value, second.value);
    return (struct slot){true, is_same(value, first.value) ? first.ordinal : second.ordinal, value};
}

struct slot reference_reduce(strew_dtype dtype, strew_reduce reduce, struct slot self,
                             struct slot *slots, int64_t count) {
    int64_t contributions = self.is_filled;
    for (int64_t i = 0; i < count; i++)
        contributions += slots[i].is_filled;
    slots[0] = join(dtype, reduce, self, slots[0]);
    for (int64_t left = count; left > 1; left = (left + RUN_LENGTH - 1) / RUN_LENGTH) {
        for (int64_t i = 0; i < left; i++) {
            struct slot *run = &slots[i / RUN_LENGTH];
            *run = i % RUN_LENGTH ? join(dtype, reduce, *run, slots[i]) : slots[i];
        }
    }
    if (reduce == STREW_MEAN)
        slots[0].value = mean(dtype, slots[0].value, contributions);
    return slots[0];
}
