/* A cache that is filled ahead of time, and used without a compiler. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/run/plan.h"
#include "runtime/cuda/driver/context.h"
#include "tests/deploy/fixture.h"
#include "tests/support/rng.h"

DEPLOY_SUITE(compile);

#define GATHER "gather data=f32[100,8] index=i64[50]"
#define SUM "scatter out=f32[1000,8] index=i64[5000] reduce=sum"

/* In a pattern, capital letters stand for extents, and $ for an alignment. */
static const char *spell(const char *pattern, const int64_t extents[26], int alignment) {
    static char line[512];
    char *end = line;
    for (const char *at = pattern; *at; at++)
        end += *at == '$'                 ? sprintf(end, "%d", alignment)
               : *at >= 'A' && *at <= 'Z' ? sprintf(end, "%" PRId64, extents[*at - 'A'])
                                          : sprintf(end, "%c", *at);
    return line;
}

static const char *spell_at_random(const char *pattern, int least_alignment, struct rng *rng) {
    int64_t extents[26];
    for (int i = 0; i < 26; i++) {
        double bits = RNG_PICK(rng, double, 1, 4, 12, 20, 33) * rng_fraction(rng);
        extents[i] = (int64_t)exp2(bits) << RNG_PICK(rng, int, 0, 0, 1, 3);
    }
    extents['P' - 'A'] = extents['W' - 'A'] + rng_between(rng, 0, 40); /* the pitch of rows of W */
    int alignment = least_alignment << rng_below(rng, 5);
    return spell(pattern, extents, alignment < 16 ? alignment : 16);
}

/* With a description of groups, since a runtime that only compiles cannot build any. */
static strew_status plan_with_groups(const char *line) {
    strew_call *call = NULL;
    strew_plan *made = NULL;
    unsigned flags = 0;
    strew_status status = strew_call_parse(line, &call, &flags);
    if (status != STREW_OK)
        return status;
    int64_t entries = call->index->shape[0], places = call->out->shape[0];
    struct checked_call build;
    ASSERT_OK(call_check_groups(call->index, places, NULL, &build));
    status = plan_create_within(runtime, &build, ANY_ROOM, &made);
    strew_plan_destroy(made);
    if (status == STREW_OK) {
        strew_groups groups = {
            .shape = {{1, {entries}}, places, problem_groups_dtype(entries, places)}};
        strew_options options = *call->options;
        options.groups = &groups;
        call->options = &options;
        call->index = NULL;
        status = strew_plan_create(runtime, call, &made);
        strew_plan_destroy(made);
    }
    free(call);
    return status;
}

/* Stricter than mere success: no plan may need to fall back on a slower strategy. */
static void plan_at_random(const char *pattern, int least_alignment, uint64_t seed) {
    enum { DRAWS = 2000 };
    struct rng rng = {seed};
    int planned = 0;
    for (int i = 0; i < DRAWS; i++) {
        const char *line = spell_at_random(pattern, least_alignment, &rng);
        strew_status status = strstr(line, " groups") ? plan_with_groups(line) : plan(line);
        bool is_too_large = status == STREW_ERROR_ARGUMENT || status == STREW_ERROR_UNSUPPORTED;
        cr_assert(status == STREW_OK || is_too_large, "%s", strew_last_error());
        cr_assert_eq(counter("cache_misses"), 0, "%s", line);
        planned += status == STREW_OK;
    }
    cr_assert_gt(planned, DRAWS / 2);
}

static void check_from(const char *pattern, int least_alignment, const int64_t extents[26]) {
    ASSERT_OK(compile(spell(pattern, extents, 16), 0));

    set("cache_only", "on");
    restart("sm_90");
    plan_at_random(pattern, least_alignment, 1);
    restart("sm_90");
    cuda_device_of(runtime->device)->gpu =
        (struct gpu){90, 14, 5 << 20, 99 << 10, 100 << 10, 1536, 1500000, 7000000, 128};
    plan_at_random(pattern, least_alignment, 2);
}

static void check_any_size(const char *pattern, int least_alignment, int64_t compiled_extent) {
    int64_t extents[26];
    for (int i = 0; i < 26; i++)
        extents[i] = compiled_extent;
    extents['P' - 'A'] += 3;
    check_from(pattern, least_alignment, extents);
}

/* A formula's equal extents change together, so these differ. Only the width equals a length. */
static void check_formula(const char *pattern, int least_alignment) {
    check_from(pattern, least_alignment,
               (int64_t[26]){64, 70, 500, 8, ['P' - 'A'] = 80, ['W' - 'A'] = 64});
}

Test(compile, a_fused_sum_serves_any_size) {
    check_formula("formula \"out = sum(relu(x[s] + e), by=t)\" out=f32[A,W]@$ x=f32[B,W] s=i64[C] "
                  "e=f32[C,W]@$ t=i32[C]",
                  4);
}

