/* Tuning on the host driver, whose times mean nothing: no test depends on which way wins. */
#include <criterion/criterion.h>
#include <string.h>
#include <sys/stat.h>

#include "cache/cache.h"
#include "tests/cache/sandbox.h"
#include "tests/support/cuda.h"
#include "tests/support/errand.h"
#include "tests/support/rig.h"

#define SET(name, value) REQUIRE_OK(strew_config_set(rig.config, name, value))
#define EXPECT_HAS(text, part) cr_expect(strstr(text, part), "no \"%s\" in: %s", part, text)

/* That of the errand. */
#define CLASS                                                                                      \
    "tuning 1 of scatter f32 sum start=fill index=i32x1 exclude-self word=16 "                     \
    "log2(batch,entry,slice,place,runs)=0,7,2,5,4,4 on "

static struct rig rig;
static struct errand errand;
static char kernels[PATH_MAX]; /* the folder that all tests share */
static char *text;

static void start(void) {
    REQUIRE(rig_start(&rig), "no host driver");
    errand_create(&errand, 100, 25);
    REQUIRE_OK(errand_load(&errand, rig.runtime, rig.stream));
}

static void restart(void) {
    errand_destroy(&errand, rig.runtime);
    strew_stream_destroy(rig.stream);
    strew_runtime_destroy(rig.runtime);
    start();
}

static const char *explain(void) {
    strew_plan *plan = NULL;
    free(text);
    REQUIRE_OK(strew_plan_create(rig.runtime, &errand.call, &plan));
    REQUIRE_OK(strew_plan_explain(plan, 0, &text));
    strew_plan_destroy(plan);
    return text;
}

static const char *tune(unsigned flags) {
    free(text);
    REQUIRE_OK(strew_tune(rig.stream, &errand.call, flags, &text));
    return text;
}

/* Compiling is slow here, so the candidates are three strategies whose kernels all tests share. The
 * others, and other sizes of blocks, drop out under cache_only. Records go to a new folder. */
static void set_up(void) {
    rig_configure(&rig, RIG_HOST);
    const char *shared = getenv("TEST_TMPDIR");
    REQUIRE(shared, "run this through Bazel or a bundle");
    memcpy(kernels, rig.cache_dir, sizeof kernels);
    SET("cache_wait_ms", "200000");
    start();
    for (const char *const *name = (const char *[]){"small", "atomic", "tile", NULL}; *name;
         name++) {
        REQUIRE_OK(strew_runtime_set(rig.runtime, "strategy", *name));
        explain();
    }
    rig_use_empty_cache(&rig);
    SET("cache_read_dirs", kernels);
    SET("cache_only", "on");
    restart();
}

static void tear_down(void) {
    free(text);
    errand_destroy(&errand, rig.runtime);
    rig_close(&rig);
}

TestSuite(tuning, .init = set_up, .fini = tear_down, .timeout = 300);

static void plant_record(const char *record) {
    char key[512];
    (void)snprintf(key, sizeof key, CLASS "%s", strew_runtime_description(rig.runtime));
    struct cache cache = {.folder = rig.cache_dir, .read_folders = ""};
    cr_assert(cache_put(&cache, key, "strew tune", record, strlen(record)));
}

static bool is_tuned(void) {
    return strstr(explain(), "tuned: ") != NULL;
}

static void ship_golden_record(void) {
    /* A copy, because a folder that anyone may write to would be refused. */
    char folder[PATH_MAX + 16], path[3 * PATH_MAX];
    size_t size = 0;
    struct matches golden = files_match("tests/deploy/golden/*.strew");
    char *bytes = file_load(golden.first, &size);
    (void)snprintf(folder, sizeof folder, "%s/shipped", rig.cache_dir);
    cr_assert_eq(mkdir(folder, 0700), 0);
    (void)snprintf(path, sizeof path, "%s%s", folder, strrchr(golden.first, '/'));
    file_save(path, bytes, size);
    free(bytes);
    (void)snprintf(path, sizeof path, "%s:%s/shipped", kernels, rig.cache_dir);
    SET("cache_read_dirs", path);
    restart();
}

