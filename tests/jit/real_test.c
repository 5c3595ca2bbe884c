/* What only the real NVRTC can show. */
#include <stdio.h>

#include "strew.h"
#include "tests/jit/fixture.h"

static void real_start(void) {
    const char *named = getenv("STREW_NVRTC_LIBRARY");
    char library[PATH_MAX];
    snprintf(library, sizeof library, "%s", named ? named : "");
    fixture_start();
    set("nvrtc_library", library);
    target.driver_version = 0;
}

TestSuite(real, .init = real_start, .fini = sandbox_leave);

Test(real, products_round_before_they_are_added) {
    file_save_text("templates/real.cu",
                   "#include \"base/primitives.cuh\"\n"
                   "f32 sum(const f32 *x) { return x[0] * x[1] + x[2]; }\n"
                   "extern \"C\" __global__ void KERNEL(f32 *x) { *x = sum(x); }\n");
    target = (struct jit_target){990, 99000}; /* PTX can be read */
    cr_assert_eq(build("real", ""), STREW_OK, "%s", strew_last_error());
    cr_assert(strstr(code, "strew_real") && strstr(code, "mul.rn.f32") && !strstr(code, "fma."));
    target = (struct jit_target){90, 0};
    cr_assert_eq(build("real", ""), STREW_OK, "%s", strew_last_error());
    cr_assert_eq(memcmp(code, "\177ELF", 4), 0);
}

Test(real, a_file_in_the_working_folder_is_not_included) {
    file_save_text("templates/real.cu", "\n#include \"stray.h\"\n");
    file_save_text("stray.h", "extern \"C\" __global__ void KERNEL() {}\n");
    cr_assert_eq(build("real", ""), STREW_ERROR_COMPILER);
    ASSERT_HAS(strew_last_error(), "real.cu(2)");
}

static void line_count(void *count, strew_log_level level, const char *line) {
    (void)level;
    *(atomic_int *)count += strstr(line, "compiled") != NULL;
}

static strew_status problem_plan(strew_runtime *runtime, const char *problem) {
    strew_call *call;
    strew_plan *plan;
    cr_assert_eq(strew_call_parse(problem, &call, NULL), STREW_OK);
    strew_status status = strew_plan_create(runtime, call, &plan);
    strew_plan_destroy(plan);
    free(call);
    return status;
}

Test(real, a_slip_in_a_reducer_is_reported_with_its_line) {
    strew_config *config;
    strew_runtime *runtime;
    cr_assert_eq(strew_config_create(0, &config), STREW_OK);
    cr_assert_eq(strew_config_set(config, "nvrtc_library", settings.nvrtc_library), STREW_OK);
    cr_assert_eq(strew_runtime_create("sm_90", config, &runtime), STREW_OK);
    strew_config_destroy(config);
    cr_assert_eq(problem_plan(runtime,
                              "scatter data=f32[9] index=i64[5] in-place reduce=custom "
                              "identity=0 combine=\"\nT combine(T a, T b) {\nreturn c; }\""),
                 STREW_ERROR_COMPILER);
    ASSERT_HAS(strew_last_error(), "combine.cu(3): error: identifier \"c\" is undefined");
    strew_runtime_destroy(runtime);
}

Test(real, live_settings_reach_the_compiler) {
    static const char problem[] = "gather data=f32[100,8] index=i64[50]";
    strew_config *config;
    strew_runtime *runtime;
    atomic_int compiled = 0;
    cr_assert_eq(strew_config_create(0, &config), STREW_OK);
    cr_assert_eq(strew_config_set(config, "nvrtc_library", settings.nvrtc_library), STREW_OK);
    strew_config_set_logger(config, line_count, &compiled);
    cr_assert_eq(strew_runtime_create("sm_90", config, &runtime), STREW_OK);
    strew_config_destroy(config);

    cr_assert_eq(strew_runtime_set(runtime, "cache_only", "on"), STREW_OK);
    cr_assert_eq(problem_plan(runtime, problem), STREW_ERROR_NOT_CACHED);
    ASSERT_HAS(strew_last_error(), problem);
    cr_assert_eq(strew_runtime_set(runtime, "cache_only", "off"), STREW_OK);
    cr_assert_eq(strew_runtime_set(runtime, "log", "info"), STREW_OK);
    cr_assert_eq(problem_plan(runtime, problem), STREW_OK);
    cr_assert_gt(compiled, 0);
    strew_runtime_destroy(runtime);
}