Test(compile, attention_over_groups_serves_any_size) {
    check_formula("formula \"out = sum(softmax(s * k, by=g) * v, by=g)\" out=f16[A,W] "
                  "s=f32[C,1] k=0.5 g=groups(i64[C],A) v=f16[C,W]@$",
                  2);
}

Test(compile, a_formula_keeps_the_sizes_that_its_text_fixes) {
    check_formula("formula deterministic \"out = sum(x * arange(3), by=i, size=n)\" out=f32[A,3] "
                  "x=f32[C,3]@$ i=i64[C] n=A",
                  4);
}

Test(compile, a_short_dense_reduction_serves_any_size) {
    check_formula("formula \"out = sum(x, axis=0)\" out=f32[W] x=f32[C,W]@$", 4);
}

Test(compile, a_bare_scatter_as_a_formula_serves_any_size) {
    check_formula("formula \"t[i] += x\" t=f32[A,W]@$ i=i64[C] x=f32[C,W]", 4);
}

Test(compile, a_formula_s_groups_can_be_built) {
    ASSERT_OK(compile("formula \"out = sum(x * x, by=g)\" out=f32[900] x=f32[5000] "
                      "g=groups(i16[5000],900)",
                      STREW_COMPILE_EXACT));
    set("cache_only", "on");
    restart("sm_90");
    ASSERT_OK(compile("scatter out=u8[900,0] index=i16[5000] groups", STREW_COMPILE_EXACT));
}

Test(compile, a_gather_serves_any_size) {
    check_any_size("gather data=f16[A,W]@$ index=i64[B,C]", 2, 6);
}

Test(compile, a_sum_serves_any_size) {
    check_any_size("scatter out=f32[A,W]@$ index=i64[B] reduce=sum", 4, 6);
}

Test(compile, extents_of_one_may_grow) {
    check_any_size("scatter data=bf16[A,B,W] index=i32[C] updates=bf16[A,C,W]@$ axis=1", 2, 1);
}

Test(compile, an_element_form_serves_any_size) {
    check_any_size("scatter-elements data=f32[A,B,C]@$ index=i64[A,D,C] axis=1 reduce=max", 4, 6);
}

Test(compile, a_batched_nd_form_serves_any_size) {
    check_any_size("gather-nd data=u8[A,B,C,W]@$ index=i32[A,D,2] batch-dims=1", 1, 6);
}

Test(compile, padded_rows_serve_any_size_and_pitch) {
    check_any_size("scatter out=f32[A,W]:[P,1]@$ index=i64[B] reduce=mean in-place", 4, 6);
}

Test(compile, a_transposed_table_and_a_broadcast_index_serve_any_size) {
    check_any_size("scatter-elements out=f64[A,W]:[1,A]@$ index=i64[B,W]:[1,0] reduce=sum", 8, 6);
}

Test(compile, groups_serve_any_size) {
    check_any_size("scatter out=f32[A,W]@$ index=i64[B] reduce=sum groups", 4, 6);
}

Test(compile, a_softmax_serves_any_size) {
    check_any_size("softmax updates=f32[B,W]@$ index=i64[B] destinations=A", 4, 6);
}

Test(compile, a_backward_call_serves_any_size) {
    check_any_size("scatter out=f32[A,W] index=i64[B] reduce=mean grad-updates=f32[B,W]@$", 4, 6);
}

Test(compile, a_custom_reduction_serves_any_size) {
    check_any_size("scatter out=f32[A,W]@$ index=i64[B] reduce=custom identity=0 combine=\"a b\"",
                   4, 6);
}

Test(compile, a_largest_size_serves_every_size_up_to_it) {
    static const char pattern[] = "scatter out=f32[A,W]@$ index=i64[B] reduce=sum";
    const int64_t limits[] = {700, 300000, 200000000};
    struct rng rng = {3};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        ASSERT_OK(strew_compile_with(runtime, (const char *[]){SUM}, 1,
                                     &STREW_COMPILE_OPTIONS(.max_elements = limits[i])));
        restart("sm_90");
        for (int draw = 0; draw < 2000; draw++) {
            int64_t extents[26];
            int64_t width = extents['W' - 'A'] =
                (int64_t)pow((double)limits[i], rng_fraction(&rng));
            int64_t rows = limits[i] / width;
            for (int j = 0; j < 2; j++)
                extents[j] = draw >> j & 1 ? rows : (int64_t)pow((double)rows, rng_fraction(&rng));
            const char *line = spell(pattern, extents, 4 << rng_below(&rng, 3));
            ASSERT_OK(plan(line));
            cr_assert_eq(counter("compiles"), 0, "%s", line);
        }
    }
    ASSERT_OK(plan("scatter out=f32[4294967296,8] index=i64[5000] reduce=sum"));
    cr_assert_gt(counter("compiles"), 0);
}