Test(tuning, the_golden_record_decides) {
    ship_golden_record();
    explain();
    EXPECT_HAS(text, "strategy: atomic");
    EXPECT_HAS(text, "tuned: a record for this card chose atomic\n");
    errand_require(&errand, rig.runtime, rig.stream);
}

Test(tuning, a_record_made_here_wins_over_a_shipped_one) {
    plant_record("strategy=tile block_threads=0\n");
    ship_golden_record();
    explain();
    EXPECT_HAS(text, "strategy: tile");
}

Test(tuning, the_winner_serves_at_once_and_after_a_restart) {
    errand_require(&errand, rig.runtime, rig.stream);
    tune(0);
    EXPECT_HAS(text, "  small: ");
    EXPECT_HAS(text, "  atomic: ");
    char chosen[64];
    (void)snprintf(chosen, sizeof chosen, "strategy: %s", strstr(text, "tuned: ") + 7);

    uint64_t plans = rig_counter(&rig, "plans");
    errand_require(&errand, rig.runtime, rig.stream);
    cr_expect_eq(rig_counter(&rig, "plans"), plans + 1, "the direct call kept its old plan");
    restart();
    cr_expect(is_tuned());
    EXPECT_HAS(text, chosen);
}

Test(tuning, a_known_class_is_measured_again_only_on_request) {
    plant_record("strategy=tile block_threads=0\n");
    cr_expect_str_eq(tune(0), "already tuned: tile\n");
    cr_expect_eq(rig_counter(&rig, "launches"), 0);
    tune(STREW_TUNE_AGAIN);
    cr_expect_gt(rig_counter(&rig, "launches"), 0);
    cr_expect_eq(rig_counter(&rig, "cache_stores"), 1);
}

Test(tuning, hits_and_misses_are_remembered) {
    cr_expect_not(is_tuned());
    plant_record("strategy=tile block_threads=0\n");
    cr_expect_not(is_tuned());
    restart();
    cr_expect(is_tuned());
    REQUIRE_OK(strew_cache_clear(rig.config, NULL, NULL));
    cr_expect(is_tuned());
}

Test(tuning, a_record_serves_only_its_card_and_class) {
    plant_record("strategy=tile block_threads=0\n");
    errand.shapes[ERRAND_INDEX][0] = errand.shapes[ERRAND_UPDATES][0] = 65;
    cr_expect(is_tuned());
    errand.shapes[ERRAND_INDEX][0] = errand.shapes[ERRAND_UPDATES][0] = 64;
    cr_expect_not(is_tuned());
    rig.host->card.multiprocessors++;
    restart();
    cr_expect_not(is_tuned());
}

Test(tuning, a_custom_reduction_has_records_of_its_own) {
    const strew_reducer reducers[] = {
        STREW_REDUCER(.source = "T combine(T a, T b) { return a + b; }", .identity = strew_int(0)),
        STREW_REDUCER(.source = "T combine(T a, T b) { return b + a; }", .identity = strew_int(0)),
    };
    plant_record("strategy=small block_threads=0\n");
    errand.options.reduce = STREW_CUSTOM;
    errand.options.reducer = &reducers[0];
    REQUIRE_OK(strew_runtime_set(rig.runtime, "scratch_limit", "1"));
    REQUIRE_OK(strew_runtime_set(rig.runtime, "cache_only", "off"));
    cr_expect_not(is_tuned());
    tune(0);
    cr_expect(is_tuned());
    errand.options.reducer = &reducers[1];
    cr_expect_not(is_tuned());
}

