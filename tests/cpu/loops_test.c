/* The 16-bit conversions of every set of loops, on every value. */
#include <criterion/criterion.h>
#include <math.h>

#include "runtime/cpu/loops/loops.h"
#include "tests/support/number.h"

enum { HALVES = 1 << 16 };

static void row_convert(rows_fn *convert, void *to, const void *from) {
    int64_t zero = 0;
    convert(&(struct rows){to, &zero, from, &zero, .count = 1, .width = HALVES});
}

static bool is_same(double a, double b) {
    return (isnan(a) && isnan(b)) || (a == b && signbit(a) == signbit(b));
}

static double half_value(strew_dtype dtype, uint16_t half) {
    return number_load(dtype, &half).real;
}

static void expect_exact_widening(const struct reducer *reducer, strew_dtype dtype) {
    static uint16_t halves[HALVES];
    static float floats[HALVES];
    for (int i = 0; i < HALVES; i++)
        halves[i] = (uint16_t)i;
    row_convert(reducer->widen, floats, halves);
    for (int i = 0; i < HALVES; i++)
        if (!is_same(floats[i], half_value(dtype, halves[i])))
            cr_assert_fail("%#x widens to %a", i, floats[i]);
}

/* On the midpoint above every value, or on the float next to that towards `nudge`. */
static void expect_rounding(const struct reducer *reducer, strew_dtype dtype, float nudge) {
    static uint16_t halves[HALVES];
    static float floats[HALVES];
    for (int i = 0; i < HALVES; i++) {
        double value = half_value(dtype, (uint16_t)i), next = half_value(dtype, (uint16_t)(i + 1));
        double gap = isinf(next) ? value - half_value(dtype, (uint16_t)(i - 1)) : next - value;
        floats[i] = (float)(isfinite(value) ? value + gap / 2 : value);
        if (nudge != 0)
            floats[i] = nextafterf(floats[i], nudge);
    }
    row_convert(reducer->narrow, halves, floats);
    for (int i = 0; i < HALVES; i++) {
        uint16_t wanted;
        number_store(dtype, &wanted, (struct number){.real = floats[i]});
        if (!is_same(half_value(dtype, halves[i]), half_value(dtype, wanted)))
            cr_assert_fail("%a narrows to %#x, not %#x", floats[i], halves[i], wanted);
    }
}

static void expect_conversions(strew_dtype dtype) {
    for (const struct loops *const *set = loops_supported(); *set; set++) {
        const struct reducer *reducer = (*set)->reducers[dtype][STREW_SUM];
        expect_exact_widening(reducer, dtype);
        expect_rounding(reducer, dtype, -INFINITY);
        expect_rounding(reducer, dtype, 0);
        expect_rounding(reducer, dtype, INFINITY);
    }
}

Test(loops, f16_widens_exactly_and_rounds_to_even) {
    expect_conversions(STREW_F16);
}

Test(loops, bf16_widens_exactly_and_rounds_to_even) {
    expect_conversions(STREW_BF16);
}