Test(compile, custom_reductions_share_no_kernel_that_reduces) {
#define CUSTOM "scatter out=f32[9] index=i64[5] reduce=custom "
    const char *problems[] = {CUSTOM "identity=0 combine=\"a\"", CUSTOM "identity=0 combine=\"b\""};
    ASSERT_OK(strew_compile(runtime, problems, 2, 0, NULL, NULL));
    set("cache_only", "on");
    restart("sm_90");
    ASSERT_OK(plan(problems[0]));
    ASSERT_OK(plan(problems[1]));
    cr_assert_eq(plan(CUSTOM "identity=1 combine=\"a\""), STREW_ERROR_NOT_CACHED);
    cr_assert_eq(plan(CUSTOM "identity=0 combine=\"c\""), STREW_ERROR_NOT_CACHED);
    ASSERT_HAS(strew_last_error(), CUSTOM "identity=0 combine=\"c\": ");
}

Test(compile, a_missing_kernel_is_named_by_its_own_problem) {
    const char *problems[] = {GATHER, SUM, "gather data=u8[7] index=i8[3]"};
    ASSERT_OK(compile(GATHER, 0));
    ASSERT_OK(strew_runtime_set(runtime, "cache_only", "on"));
    cr_assert_eq(strew_compile(runtime, problems, 3, 0, NULL, NULL), STREW_ERROR_NOT_CACHED);
    ASSERT_HAS(strew_last_error(), SUM ": the kernel ");
}

Test(compile, problems_that_differ_in_more_than_size_are_each_searched) {
    const char *problems[] = {"scatter-elements data=f32[5,6,7] index=i64[4,6,7]",
                              "scatter-elements data=f32[5,6,7] index=i64[4,6,3]",
                              "scatter-elements data=f32[5,6,7] index=i64[4,6,7]:[1,4,24]",
                              "scatter-elements data=f32[5,6,7] index=i64[4,6,7]:[1,0,0]"};
    ASSERT_OK(strew_compile(runtime, problems, 4, 0, NULL, NULL));
    ASSERT_OK(strew_runtime_set(runtime, "cache_only", "on"));
    for (int i = 1; i < 4; i++)
        ASSERT_OK(compile(problems[i], 0));
}

Test(compile, exact_builds_what_a_plan_loads_and_no_more) {
    ASSERT_OK(compile(SUM, STREW_COMPILE_EXACT));
    uint64_t compiled = counter("compiles");
    restart("sm_90");
    ASSERT_OK(plan(SUM));
    cr_assert_eq(counter("compiles"), 0);
    cr_assert_eq(counter("kernels_loaded"), compiled);
}

static void note_progress(void *latest, size_t done, size_t total) {
    size_t *seen = latest;
    cr_assert(seen[1] == 0 ? done == 0 : done > seen[0] && total == seen[1]);
    seen[0] = done;
    seen[1] = total;
}

Test(compile, progress_rises_to_the_number_of_distinct_kernels) {
    size_t seen[2] = {0};
    const char *problems[] = {SUM, GATHER, SUM, "gather data=f32[7,3] index=i64[1]"};
    ASSERT_OK(strew_compile(runtime, problems, 4, 0, note_progress, seen));
    cr_assert_eq(seen[0], seen[1]);
    cr_assert_eq(seen[0], files_match("cache/*.strew").count);
    cr_assert_eq(seen[0], counter("compiles"));
}

static void count_new_thread(void *threads, strew_log_level level, const char *line) {
    static _Thread_local bool is_counted;
    if (level == STREW_LOG_INFO && strstr(line, "compiled") && !is_counted) {
        is_counted = true;
        ++*(atomic_int *)threads;
        usleep(20000); /* any other thread would take the next kernel meanwhile */
    }
}

Test(compile, compile_threads_bounds_the_threads_that_compile) {
    atomic_int threads = 0;
    strew_config_set_logger(config, count_new_thread, &threads);
    set("log", "info");
    set("compile_threads", "1");
    restart("sm_90");
    ASSERT_OK(
        strew_compile(runtime, (const char *[]){GATHER, SUM}, 2, STREW_COMPILE_EXACT, NULL, NULL));
    cr_assert_gt(counter("compiles"), 1);
    cr_assert_eq(threads, 1);
}

Test(compile, a_bad_problem_is_named_before_anything_is_compiled) {
    const char *problems[] = {GATHER, GATHER " axis=5"};
    cr_assert_eq(strew_compile(runtime, problems, 2, 0, NULL, NULL), STREW_ERROR_ARGUMENT);
    ASSERT_HAS(strew_last_error(), GATHER " axis=5: ");
    cr_assert_eq(counter("compiles"), 0);
}

