#include "tests/deploy/fixture.h"

#include <stdio.h>

#include "api/formula/line.h"
#include "api/formula/plan.h"
#include "api/run/plan.h"

strew_config *config;
strew_runtime *runtime;
char warnings[4096];

static char *explanation;

static void note_warning(void *user, strew_log_level level, const char *line) {
    (void)user, (void)level;
    (void)snprintf(warnings, sizeof warnings, "%s", line);
}

void fixture_start(void) {
    sandbox_enter();
    ASSERT_OK(strew_config_create(0, &config));
    strew_config_set_logger(config, note_warning, NULL);
    set("log", "warning");
    set("cache_dir", "cache");
    set("nvrtc_library", sandbox_data_path("tests/jit/libecho13.so"));
    restart("sm_90");
}

void fixture_end(void) {
    free(explanation);
    strew_runtime_destroy(runtime);
    strew_config_destroy(config);
    sandbox_leave();
}

void restart(const char *device) {
    strew_runtime_destroy(runtime);
    ASSERT_OK(strew_runtime_create(device, config, &runtime));
}

void set(const char *name, const char *value) {
    ASSERT_OK(strew_config_set(config, name, value));
}

uint64_t counter(const char *name) {
    uint64_t value = 0;
    ASSERT_OK(strew_runtime_counter(runtime, name, &value));
    return value;
}

strew_status compile(const char *problem, unsigned flags) {
    return strew_compile(runtime, &problem, 1, flags, NULL, NULL);
}

static strew_status plan_formula(const char *problem) {
    strew_formula_call *call = NULL;
    strew_formula_plan *made = NULL;
    strew_status status = strew_formula_call_parse(problem, &call);
    if (status ==
        STREW_OK) /* unlike the public function, this takes groups that are yet to be made */
        status = formula_plan_create(runtime, call, ANY_ROOM, &made);
    strew_formula_plan_destroy(made);
    strew_formula_call_destroy(call);
    return status;
}

static strew_status plan_and_explain(const char *problem, char **text) {
    strew_call *call = NULL;
    strew_plan *made = NULL;
    strew_status status = strew_call_parse(problem, &call, NULL);
    if (status == STREW_OK)
        status = strew_plan_create(runtime, call, &made);
    if (status == STREW_OK && text)
        status = strew_plan_explain(made, 0, text);
    strew_plan_destroy(made);
    free(call);
    return status;
}

strew_status plan(const char *problem) {
    return line_is_formula(problem) ? plan_formula(problem) : plan_and_explain(problem, NULL);
}

const char *explain(const char *problem) {
    free(explanation);
    explanation = NULL;
    ASSERT_OK(plan_and_explain(problem, &explanation));
    return explanation;
}