Test(tuning, a_record_that_cannot_be_followed_is_ignored) {
    static const char *const records[] = {
        "strategy=winner block_threads=0\n",  "strategy=future block_threads=0\n",
        "strategy=tile block_threads=33\n",   "strategy=tile block_threads=2048\n",
        "strategy=tile block_threads=-32\n",  "strategy=tile",
        "strategy=tile block_threads=0 x=1\n"};
    for (size_t i = 0; i < sizeof records / sizeof *records; i++) {
        plant_record(records[i]);
        restart();
        cr_expect_not(is_tuned(), "%s", records[i]);
    }
}

Test(tuning, a_tuned_kernel_that_is_not_cached_gives_way) {
    plant_record("strategy=tile block_threads=64\n");
    explain();
    EXPECT_HAS(text, "fallback: ");
    errand_require(&errand, rig.runtime, rig.stream);
}

Test(tuning, a_forced_strategy_wins_over_a_record) {
    plant_record("strategy=tile block_threads=0\n");
    REQUIRE_OK(strew_runtime_set(rig.runtime, "strategy", "atomic"));
    cr_expect_not(is_tuned());
    EXPECT_HAS(text, "strategy: atomic");
}

Test(tuning, a_deterministic_call_neither_follows_nor_tries_a_free_order) {
    plant_record("strategy=atomic block_threads=0\n");
    REQUIRE_OK(strew_runtime_set(rig.runtime, "deterministic", "on"));
    cr_expect_not(is_tuned());
    tune(0);
    cr_expect(!strstr(text, "atomic") && !strstr(text, "tile/reduce"), "%s", text);
    EXPECT_HAS(text, "tuned: small\n");
}

static void expect_out_untouched(void) {
    unsigned char out[25 * ERRAND_WIDTH * sizeof(float)];
    rig_download(&rig, out, errand.call.out->data, sizeof out);
    cr_expect_arr_eq(out, errand.host[ERRAND_OUT], sizeof out);
}

Test(tuning, out_keeps_its_values) {
    tune(0);
    expect_out_untouched();
}

Test(tuning, out_keeps_its_values_in_place) {
    memset(errand.host[ERRAND_OUT], 0, errand.bytes[ERRAND_OUT]);
    REQUIRE_OK(strew_copy(rig.stream, errand.call.out->data, errand.host[ERRAND_OUT],
                          errand.bytes[ERRAND_OUT]));
    errand.call.data = errand.call.out;
    tune(0);
    cr_expect_gt(rig_counter(&rig, "launches"), 0);
    expect_out_untouched();
}

static const char *tune_formula(const char *step) {
    strew_formula *formula = NULL;
    REQUIRE_OK(strew_formula_create(step, &formula));
    free(text);
    REQUIRE_OK(strew_formula_tune(rig.stream, formula,
                                  STREW_BIND({"out", .tensor = errand.call.out},
                                             {"x", .tensor = errand.call.updates},
                                             {"i", .tensor = errand.call.index}),
                                  NULL, 0, &text));
    strew_formula_destroy(formula);
    return text;
}

static void allow_compiling(void) {
    REQUIRE_OK(strew_runtime_set(rig.runtime, "cache_only", "off"));
}

Test(tuning, a_formula_s_bare_scatter_shares_its_record_with_the_call) {
    tune_formula("out = sum(x, by=i)");
    EXPECT_HAS(text, "  atomic: ");
    expect_out_untouched();
    cr_expect(is_tuned());
    tune_formula("out = sum(x, by=i)");
    EXPECT_HAS(text, "already tuned: ");
}

Test(tuning, a_fused_pass_has_nothing_to_tune) {
    allow_compiling();
    cr_expect_str_eq(tune_formula("out = out * 2"), "pass 1 is fused, so it has nothing to tune\n");
    cr_expect_eq(rig_counter(&rig, "launches"), 0);
}

