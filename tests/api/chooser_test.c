/* What the choice of a GPU strategy promises. It is a pure function, so nothing is compiled. */
#include <criterion/criterion.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "runtime/cuda/driver/kernels.h"
#include "runtime/cuda/strategies/ranking.h"
#include "tests/support/lowered.h"
#include "tests/support/require.h"
#include "tests/support/rng.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Every kind of work, and each size of accumulator. */
static const struct work {
    const char *type;
    const char *options;
    int most_kernels; /* for all shapes. The aim is 30; those above it must not grow. */
} WORKS[] = {
    {"f32", "reduce=assign", 30},
    {"f32", "reduce=sum", 32},
    {"f32", "reduce=sum deterministic", 30},
    {"f32", "reduce=sum unique", 30},
    {"f32", "reduce=max exclude-self", 36},
    {"f32", "reduce=mean", 37},
    {"bf16", "reduce=sum", 45},
    {"u8", "reduce=assign", 36},
    {"i8", "reduce=mean", 39},
    {"f64", "reduce=prod", 30},
    {"c128", "reduce=sum", 30},
};

static struct settings settings;

static void set_up(void) {
    settings_default(&settings);
}

TestSuite(chooser, .init = set_up);

static char line[256];
static struct problem problem;
static struct schedule schedule;

static void lower_scatter(const struct work *work, int64_t places, int64_t width, int64_t entries,
                          const char *more) {
    (void)snprintf(line, sizeof line,
                   "scatter out=%s[%" PRId64 ",%" PRId64 "] index=i64[%" PRId64 "] %s %s",
                   work->type, places, width, entries, work->options, more);
    REQUIRE(lowered_from(&problem, "%s", line), "%s", strew_last_error());
}

static void choose_for(int sm) {
    struct gpu gpu = gpu_typical(sm);
    struct ranking ranking;
    REQUIRE_OK(strategies_rank(&problem, &gpu, &settings, settings.scratch_limit, &ranking));
    choice_prepare(ranking_choice(&ranking, 0, &settings), &problem, &gpu, &settings, &schedule);
}

static void choose_and_check(void (*check)(int sm)) {
    static const int sms[] = {75, 80, 90, 120};
    for (size_t i = 0; i < COUNT(sms); i++) {
        choose_for(sms[i]);
        check(sms[i]);
    }
}

/* `entries` ends with a 0. */
static void check_grid(const int64_t *entries, const char *more, void (*check)(int sm)) {
    static const int64_t places[] = {1, 10, 1000, 30000, 1 << 20, 200000000, INT64_C(1) << 33};
    static const int64_t widths[] = {1, 3, 4, 16, 64, 768, 16384};
    const int64_t most = INT64_C(1) << 36;
    for (; *entries; entries++)
        for (size_t i = 0; i < COUNT(places) * COUNT(widths) * COUNT(WORKS); i++) {
            int64_t place_count = places[i % COUNT(places)];
            int64_t width = widths[i / COUNT(places) % COUNT(widths)];
            if (*entries * width > most || place_count * width > most)
                continue;
            lower_scatter(&WORKS[i / COUNT(places) / COUNT(widths)], place_count, width, *entries,
                          more);
            choose_and_check(check);
        }
}

/* A workspace might have to be cleared first. */
static void expect_one_launch_if_small(int sm) {
    if (traffic_of(&problem).gathered <= 64 << 10)
        cr_expect(schedule.kernel_count == 1 && schedule.workspace_size == 0,
                  "sm_%d, %s: %s has %d kernels", sm, line, schedule.way->name,
                  schedule.kernel_count);
}

Test(chooser, a_small_call_in_place_is_one_launch) {
    check_grid((int64_t[]){1, 2, 33, 256, 1000, 1024, 0}, "in-place", expect_one_launch_if_small);
}

static struct kernel_spec kernels[64];
static int kernel_count;

static void collect_kernels(void) {
    for (int i = 0; i < schedule.kernel_count; i++) {
        const struct kernel_spec *spec = &schedule.specs[i];
        int known = 0;
        while (known < kernel_count && !spec_equal(&kernels[known], spec))
            known++;
        REQUIRE(known < (int)COUNT(kernels), "%s needs too many kernels", line);
        kernels[known] = *spec;
        kernel_count += known == kernel_count;
    }
}