Test(compile, bounds_that_do_not_hold_the_kernels_are_an_error) {
    ASSERT_OK(strew_runtime_set(runtime, "cache_max_entries", "3"));
    cr_assert_eq(compile(GATHER, 0), STREW_ERROR_IO);
    ASSERT_HAS(strew_last_error(), "cache_max_entries (3)");
}

Test(compile, a_folder_that_takes_nothing_is_an_error) {
    file_save_text("cache", "a file is in the way");
    ASSERT_OK(plan(GATHER));
    cr_assert_eq(compile(GATHER, STREW_COMPILE_EXACT), STREW_ERROR_IO);
    ASSERT_HAS(strew_last_error(), sandbox_path("cache"));
}

static void cache_only_the_grouped_strategy(void) {
    ASSERT_OK(strew_runtime_set(runtime, "strategy", "grouped"));
    ASSERT_OK(plan(SUM));
}

Test(compile, cache_only_falls_back_on_a_cached_strategy) {
    cache_only_the_grouped_strategy();
    set("cache_only", "on");
    restart("sm_90");
    const char *text = explain(SUM);
    ASSERT_HAS(text, "strategy: grouped");
    ASSERT_HAS(text, "fallback: ");
    cr_assert_gt(counter("cache_misses"), 0);
}

Test(compile, so_does_a_machine_without_nvrtc) {
    cache_only_the_grouped_strategy();
    set("nvrtc_library", "/missing/libnvrtc.so");
    restart("sm_90");
    const char *text = explain(SUM);
    ASSERT_HAS(text, "strategy: grouped");
}

Test(compile, no_fallback_breaks_a_promise_of_determinism) {
    ASSERT_OK(strew_runtime_set(runtime, "strategy", "atomic"));
    ASSERT_OK(plan(SUM));
    set("cache_only", "on");
    restart("sm_90");
    cr_assert_eq(plan(SUM " deterministic"), STREW_ERROR_NOT_CACHED);
    ASSERT_HAS(strew_last_error(), SUM " deterministic: ");
}

Test(compile, a_broken_template_does_not_hide_behind_a_fallback) {
    cache_only_the_grouped_strategy();
    cr_assert_eq(mkdir("templates", 0700), 0);
    file_save_text("templates/atomic/pass.cuh", "#define ECHO_FAIL\n");
    file_save_text("templates/tile/reduce.cu", "#define ECHO_FAIL\n");
    set("template_dir", "templates");
    restart("sm_90");
    cr_assert_eq(plan(SUM), STREW_ERROR_COMPILER);
    ASSERT_HAS(strew_last_error(), "the echo refuses");
}

Test(compile, missing_kernels_of_groups_are_named_by_a_line_that_builds_them) {
    static const char line[] = "scatter out=u8[9,0] index=i16[20] bounds=skip groups";
    strew_tensor index = {.dtype = STREW_I16, .rank = 1, .shape = (int64_t[]){20}};
    strew_index_rules rules = {.bounds = STREW_BOUNDS_SKIP};
    strew_plan *made = NULL;
    ASSERT_OK(strew_runtime_set(runtime, "cache_only", "on"));
    struct checked_call build;
    ASSERT_OK(call_check_groups(&index, 9, &rules, &build));
    cr_assert_eq(plan_create_within(runtime, &build, ANY_ROOM, &made), STREW_ERROR_NOT_CACHED);
    cr_assert_eq(strncmp(strew_last_error(), line, strlen(line)), 0, "%s", strew_last_error());

    restart("sm_90");
    ASSERT_OK(compile(line, 0));
    ASSERT_OK(strew_runtime_set(runtime, "cache_only", "on"));
    ASSERT_OK(call_check_groups(&index, 1 << 30, &rules, &build));
    ASSERT_OK(plan_create_within(runtime, &build, ANY_ROOM, &made));
    strew_plan_destroy(made);
}

Test(compile, slips_in_names_that_a_runtime_is_given_get_the_nearest) {
    uint64_t value = 0;
    cr_assert_eq(strew_runtime_counter(runtime, "compile", &value), STREW_ERROR_ARGUMENT);
    ASSERT_HAS(strew_last_error(), "the nearest is \"compiles\"");
    cr_assert_eq(strew_runtime_create("cdua", NULL, &(strew_runtime *){0}), STREW_ERROR_ARGUMENT);
    ASSERT_HAS(strew_last_error(), "the nearest is \"cuda\"");
    ASSERT_OK(strew_runtime_set(runtime, "cpu_strategy", "hashd"));
    ASSERT_HAS(warnings, "the nearest is \"hashed\"");
}
