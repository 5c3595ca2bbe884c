/* The functions against the C library's long double ones, over their whole ranges. */
#include <float.h>
#include <math.h>

#include "tests/formula/fixture.h"
#include "tests/support/rng.h"

enum { POINTS = 20000, MAX_ULPS = 4 };

static const double SPECIAL[] = {0,
                                 1,
                                 INFINITY,
                                 NAN,
                                 0.5,
                                 2,
                                 3,
                                 FLT_MIN,
                                 FLT_TRUE_MIN,
                                 FLT_MAX,
                                 DBL_MIN,
                                 DBL_TRUE_MIN,
                                 DBL_MAX,
                                 M_PI,
                                 M_PI_2,
                                 88.7,
                                 103.5,
                                 709.7,
                                 745,
                                 1 - FLT_EPSILON,
                                 1 + FLT_EPSILON,
                                 1 - DBL_EPSILON,
                                 0x1p24,
                                 1e22};

static long double rsqrt_of(long double x) {
    return 1 / sqrtl(x);
}

static long double sigmoid_of(long double x) {
    return 1 / (1 + expl(-x));
}

static const struct function {
    const char *name;
    long double (*exact)(long double); /* NULL for the power */
} FUNCTIONS[] = {{"sqrt", sqrtl},   {"rsqrt", rsqrt_of}, {"exp", expl},           {"log", logl},
                 {"log1p", log1pl}, {"tanh", tanhl},     {"sigmoid", sigmoid_of}, {"erf", erfl},
                 {"sin", sinl},     {"cos", cosl},       {"power", NULL}};

enum { FUNCTION_COUNT = COUNT_OF(FUNCTIONS), SPECIAL_COUNT = 2 * COUNT_OF(SPECIAL) };

static double special(int i) {
    return i % 2 ? -SPECIAL[i / 2] : SPECIAL[i / 2];
}

static double draw_point(struct rng *rng, strew_dtype dtype) {
    double sign = rng_one_in(rng, 2) ? -1 : 1, fraction = rng_fraction(rng);
    int widest = dtype == STREW_F32 ? 149 : 1074;
    return sign * RNG_PICK(rng, double, 2 * fraction, 8 * fraction, fraction * widest * 0.7,
                           floor(40 * fraction), floor(fraction * 1e4) * M_PI_2,
                           1 + ldexp(fraction - 0.5, -(int)rng_below(rng, 30)),
                           ldexp(1 + fraction, (int)rng_between(rng, -30, 30)),
                           ldexp(1 + fraction, (int)rng_between(rng, -widest, widest)));
}

/* Infinite where a NaN, an infinity or the sign of an exact zero is wrong. */
static double error_in_ulps(strew_dtype dtype, double got, long double exact) {
    bool is_single = dtype == STREW_F32;
    double rounded = is_single ? (float)exact : (double)exact;
    if (isnan(rounded) || isnan(got))
        return isnan(rounded) && isnan(got) ? 0 : INFINITY;
    if (isinf(rounded) || exact == 0)
        return got == rounded && !signbit(got) == !signbit(rounded) ? 0 : INFINITY;
    int exponent = ilogbl(fmaxl(fabsl(exact), is_single ? FLT_MIN : DBL_MIN));
    return (double)ldexpl(fabsl(got - exact),
                          (is_single ? FLT_MANT_DIG : DBL_MANT_DIG) - 1 - exponent);
}

static void expect_accurate(const struct function *function, const strew_tensor *out,
                            const double *x, const double *y) {
    double *got = tensor_values(out), worst = -1;
    int at = 0;
    for (int i = 0; i < POINTS; i++) {
        long double exact = function->exact ? function->exact(x[i]) : powl(x[i], y[i]);
        double error = error_in_ulps(out->dtype, got[i], exact);
        if (error > worst) {
            worst = error;
            at = i;
        }
    }
    cr_expect_leq(worst, MAX_ULPS, "%s %s of %.17g (and %.17g) is %.17g, off by %g ulps",
                  strew_dtype_name(out->dtype), function->name, x[at], y[at], got[at], worst);
    free(got);
}

