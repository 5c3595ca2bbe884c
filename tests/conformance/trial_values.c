/* Draws a trial's elements. Every result is compared exactly, so where the library may choose the
 * order of a sum or product, the values are such that all orders give the same. */
#include <math.h>
#include <sys/param.h>

#include "tests/conformance/trial.h"
#include "tests/support/points.h"

struct palette {
    struct trial *trial;
    int64_t terms;          /* at least the number of contributions to any cell */
    int64_t special_one_in; /* how rare infinities, NaNs and the like are; 0 for none */
    bool mostly_zeros;
    bool many_ties;
    double sign; /* of all ordinary values, which shows a wrong identity; 0 for both */
};

static double draw_sign(const struct palette *palette) {
    return palette->sign != 0 ? palette->sign : RNG_PICK(&palette->trial->luck, double, -1, 1);
}

static bool is_special(const struct palette *palette) {
    return palette->special_one_in && rng_one_in(&palette->trial->luck, palette->special_one_in);
}

static int128 draw_integer(const struct palette *palette) {
    struct trial *trial = palette->trial;
    struct rng *luck = &trial->luck;
    if (trial->dtype == STREW_BOOL)
        return rng_one_in(luck, palette->mostly_zeros ? palette->terms : 2) != (palette->sign < 0);
    if (is_special(palette))
        return RNG_PICK(luck, int128, 0, -1, number_lowest(trial->dtype),
                        number_highest(trial->dtype));
    int128 bits = palette->mostly_zeros || palette->many_ties ? rng_below(luck, 4)
                                                              : (int128)(rng_next(luck) >> 1);
    if (trial->options.reduce == STREW_PROD)
        bits |= 1; /* or long products would all wrap to 0 */
    return (int128)draw_sign(palette) * bits;
}

/* Eighths, so few that every partial sum fits in the 24 bits of a float. */
static double draw_exact_term(const struct palette *palette) {
    int64_t limit =
        MIN((1 << (trial_has(palette->trial, WITH_WEIGHTS) ? 21 : 24)) / palette->terms, 255);
    return draw_sign(palette) * (double)rng_between(&palette->trial->luck, 1, limit) / 8;
}

/* Powers of two, and so few beside 1 that no partial product leaves the range of a float. */
static double draw_exact_factor(const struct palette *palette) {
    struct rng *luck = &palette->trial->luck;
    /* A source or a weight may come up any number of times. */
    bool may_scale = !trial_has(palette->trial, WITH_SOURCE | WITH_WEIGHTS) || palette->terms < 50;
    double size =
        may_scale && rng_below(luck, palette->terms) < 30 ? RNG_PICK(luck, double, 0.5, 2) : 1;
    return draw_sign(palette) * size;
}

/* Uses all digits, so that any change of order changes the result. */
static double draw_inexact(const struct palette *palette) {
    struct rng *luck = &palette->trial->luck;
    double fraction = rng_fraction(luck);
    if (palette->trial->options.reduce == STREW_PROD)
        return draw_sign(palette) *
               exp2((fraction - 0.5) * fmax(2 / sqrt((double)palette->terms), 0.03));
    return draw_sign(palette) * ldexp(1 + fraction, (int)rng_between(luck, -12, 3));
}

static bool needs_exact_values(const struct trial *trial) {
    strew_reduce reduce = trial->options.reduce;
    return !trial->options.deterministic && !(ONLY(reduce) & WINNERS);
}

static double draw_real(const struct palette *palette) {
    struct trial *trial = palette->trial;
    struct rng *luck = &trial->luck;
    bool is_exact = needs_exact_values(trial);
    if (is_special(palette)) {
        /* Subnormal in f16, in f32 and bf16, and in f64; then near each one's overflow. */
        if (!is_exact && rng_one_in(luck, 2))
            return draw_sign(palette) *
                   RNG_PICK(luck, double, 0x3p-24, 0x3p-133, 0x3p-1074, 0x3p14, 0x3p126, 0x3p1022);
        return RNG_PICK(luck, double, NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0);
    }
    if (palette->mostly_zeros && !rng_one_in(luck, 2 * palette->terms))
        return draw_sign(palette) * 0.0;
    if (palette->many_ties)
        return draw_sign(palette) * (double)rng_between(luck, 1, 3);
    if (!is_exact)
        return draw_inexact(palette);
    return trial->options.reduce == STREW_PROD ? draw_exact_factor(palette)
                                               : draw_exact_term(palette);
}

static struct number draw_complex_factor(const struct palette *palette) {
    struct rng *luck = &palette->trial->luck;
    if (!needs_exact_values(palette->trial)) {
        double size = draw_real(palette);
        double angle = 2 * M_PI * rng_fraction(luck);
        return (struct number){.real = size * cos(angle), .imag = size * sin(angle)};
    }
    double size = draw_exact_factor(palette);
    if (fabs(size) < 1)
        return (struct number){.real = size, .imag = RNG_PICK(luck, double, -size, size)};
    return rng_one_in(luck, 2) ? (struct number){.real = size} : (struct number){.imag = size};
}