/* Compiles the kernels of the usual choices, so that no other way can enter. */
static void check_passes_are_tuned(const strew_tensor *output) {
    float before[100 * ERRAND_WIDTH] = {1, 2, 3}, after[100 * ERRAND_WIDTH];
    REQUIRE_OK(strew_copy(rig.stream, output->data, before, sizeof before));
    allow_compiling();
    cr_expect_not(is_tuned());
    REQUIRE_OK(strew_runtime_set(rig.runtime, "cache_only", "on"));
    tune(0);
    EXPECT_HAS(text, " us\n");
    cr_expect(is_tuned());
    rig_download(&rig, after, output->data, sizeof after);
    cr_expect_arr_eq(after, before, sizeof after);
    strew_free(rig.runtime, output->data);
}

static strew_tensor allocate_like_updates(void) {
    strew_tensor tensor = *errand.call.updates;
    REQUIRE_OK(strew_alloc(rig.runtime, errand.bytes[ERRAND_UPDATES], &tensor.data));
    return tensor;
}

Test(tuning, a_softmax_has_only_a_sort_and_fused_passes) {
    strew_tensor out = allocate_like_updates();
    errand.call.op = STREW_SOFTMAX;
    errand.call.out = &out;
    errand.options = STREW_OPTIONS(.destinations = errand.places);
    tune(0);
    EXPECT_HAS(text, "pass 2 is fused, so it has nothing to tune\n");
    cr_expect_eq(rig_counter(&rig, "launches"), 0);
    strew_free(rig.runtime, out.data);
}

Test(tuning, a_backward_call_leaves_its_gradients_alone) {
    strew_tensor gradient = allocate_like_updates();
    errand.options.gradients = &STREW_GRADIENTS(.out = errand.call.out, .updates = &gradient);
    check_passes_are_tuned(&gradient);
}

Test(tuning, bad_indices_are_neither_reported_nor_forgotten) {
    REQUIRE_OK(errand_spoil(&errand, rig.stream, 3));
    tune(0);
    cr_expect_eq(strew_stream_sync(rig.stream), STREW_OK);
    REQUIRE_OK(strew_run(rig.stream, &errand.call));
    tune(STREW_TUNE_AGAIN);
    cr_expect_eq(strew_stream_sync(rig.stream), STREW_ERROR_INDEX);
    cr_expect(errand_is_reported(&errand, 3));
}

Test(tuning, a_capture_is_refused_and_survives) {
    CUcontext context = NULL;
    CUgraph graph = NULL;
    CUstream native = strew_stream_native(rig.stream);
    cuda_open(rig_driver_path(RIG_HOST));
    REQUIRE_CU(cu.primary_context_retain(&context, 0));
    REQUIRE_CU(cu.context_push(context));
    REQUIRE_CU(cu.stream_begin_capture(native, CU_STREAM_CAPTURE_MODE_GLOBAL));
    cr_expect_eq(strew_tune(rig.stream, &errand.call, 0, NULL), STREW_ERROR_ARGUMENT);
    EXPECT_HAS(strew_last_error(), "being captured");
    cr_expect_eq(rig_counter(&rig, "launches"), 0);
    REQUIRE_CU(cu.stream_end_capture(native, &graph));
    REQUIRE_CU(cu.graph_destroy(graph));
    REQUIRE_CU(cu.context_pop(&context));
    REQUIRE_CU(cu.primary_context_release(0));
}

Test(tuning, a_choice_that_cannot_be_stored_is_an_error_but_holds) {
    SET("cache_dir", "");
    restart();
    cr_expect_eq(strew_tune(rig.stream, &errand.call, 0, NULL), STREW_ERROR_IO);
    cr_expect(is_tuned());
}

Test(tuning, a_failed_launch_records_nothing) {
    rig.host->fault = (struct host_fault){.countdown = 3, .function = "launch"};
    cr_expect_eq(strew_tune(rig.stream, &errand.call, 0, NULL), STREW_ERROR_DRIVER);
    cr_expect_not(is_tuned());
    errand_require(&errand, rig.runtime, rig.stream);
}
