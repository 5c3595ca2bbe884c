/* The runners of every set of loops that this processor has. The other tests reach only the best.
 */
#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "runtime/cpu/loops/loops.h"
#include "tests/support/number.h"
#include "tests/support/rng.h"

/* The widest row takes two passes, and then every smaller step. */
enum { MAX_WIDTH = 2 * 128 + 127, RUNS = 3, ROWS = 24 };

static const int64_t lengths[RUNS] = {1, 19, 4};
static const int64_t bounds[RUNS + 2] = {0, 1, 20, ROWS, ROWS};

struct trial {
    strew_dtype dtype;
    strew_reduce reduce;
    bool weighs;
    int64_t width;
    int64_t offsets[ROWS];
    float weights[ROWS];
    _Alignas(float) char rows[sizeof(float) * ROWS * MAX_WIDTH];
    float start[RUNS * MAX_WIDTH + 1]; /* the last lies beyond the runs, and must stay */
};

static float value_draw(struct rng *rng) {
    static const float rare[] = {NAN, INFINITY, -INFINITY, 0.0f, -0.0f};
    int64_t pick = rng_below(rng, 400);
    return pick < 5 ? rare[pick] : (float)(rng_below(rng, 2001) - 1000) / 7;
}

static void trial_fill(struct trial *trial, struct rng *rng) {
    size_t size = number_type(trial->dtype)->size;
    for (int64_t i = 0; i < ROWS; i++) {
        trial->offsets[i] = rng_below(rng, ROWS) * trial->width;
        trial->weights[i] = (float)rng_below(rng, 100) / 3;
    }
    for (int64_t i = 0; i < ROWS * trial->width; i++)
        number_store(trial->dtype, trial->rows + (size_t)i * size,
                     (struct number){.real = value_draw(rng)});
    for (int64_t i = 0; i <= RUNS * trial->width; i++)
        trial->start[i] = value_draw(rng);
}

static float combine(strew_reduce reduce, float a, float b) {
    if (reduce == STREW_SUM || isnan(a) || isnan(b))
        return a + b;
    bool is_less = a == b ? signbit(a) : a < b;
    return is_less == (reduce == STREW_MIN) ? a : b;
}

static float cell_reduce(const struct trial *trial, int64_t cell) {
    size_t size = number_type(trial->dtype)->size;
    int64_t run = cell / trial->width, column = cell % trial->width;
    float result = trial->start[cell];
    for (int64_t i = bounds[run]; i < bounds[run + 1]; i++) {
        const char *element = trial->rows + (size_t)(trial->offsets[i] + column) * size;
        float value = (float)number_load(trial->dtype, element).real;
        result = combine(trial->reduce, result, trial->weighs ? value * trial->weights[i] : value);
    }
    return result;
}

static void trial_check(const struct trial *trial, const struct loops *loops) {
    float got[RUNS * MAX_WIDTH + 1];
    memcpy(got, trial->start, sizeof got);
    const struct runners *runners = &loops->runners[trial->dtype];
    runs_fn *runs = trial->weighs ? runners->weighted : runners->plain[trial->reduce];
    runs(&(struct run_rows){got, lengths, trial->rows, trial->offsets, trial->weights, ROWS, ROWS,
                            trial->width, NULL});
    for (int64_t cell = 0; cell <= RUNS * trial->width; cell++) {
        float wanted = cell_reduce(trial, cell);
        bool is_same = isnan(wanted)
                           ? isnan(got[cell])
                           : got[cell] == wanted && !signbit(got[cell]) == !signbit(wanted);
        if (!is_same)
            cr_assert_fail("%s, %s rows of %d: cell %d is %a, not %a", loops->name,
                           number_type(trial->dtype)->name, (int)trial->width, (int)cell, got[cell],
                           wanted);
    }
}

static void expect_every_width(strew_reduce reduce, bool weighs) {
    static const strew_dtype dtypes[] = {STREW_F16, STREW_BF16, STREW_F32};
    static struct trial trial;
    if (!loops_best()->runners)
        cr_skip_test("this processor has no runners");
    struct rng rng = {1};
    trial.reduce = reduce;
    trial.weighs = weighs;
    for (int64_t width = 1; width <= MAX_WIDTH; width = width == 1 ? MIN_RUN_WIDTH : width + 1) {
        for (size_t d = 0; d < sizeof dtypes / sizeof *dtypes; d++) {
            trial.dtype = dtypes[d];
            trial.width = width;
            trial_fill(&trial, &rng);
            for (const struct loops *const *set = loops_supported(); *set; set++)
                if ((*set)->runners)
                    trial_check(&trial, *set);
        }
    }
}

Test(runners, sum_from_first_to_last) {
    expect_every_width(STREW_SUM, false);
}

Test(runners, round_a_weighted_value_before_adding_it) {
    expect_every_width(STREW_SUM, true);
}

Test(runners, order_zeros_and_keep_nan) {
    expect_every_width(STREW_MIN, false);
    expect_every_width(STREW_MAX, false);
}
