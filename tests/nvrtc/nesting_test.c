/* Reducers that make the compiler recurse deeply. */
#include <criterion/criterion.h>
#include <string.h>

#include "strew.h"
#include "tests/support/require.h"

/* Returns `before` so many times, a ^ b, and `after` as often. */
static strew_status compile_nested(const char *before, const char *after, size_t depth) {
    char *source = require_memory(depth * (strlen(before) + strlen(after)) + 64, 1);
    char *end = stpcpy(source, "T combine(T a, T b) { return ");
    for (size_t i = 0; i < depth; i++)
        end = stpcpy(end, before);
    end = stpcpy(end, "a ^ b");
    for (size_t i = 0; i < depth; i++)
        end = stpcpy(end, after);
    stpcpy(end, "; }");

    strew_config *config = NULL;
    strew_runtime *runtime = NULL;
    strew_plan *plan = NULL;
    REQUIRE_OK(strew_config_create(STREW_CONFIG_NO_FILE, &config));
    REQUIRE_OK(strew_config_set(config, "cache", "off"));
    REQUIRE_OK(strew_runtime_create("sm_90", config, &runtime));
    strew_tensor cells = STREW_TENSOR(NULL, STREW_U32, 8);
    strew_options options =
        STREW_OPTIONS(.reduce = STREW_CUSTOM, .unique = true,
                      .reducer = &STREW_REDUCER(.source = source, .identity = strew_int(0)));
    strew_status status = strew_plan_create(
        runtime, &(strew_call){STREW_SCATTER, &cells, &cells, &cells, &cells, &options}, &plan);
    strew_plan_destroy(plan);
    strew_runtime_destroy(runtime);
    strew_config_destroy(config);
    free(source);
    return status;
}

Test(nesting, deep_reducers_compile) {
    cr_expect_eq(compile_nested("(", ")", 30000), STREW_OK, "%.200s", strew_last_error());
    cr_expect_eq(compile_nested("~", "", 100000), STREW_OK, "%.200s", strew_last_error());
}

Test(nesting, a_reducer_beyond_the_limit_is_refused) {
    cr_expect_eq(compile_nested("(", ")", 1 << 17), STREW_ERROR_ARGUMENT);
    cr_expect(strstr(strew_last_error(), "limit of 262144 bytes"), "%.200s", strew_last_error());
}
