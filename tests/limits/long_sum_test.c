/* Sums in f32 of far more values than its 24 bits could take one by one. */
#include <math.h>

#include "tests/limits/fixture.h"
#include "tests/support/rng.h"

static const int64_t ENTRIES_ON[] = {
    [RIG_CPU] = 2000000, [RIG_HOST] = 300000, [RIG_GPU] = 40000000};
#define ENTRIES ENTRIES_ON[DEVICE]

/* The entries go to the first `hot` places: at random, in turn, in runs, or with Zipf's skew. */
enum spread { AT_RANDOM, IN_TURN, IN_RUNS, SKEWED };

struct layout {
    int64_t places, hot, width;
    enum spread spread;
    strew_reduce reduce;
    enum { PLAIN, TRANSPOSED, WEIGHTED } kind;
};

static int32_t *draw_index(struct layout layout, int64_t entries) {
    struct rng rng = {1};
    int32_t *index = require_memory(entries, sizeof *index);
    for (int64_t e = 0; e < entries; e++) {
        double share = (double)(rng_next(&rng) >> 11) * 0x1p-53, hot = (double)layout.hot;
        index[e] = (int32_t)(layout.spread == AT_RANDOM ? (int64_t)(share * hot)
                             : layout.spread == IN_TURN ? e % layout.hot
                             : layout.spread == IN_RUNS ? e * layout.hot / entries
                                                        : (int64_t)pow(hot, share) - 1);
    }
    return index;
}

/* Equal values are the worst case: every addition rounds the same way. */
static void expect_accurate(struct layout layout) {
    int64_t entries = ENTRIES / layout.width, cells = layout.places * layout.width;
    int32_t *index = draw_index(layout, entries);
    float *values = require_memory(entries * layout.width, sizeof *values);
    float *sums = require_memory(cells, sizeof *sums);
    int64_t *counts = require_memory(layout.places, sizeof *counts);
    const float value = 0.1f;
    for (int64_t i = 0; i < entries * layout.width; i++)
        values[i] = value;
    for (int64_t e = 0; e < entries; e++)
        counts[index[e]]++;

    strew_tensor out =
        STREW_TENSOR(on_device(sums, cells * sizeof *sums), STREW_F32, layout.places, layout.width);
    int64_t by_columns[] = {1, layout.places};
    out.strides = layout.kind == TRANSPOSED ? by_columns : NULL;
    strew_options options = STREW_OPTIONS(.reduce = layout.reduce);
    strew_tensor weights = STREW_TENSOR(NULL, STREW_F32, entries);
    if (layout.kind == WEIGHTED) {
        weights.data = on_device(values, entries * sizeof *values);
        options.weights = &weights;
    }
    strew_status status =
        strew_scatter(rig.stream, &out, NULL,
                      &STREW_TENSOR(on_device(index, entries * sizeof *index), STREW_I32, entries),
                      &STREW_TENSOR(on_device(values, entries * layout.width * sizeof *values),
                                    STREW_F32, entries, layout.width),
                      &options);
    REQUIRE_OK(status);
    rig_download(&rig, sums, out.data, cells * sizeof *sums);

    double worst = 0;
    for (int64_t i = 0; i < cells; i++) {
        int64_t count = counts[layout.kind == TRANSPOSED ? i % layout.places : i / layout.width];
        double right = (double)(options.weights ? value * value : value) *
                       (double)(layout.reduce == STREW_MEAN ? count > 0 : count);
        worst = fmax(worst, right == 0 ? fabsf(sums[i]) : fabs(sums[i] / right - 1));
    }
    cr_expect_leq(worst, 1e-4, "off by %.1e with %d of %d places, width %d, spread %d", worst,
                  (int)layout.hot, (int)layout.places, (int)layout.width, layout.spread);
    fixture_free();
    free(index), free(values), free(sums), free(counts);
}

static void force(const char *strategy) {
    REQUIRE_OK(strew_runtime_set(rig.runtime, rig.kind == RIG_CPU ? "cpu_strategy" : "strategy",
                                 strategy));
}

LIMITS_TEST(long_sum, few_places_are_accurate) {
    expect_accurate((struct layout){1, 1, 1, IN_TURN, STREW_SUM, PLAIN});
    expect_accurate((struct layout){64, 3, 1, IN_TURN, STREW_MEAN, PLAIN});
    expect_accurate((struct layout){64, 3, 3, AT_RANDOM, STREW_SUM, WEIGHTED});
    expect_accurate((struct layout){64, 3, 5, IN_TURN, STREW_MEAN, WEIGHTED});
    if (rig.kind == RIG_HOST)
        return;
    expect_accurate((struct layout){4000, 40, 1, AT_RANDOM, STREW_SUM, PLAIN});
    expect_accurate((struct layout){4000, 4000, 1, SKEWED, STREW_SUM, PLAIN});
    expect_accurate((struct layout){16, 16, 1, IN_RUNS, STREW_SUM, PLAIN});
    expect_accurate((struct layout){100, 2, 3, AT_RANDOM, STREW_MEAN, PLAIN});
    expect_accurate((struct layout){100, 2, 16, IN_TURN, STREW_SUM, TRANSPOSED});
}

LIMITS_TEST(long_sum, hot_places_of_a_large_table_are_accurate) {
    force(rig.kind == RIG_CPU ? "direct" : "atomic");
    expect_accurate((struct layout){ENTRIES / 2, 2, 1, AT_RANDOM, STREW_SUM, PLAIN});
    if (rig.kind == RIG_HOST)
        return;
    for (int is_forced = 1; is_forced >= 0; is_forced--, force("")) {
        expect_accurate((struct layout){ENTRIES / 2, 40, 1, AT_RANDOM, STREW_SUM, PLAIN});
        expect_accurate((struct layout){ENTRIES / 2, 2000, 1, IN_TURN, STREW_SUM, PLAIN});
        expect_accurate((struct layout){ENTRIES / 2, ENTRIES / 2, 1, SKEWED, STREW_SUM, PLAIN});
        expect_accurate((struct layout){ENTRIES / 8, ENTRIES / 8, 4, SKEWED, STREW_SUM, PLAIN});
        expect_accurate((struct layout){ENTRIES / 8, 5, 3, IN_RUNS, STREW_SUM, PLAIN});
    }
    force(rig.kind == RIG_CPU ? "striped" : "staged");
    expect_accurate((struct layout){ENTRIES / 2, ENTRIES / 2, 1, SKEWED, STREW_SUM, PLAIN});
}