static void expect_the_bits_of_the_cpu(const char *text, const strew_binding *bindings) {
    struct rig cpu;
    rig_open(&cpu, RIG_CPU);
    strew_binding copies[FUNCTION_COUNT + 3] = {0};
    strew_tensor tensors[FUNCTION_COUNT + 2];
    size_t bytes = POINTS * strew_dtype_size(bindings->tensor->dtype);
    for (int i = 0; i < FUNCTION_COUNT + 2; i++) {
        tensors[i] = *bindings[i].tensor;
        tensors[i].data = require_memory(bytes, 1);
        if (i >= FUNCTION_COUNT)
            rig_download(&rig, tensors[i].data, bindings[i].tensor->data, bytes);
        copies[i] = (strew_binding){bindings[i].name, .tensor = &tensors[i]};
    }
    REQUIRE_OK(strew_formula_run(cpu.stream, parsed(text), copies,
                                 &STREW_FORMULA_OPTIONS(.deterministic = true)));
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        double *got = tensor_values(bindings[i].tensor);
        int differences = 0;
        for (int at = 0; at < POINTS; at++) {
            double wanted = tensors[i].dtype == STREW_F32 ? ((float *)tensors[i].data)[at]
                                                          : ((double *)tensors[i].data)[at];
            differences += got[at] != wanted && !(isnan(got[at]) && isnan(wanted));
        }
        cr_expect_eq(differences, 0, "%s differs at %d points", FUNCTIONS[i].name, differences);
        free(got);
    }
    for (int i = 0; i < FUNCTION_COUNT + 2; i++)
        free(tensors[i].data);
    rig_close(&cpu);
}

static void check_functions(strew_dtype dtype) {
    static double x[POINTS], y[POINTS];
    struct rng rng = {dtype};
    for (int i = 0; i < POINTS; i++) {
        bool is_special = i < SPECIAL_COUNT * SPECIAL_COUNT;
        x[i] = is_special ? special(i % SPECIAL_COUNT) : draw_point(&rng, dtype);
        y[i] = is_special ? special(i / SPECIAL_COUNT) : draw_point(&rng, dtype);
        x[i] = dtype == STREW_F32 ? (float)x[i] : x[i];
        y[i] = dtype == STREW_F32 ? (float)y[i] : y[i];
    }
    strew_binding bindings[FUNCTION_COUNT + 3] = {
        [FUNCTION_COUNT] = {"x", .tensor = tensor_create(SHAPED(dtype, POINTS), x, POINTS)},
        {"y", .tensor = tensor_create(SHAPED(dtype, POINTS), y, POINTS)}};
    char names[FUNCTION_COUNT][16], text[512], *end = text;
    for (int i = 0; i < FUNCTION_COUNT; i++) {
        (void)sprintf(names[i], "out%d", i);
        end += FUNCTIONS[i].exact ? sprintf(end, "out%d = %s(x)\n", i, FUNCTIONS[i].name)
                                  : sprintf(end, "out%d = x ** y\n", i);
        bindings[i] = (strew_binding){names[i], .tensor = FILLED(7, dtype, POINTS)};
    }
    REQUIRE_OK(run_with(text, bindings, &STREW_FORMULA_OPTIONS(.deterministic = true)));
    for (int i = 0; i < FUNCTION_COUNT; i++)
        expect_accurate(&FUNCTIONS[i], bindings[i].tensor, x, y);
    if (rig.kind != RIG_CPU)
        expect_the_bits_of_the_cpu(text, bindings);
}

FORMULA_TEST(function, each_is_within_a_few_ulps_in_f32) {
    check_functions(STREW_F32);
}

FORMULA_TEST(function, each_is_within_a_few_ulps_in_f64) {
    check_functions(STREW_F64);
}

FORMULA_TEST(function, var_stays_accurate_when_the_mean_is_large) {
    const strew_tensor *x = tensor_create(SHAPED(STREW_F32, 6000), LIST(4e6 - 2, 4e6 + 2));
    const strew_tensor *ids = tensor_create(SHAPED(STREW_I32, 6000), LIST(0, 0, 1, 1));
    const strew_tensor *out = FILLED(9, STREW_F16, 2), *all = FILLED(9, STREW_F16, 1);
    REQUIRE_OK(RUN("out = var(x, by=ids); all = std(x, axis=0)", NAMED(out), NAMED(all), NAMED(x),
                   NAMED(ids)));
    EXPECT_VALUES(out, 4);
    EXPECT_VALUES(all, 2);
}