static int64_t log_uniform(struct rng *rng, int64_t highest) {
    return (int64_t)pow((double)highest + 1, rng_fraction(rng));
}

Test(chooser, random_sizes_and_widths_share_few_kernels) {
    struct rng rng = {1};
    for (const struct work *work = WORKS; work < WORKS + COUNT(WORKS); work++) {
        kernel_count = 0;
        for (int call = 0; call < 1000; call++) {
            int64_t width = log_uniform(&rng, 8192), places = log_uniform(&rng, 100000000 / width);
            lower_scatter(work, places, width, log_uniform(&rng, 100000000 / width), "");
            choose_for(90);
            collect_kernels();
        }
        cr_expect_leq(kernel_count, work->most_kernels, "%s %s: %d", work->type, work->options,
                      kernel_count);
    }
}

static const char *way_of_sum(int64_t places, int64_t width, int64_t entries) {
    lower_scatter(&(struct work){"f32", "reduce=sum", 0}, places, width, entries, "");
    choose_for(90);
    return schedule.way->name;
}

Test(chooser, a_sum_into_a_cached_table_is_atomic_until_it_repays_a_partition) {
    cr_expect_str_eq(way_of_sum(10000, 96, 120000), "atomic");
    cr_expect_str_eq(way_of_sum(25000, 32, 450000), "atomic");
    cr_expect_str_eq(way_of_sum(4000, 64, 1500000), "grouped");
}

static void choose_grouped(int places, const char *out_strides, int entries,
                           const char *update_strides) {
    REQUIRE(lowered_from(&problem,
                         "scatter out=f32[%d,101]%s updates=f32[%d,101]%s index=i64[%d] reduce=sum "
                         "deterministic",
                         places, out_strides, entries, update_strides, entries),
            "%s", strew_last_error());
    choose_for(90);
    REQUIRE(strcmp(schedule.way->name, "grouped") == 0, "%s", schedule.way->name);
}

static enum cell_order order_of(int places, const char *out_strides, int entries,
                                const char *update_strides) {
    choose_grouped(places, out_strides, entries, update_strides);
    return schedule.keyed.order;
}

Test(chooser, transposed_updates_go_by_columns_where_those_stay_cached) {
    cr_expect_eq(order_of(60000, "", 500000, ":[1,500000]"), BY_COLUMNS);
    cr_expect_eq(order_of(60000, "", 500000, ""), AS_IN_OUT);
    cr_expect_eq(order_of(400000, "", 500000, ":[1,500000]"), AS_IN_OUT);
    cr_expect_eq(order_of(60000, "", 20000000, ":[1,20000000]"), AS_IN_OUT);
}

Test(chooser, a_transposed_out_goes_by_rows_where_reads_outnumber_writes) {
    cr_expect_eq(order_of(60000, ":[1,60000]", 500000, ""), BY_ROWS);
    cr_expect_eq(order_of(400000, ":[1,400000]", 500000, ""), AS_IN_OUT);
    cr_expect_eq(schedule.keyed.columns, 1);
}

Test(chooser, few_entries_are_grouped_and_reduced_in_one_launch) {
    choose_grouped(60000, "", 6000, "");
    cr_expect_eq(schedule.kernel_count, 1);
    choose_grouped(60000, "", 60000, "");
    cr_expect_gt(schedule.kernel_count, 1);
}

Test(chooser, few_entries_in_a_vast_table_are_sorted_in_one_launch) {
    choose_grouped(6000000, "", 6000, "");
    cr_expect(schedule.keyed.sorts_at_once);
    choose_grouped(6000000, "", 60000, "");
    cr_expect_not(schedule.keyed.sorts_at_once);
}

Test(chooser, an_element_moves_whole_beside_an_operand_at_an_odd_address) {
    REQUIRE(lowered_from(&problem, "scatter out=f16[9,3] updates=f8e4m3[7,3]@1 index=i32[7]"), "%s",
            strew_last_error());
    choose_for(90);
    cr_expect(strstr(schedule.specs[0].defines, " WORD=u16 "), "%s", schedule.specs[0].defines);
}