static struct number draw_number(const struct palette *palette) {
    const struct trial *trial = palette->trial;
    if (number_is_whole(trial->dtype))
        return (struct number){.integer = draw_integer(palette)};
    bool is_complex = number_type(trial->dtype)->kind == NUMBER_COMPLEX;
    if (is_complex && trial->options.reduce == STREW_PROD)
        return draw_complex_factor(palette);
    double real = draw_real(palette);
    return (struct number){.real = real, .imag = is_complex ? draw_real(palette) : 0};
}

static double load_bits(strew_dtype dtype, int64_t bits) {
    return number_load(dtype, &bits).real;
}

/* Halfway between two values of out's type or past its last one, or the input's next value. */
static double draw_halfway(const struct palette *palette) {
    struct trial *trial = palette->trial;
    struct rng *luck = &trial->luck;
    int64_t top = 0;
    number_store(trial->dtype, &top, (struct number){.real = INFINITY});
    top -= number_type(trial->dtype)->kind != NUMBER_FP8;
    int64_t bits =
        rng_one_in(luck, 8) ? RNG_PICK(luck, int64_t, 0, 1, top - 1, top) : rng_below(luck, top);
    int64_t below = MIN(bits, top - 1);
    double step = load_bits(trial->dtype, below + 1) - load_bits(trial->dtype, below);
    double nudge =
        ldexp((double)rng_between(luck, -1, 1), -number_type(trial->input_dtype)->fraction_bits);
    return draw_sign(palette) * (load_bits(trial->dtype, bits) + step / 2) * (1 + nudge);
}

static struct number draw_input(const struct palette *palette) {
    struct trial *trial = palette->trial;
    bool shows_rounding = trial_has(trial, WITH_CONVERSION) &&
                          ONLY(trial->options.reduce) & WINNERS && !palette->many_ties;
    if (!shows_rounding || rng_one_in(&trial->luck, 3))
        return draw_number(palette);
    return (struct number){
        .real = rng_one_in(&trial->luck, 2)
                    ? draw_halfway(palette)
                    : load_bits(trial->input_dtype, (int64_t)rng_next(&trial->luck))};
}

static struct number draw_weight(const struct palette *palette) {
    struct trial *trial = palette->trial;
    if (!needs_exact_values(trial) || trial->options.reduce == STREW_PROD)
        return draw_number(palette);
    return (struct number){.real = RNG_PICK(&trial->luck, double, 0, 0.5, 1, -1, -2, 3)};
}

static void paint(const struct palette *palette, enum trial_operand operand,
                  struct number (*draw)(const struct palette *)) {
    const struct array *array = &palette->trial->arrays[operand];
    if (!array->dtype)
        return;
    strew_tensor tensor = array_tensor(array, array->host);
    FOR_EACH_POINT(point, &tensor) {
        number_store(array->dtype, point_element(&tensor, point.at), draw(palette));
    }
}

static strew_scalar draw_fill(struct trial *trial) {
    struct rng *luck = &trial->luck;
    switch (number_type(trial->dtype)->kind) {
    case NUMBER_BOOL:
        return strew_int(1);
    case NUMBER_SIGNED:
        return strew_int(RNG_PICK(luck, int64_t, -1, 42, (int64_t)number_lowest(trial->dtype)));
    case NUMBER_UNSIGNED:
        return strew_uint(RNG_PICK(luck, uint64_t, 42, (uint64_t)number_highest(trial->dtype)));
    case NUMBER_COMPLEX:
        return strew_complex(0.1, -3);
    case NUMBER_FP8:
        return strew_float(RNG_PICK(luck, double, -0.3, 17, 1e6));
    default:
        return strew_float(RNG_PICK(luck, double, -0.0, 0.1, -7, -INFINITY, NAN));
    }
}

void trial_draw_values(struct trial *trial) {
    struct rng *luck = &trial->luck;
    if (rng_one_in(luck, 2))
        trial->options.fill = draw_fill(trial);
    /* Moves keep the noise that the arrays start with, signalling NaNs and all. */
    if (trial->options.reduce == STREW_ASSIGN && trial->dtype != STREW_BOOL &&
        !trial_has(trial, WITH_CONVERSION | WITH_WEIGHTS))
        return;

    struct palette palette = {.trial = trial, .terms = trial_count(trial, AXES_ENTRY) + 1};
    palette.sign = RNG_PICK(luck, double, 0, 0, 0, -1, 1);
    if (!trial->profile->long_group) {
        palette.special_one_in = RNG_PICK(luck, int64_t, 0, 0, 8, palette.terms);
        palette.mostly_zeros = rng_one_in(luck, 6);
    }
    palette.many_ties = trial_has(trial, WITH_ARG) && rng_one_in(luck, 2);
    paint(&palette, trial->in_place ? TRIAL_OUT : TRIAL_DATA,
          trial_is(trial, GATHERS) ? draw_input : draw_number);
    paint(&palette, TRIAL_UPDATES, draw_input);
    paint(&palette, TRIAL_WEIGHTS, draw_weight);
}
