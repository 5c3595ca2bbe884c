/* Defaults < file < environment < code. */
#include <sys/stat.h>

#include "tests/settings/fixture.h"

SETTINGS_SUITE(layer);

static void user_file_save(const char *text) {
    cr_assert(mkdir(".config", 0700) == 0 && mkdir(".config/strew", 0700) == 0);
    file_save_text(".config/strew/settings.ini", text);
}

Test(layer, each_overrides_the_last_and_tells_its_origin) {
    user_file_save("cpu_threads = 1\nblock_threads = 32\ncache_wait_ms = 1\n");
    setenv("STREW_CPU_THREADS", "2", 1);
    setenv("STREW_BLOCK_THREADS", "64", 1);
    cr_assert_eq(config_remake(0), STREW_OK);
    cr_assert_eq(strew_config_set(config, "cpu_threads", "3"), STREW_OK);
    cr_assert_str_eq(value_of("cpu_threads"), "3");
    cr_assert_str_eq(origin_of("cpu_threads"), "code");
    cr_assert_str_eq(value_of("block_threads"), "64");
    cr_assert_str_eq(origin_of("block_threads"), "STREW_BLOCK_THREADS");
    cr_assert_str_eq(value_of("cache_wait_ms"), "1");
    cr_assert_str_eq(origin_of("cache_wait_ms"), sandbox_path(".config/strew/settings.ini:3"));
}

Test(layer, a_file_loaded_later_overrides_only_files) {
    user_file_save("cache_wait_ms = 1\n");
    setenv("STREW_BLOCK_THREADS", "64", 1);
    cr_assert(config_remake(0) == STREW_OK &&
              strew_config_set(config, "cpu_threads", "3") == STREW_OK);
    file_save_text("late.ini", "cpu_threads = 9\nblock_threads = 96\ncache_wait_ms = 9\n");
    cr_assert_eq(strew_config_load(config, "late.ini"), STREW_OK);
    cr_assert_str_eq(value_of("cpu_threads"), "3");
    cr_assert_str_eq(value_of("block_threads"), "64");
    cr_assert_str_eq(value_of("cache_wait_ms"), "9");
}

Test(layer, a_program_can_switch_off_the_file_and_the_environment) {
    user_file_save("cpu_threads = 1\n");
    file_save_text("named.ini", "cpu_threads = 2\n");
    setenv("STREW_CONFIG", "named.ini", 1);
    setenv("STREW_LOG", "info", 1);
    static const char *const expected[][2] = {
        {"2", "info"}, {"0", "info"}, {"1", "off"}, {"0", "off"}};
    for (unsigned flags = 0; flags < 4; flags++) {
        cr_assert_eq(config_remake(flags), STREW_OK);
        cr_assert_str_eq(value_of("cpu_threads"), expected[flags][0]);
        cr_assert_str_eq(value_of("log"), expected[flags][1]);
    }
}

Test(layer, nothing_is_read_from_the_working_folder_unasked) {
    user_file_save("cpu_threads = 1\n");
    file_save_text("settings.ini", "cpu_threads = 1\n");
    setenv("XDG_CONFIG_HOME", ".config", 1);
    setenv("HOME", ".", 1);
    cr_assert_eq(config_remake(0), STREW_OK);
    cr_assert_str_eq(origin_of("cpu_threads"), "default");
    setenv("XDG_CONFIG_HOME", sandbox_path(".config"), 1);
    cr_assert_eq(config_remake(0), STREW_OK);
    cr_assert_str_eq(value_of("cpu_threads"), "1");
}

Test(layer, a_named_file_must_exist) {
    setenv("STREW_CONFIG", "absent.ini", 1);
    cr_assert_eq(config_remake(0), STREW_ERROR_IO);
    ASSERT_ERROR_HAS("absent.ini");
    cr_assert_null(config);
}

Test(layer, unknown_and_empty_variables_are_ignored_and_bad_ones_named) {
    setenv("STREW_TEST_ANYTHING", "1", 1);
    setenv("STREW_CPU_THREADS", "", 1);
    cr_assert_eq(config_remake(0), STREW_OK);
    setenv("STREW_CPU_THREADS", "many", 1);
    cr_assert_eq(config_remake(0), STREW_ERROR_SETTING);
    ASSERT_ERROR_HAS("STREW_CPU_THREADS: cpu_threads cannot be \"many\"");
}

Test(layer, the_cache_follows_xdg) {
    cr_assert_str_eq(value_of("cache_dir"), sandbox_path(".cache/strew"));
    setenv("XDG_CACHE_HOME", "/fast", 1);
    cr_assert_eq(config_remake(0), STREW_OK);
    cr_assert_str_eq(value_of("cache_dir"), "/fast/strew");
    unsetenv("XDG_CACHE_HOME");
    unsetenv("HOME");
    cr_assert_eq(config_remake(0), STREW_OK);
    cr_assert_str_eq(value_of("cache_dir"), "");
}
