/* What is prepared in one process and used in another. A new runtime stands for the restart. */
#include <string.h>
#include <sys/stat.h>

#include "tests/gpu/fixture.h"

#define SET(name, value) REQUIRE_OK(strew_config_set(rig.config, name, value))
#define EXPECT_HAS(text, part) cr_expect(strstr(text, part), "no \"%s\" in: %s", part, text)

static void open_with_empty_cache(void) {
    rig_configure(&rig, DEVICE);
    rig_use_empty_cache(&rig);
    if (!rig_start(&rig))
        cr_skip_test("no GPU");
}

TestSuite(deploy, .timeout = DEVICE == RIG_GPU ? 60 : 300);

static void restart(void) {
    strew_stream_destroy(rig.stream);
    strew_runtime_destroy(rig.runtime);
    REQUIRE(rig_start(&rig), "the GPU is gone");
}

static void run_errand(int64_t entries, int64_t places) {
    struct errand errand;
    errand_create(&errand, entries, places);
    errand_require(&errand, rig.runtime, rig.stream);
    errand_destroy(&errand, rig.runtime);
}

/* Release it with free(). */
static char *explain(const strew_call *call) {
    strew_plan *plan = NULL;
    char *text = NULL;
    REQUIRE_OK(strew_plan_create(rig.runtime, call, &plan));
    REQUIRE_OK(strew_plan_explain(plan, 0, &text));
    strew_plan_destroy(plan);
    return text;
}

static void compile_without_a_gpu(const char *problem, unsigned flags) {
    char architecture[16];
    strew_runtime *compiler = NULL;
    cr_assert_eq(
        sscanf(strstr(strew_runtime_description(rig.runtime), "sm_"), "%15[^,]", architecture), 1);
    REQUIRE_OK(strew_runtime_create(architecture, rig.config, &compiler));
    REQUIRE_OK(strew_compile(compiler, &problem, 1, flags, NULL, NULL));
    strew_runtime_destroy(compiler);
}

Test(deploy, a_cache_compiled_without_a_gpu_serves_with_nvrtc_hidden) {
    open_with_empty_cache();
    compile_without_a_gpu("scatter out=f32[100,4] index=i32[400] reduce=sum", STREW_COMPILE_EXACT);
    compile_without_a_gpu("scatter out=f32[500,4] index=i32[2000] reduce=sum deterministic",
                          STREW_COMPILE_EXACT);
    SET("cache_read_dirs", rig.cache_dir);
    SET("cache_dir", "");
    SET("nvrtc_library", "/missing/libnvrtc.so");
    restart();
    run_errand(300, 77);
    run_errand(3000, 900); /* its first choice, atomics, is not among the kernels */
    cr_expect_gt(rig_counter(&rig, "cache_hits"), 0);
    cr_expect_eq(rig_counter(&rig, "compiles"), 0);
    rig_close(&rig);
}

Test(deploy, an_edited_template_takes_effect_without_a_rebuild) {
    open_with_empty_cache();
    SET("strategy", "small");
    SET("template_dir", rig.cache_dir);
    restart();
    run_errand(300, 77);

    char path[PATH_MAX + 32];
    (void)snprintf(path, sizeof path, "%s/small", rig.cache_dir);
    cr_assert_eq(mkdir(path, 0777), 0);
    (void)snprintf(path, sizeof path, "%s/small/scatter.cu", rig.cache_dir);
    FILE *file = fopen(path, "w");
    cr_assert(file);
    (void)fputs("#include \"reduce/store.cuh\"\n"
                "extern \"C\" __global__ void __launch_bounds__(1024) KERNEL(Operands all) {\n"
                "    if (threadIdx.x == 0 && blockIdx.x == 0) *(float *)all.out = 42;\n"
                "}\n",
                file);
    cr_assert_eq(fclose(file), 0);
    restart();

    struct errand errand;
    float first = 0;
    fixture_load(&errand, 300, 77);
    REQUIRE_OK(strew_run(rig.stream, &errand.call));
    rig_download(&rig, &first, errand.call.out->data, sizeof first);
    cr_expect_eq(first, 42);
    cr_expect_eq(rig_counter(&rig, "compiles"), 1, "only the edited kernel is compiled again");
    errand_destroy(&errand, rig.runtime);
    rig_close(&rig);
}

Test(deploy, a_tuned_choice_survives_a_restart) {
    open_with_empty_cache();
    struct errand errand;
    char *report = NULL;
    fixture_load(&errand, ENTRIES, PLACES);
    /* On the host driver this leaves few candidates, each of which takes a slow compile. */
    if (rig.kind == RIG_HOST)
        REQUIRE_OK(strew_runtime_set(rig.runtime, "scratch_limit", "1"));
    errand.options.deterministic = rig.kind == RIG_HOST;
    REQUIRE_OK(strew_tune(rig.stream, &errand.call, 0, &report));
    printf("%s", report);
    errand_destroy(&errand, rig.runtime);

    restart();
    fixture_load(&errand, ENTRIES - 1, PLACES - 1);
    errand.options.deterministic = rig.kind == RIG_HOST;
    char *text = explain(&errand.call);
    char expected[128];
    (void)snprintf(expected, sizeof expected, "a record for this card chose %s",
                   strstr(report, "tuned: ") + strlen("tuned: "));
    EXPECT_HAS(text, expected);
    errand_require(&errand, rig.runtime, rig.stream);
    cr_expect_eq(rig_counter(&rig, "compiles"), 0);
    free(text);
    free(report);
    errand_destroy(&errand, rig.runtime);
    rig_close(&rig);
}
