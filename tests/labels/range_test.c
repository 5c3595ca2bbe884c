/* Labels as ranges in a profiler. Each test is a process of its own, which has loaded none yet. */
#include <dlfcn.h>

#include "tests/formula/fixture.h"

static const char PROFILER[] = "tests/labels/libmock_profiler.so";

static void set_nvtx(const char *profiler, const char *value) {
    setenv("NVTX_INJECTION64_PATH", profiler, 1);
    REQUIRE_OK(strew_runtime_set(rig.runtime, "nvtx", value));
}

/* NULL if the profiler was not loaded. */
static const char *ranges(void) {
    void *profiler = dlopen(PROFILER, RTLD_NOW | RTLD_NOLOAD);
    return profiler ? dlsym(profiler, "mock_ranges") : NULL;
}

static strew_status gather(int64_t length, const char *label) {
    return strew_gather(rig.stream, FILLED(0, STREW_F32, length), VECTOR(STREW_F32, 5),
                        VECTOR(STREW_I32, 0), &STREW_OPTIONS(.label = label));
}

FORMULA_TEST(range, each_labelled_call_is_one_while_the_setting_is_on) {
    const strew_tensor *out = FILLED(0, STREW_F32, 1), *index = VECTOR(STREW_I32, 0);
    strew_groups *groups = NULL;
    set_nvtx(PROFILER, "on");
    REQUIRE_OK(gather(1, "lookup"));
    REQUIRE_OK(gather(1, NULL));
    cr_expect_eq(gather(2, "refused"), STREW_ERROR_ARGUMENT);
    REQUIRE_OK(
        run_with("out = 1", STREW_BIND(NAMED(out)), &STREW_FORMULA_OPTIONS(.label = "fill")));
    REQUIRE_OK(strew_groups_create_with(rig.stream, index, 1,
                                        &STREW_GROUPS_OPTIONS(.label = "sort"), &groups));
    REQUIRE_OK(strew_groups_rebuild(rig.stream, groups, index));
    set_nvtx(PROFILER, "off");
    REQUIRE_OK(gather(1, "unseen"));
    cr_expect_str_eq(ranges(), "lookup()refused()fill()sort()sort()");
    REQUIRE_OK(strew_stream_sync(rig.stream));
    strew_groups_destroy(groups);
}

FORMULA_TEST(range, no_profiler_is_loaded_while_the_setting_is_off) {
    set_nvtx(PROFILER, "off");
    REQUIRE_OK(gather(1, "lookup"));
    cr_expect_null(ranges());
    REQUIRE_OK(strew_stream_sync(rig.stream));
}

FORMULA_TEST(range, a_profiler_that_is_missing_changes_nothing) {
    set_nvtx("tests/labels/libabsent.so", "on");
    REQUIRE_OK(gather(1, "lookup"));
    REQUIRE_OK(strew_stream_sync(rig.stream));
}
