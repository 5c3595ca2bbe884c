/* Names and values. */
#include <stdio.h>

#include "runtime/settings/table.h"
#include "tests/settings/fixture.h"

SETTINGS_SUITE(value);

Test(value, spellings_read_as_their_value) {
    static const char *const cases[][3] = {
        {"deterministic", "YES", "on"},
        {"deterministic", " 0 ", "off"},
        {"Deterministic", "True", "on"},
        {"log", "Debug", "debug"},
        {"strategy", "Grouped", "grouped"},
        {"CPU-THREADS", "012", "12"},
        {"block threads", "1024", "1024"},
        {"scratch_limit", "1000", "1000"},
        {"scratch_limit", "4096 B", "4KiB"},
        {"scratch_limit", "512M", "512MiB"},
        {"scratch_limit", "2 GiB", "2GiB"},
        {"scratch_limit", "1.5g", "1536MiB"},
        {"scratch_limit", "0.1K", "103"},
        {"scratch_limit", "3 MB", "3000000"},
        {"scratch_limit", "2048T", "2048TiB"},
        {"scratch_limit", "9223372036854775807", "9223372036854775807"},
        {"cache_dir", "/Data/My Cache", "/Data/My Cache"},
        {"cache_dir", "", ""},
        {"cache_read_dirs", ":/a : /b:", "/a:/b"},
        {"nvrtc_library", "libnvrtc.so.12", "libnvrtc.so.12"},
        {"nvrtc_options", " -lineinfo\t--maxrregcount=64 ", "-lineinfo --maxrregcount=64"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cr_assert_eq(strew_config_set(config, cases[i][0], cases[i][1]), STREW_OK, "%s",
                     strew_last_error());
        cr_assert_str_eq(value_of(cases[i][0]), cases[i][2]);
    }
}

Test(value, bad_ones_are_named_and_change_nothing) {
    static const char *const cases[][2] = {
        {"deterministic", "maybe"},
        {"deterministic", ""},
        {"log", "loud"},
        {"cpu_threads", "-1"},
        {"cpu_threads", "4097"},
        {"cpu_threads", "2.5"},
        {"cache_max_entries", "1,000"},
        {"cache_max_entries", "9223372036854775808"},
        {"block_threads", "100"},
        {"scratch_limit", "G"},
        {"scratch_limit", "1.5"},
        {"scratch_limit", "1,5G"},
        {"scratch_limit", "1.G"},
        {"scratch_limit", "1 Gbit"},
        {"scratch_limit", "8388608T"},
        {"strategy", "a name that is longer than any strategy's"},
        {"cache_dir", "$HOME/cache"},
        {"cache_dir", "~someone/cache"},
        {"nvrtc_options", "--use_fast_math"},
        {"nvrtc_options", "-lineinfo --fmad=true"},
        {"nvrtc_options", "--ftz=true"},
        {"nvrtc_options", "-I/usr/include"},
        {"nvrtc_options", "-D"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char before[PATH_MAX];
        snprintf(before, sizeof before, "%s", value_of(cases[i][0]));
        cr_assert_eq(strew_config_set(config, cases[i][0], cases[i][1]), STREW_ERROR_SETTING, "%s",
                     cases[i][1]);
        ASSERT_ERROR_HAS(cases[i][0]);
        ASSERT_ERROR_HAS(cases[i][1]);
        cr_assert_str_eq(value_of(cases[i][0]), before);
        cr_assert_str_eq(origin_of(cases[i][0]), "default");
    }
}

Test(value, an_overlong_path_is_refused_not_cut) {
    char path[PATH_MAX + 1] = "";
    for (size_t length = PATH_MAX - 1; length <= PATH_MAX; length++) {
        memset(path, 'a', length);
        cr_assert_eq(strew_config_set(config, "cache_dir", path), STREW_ERROR_SETTING);
        ASSERT_ERROR_HAS("longer than");
    }
}

Test(value, paths_become_absolute) {
    cr_assert_eq(strew_config_set(config, "cache_dir", "here"), STREW_OK);
    cr_assert_str_eq(value_of("cache_dir"), sandbox_path("here"));
    setenv("HOME", "/home/ada", 1);
    cr_assert_eq(strew_config_set(config, "cache_read_dirs", "~/a:~"), STREW_OK);
    cr_assert_str_eq(value_of("cache_read_dirs"), "/home/ada/a:/home/ada");
    unsetenv("HOME");
    cr_assert_eq(strew_config_set(config, "cache_dir", "~/a"), STREW_ERROR_SETTING);
}

Test(value, an_unknown_name_gets_the_nearest) {
    static const char *const cases[][2] = {{"cachedir", "\"cache_dir\""},
                                           {"determinstic", "\"deterministic\""},
                                           {"STREW_CPU_THREADS", "\"cpu_threads\""},
                                           {"threads", "\"cpu_threads\""}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cr_assert_eq(strew_config_set(config, cases[i][0], "1"), STREW_ERROR_SETTING);
        ASSERT_ERROR_HAS(cases[i][1]);
    }
}

Test(value, null_is_refused) {
    cr_assert_eq(strew_config_set(config, NULL, "on"), STREW_ERROR_ARGUMENT);
    cr_assert_eq(strew_config_set(config, "log", NULL), STREW_ERROR_ARGUMENT);
    cr_assert_eq(strew_config_get(NULL, "log", NULL, NULL), STREW_ERROR_ARGUMENT);
    cr_assert_eq(strew_config_load(config, NULL), STREW_ERROR_ARGUMENT);
    cr_assert_eq(strew_config_create(0, NULL), STREW_ERROR_ARGUMENT);
    cr_assert_eq(config_remake(4), STREW_ERROR_ARGUMENT);
}

Test(value, a_runtime_changes_just_the_live_settings) {
    strew_runtime *runtime;
    cr_assert_eq(strew_runtime_create("cpu", config, &runtime), STREW_OK);
    for (size_t i = 0; i < settings_count; i++) {
        const struct setting *setting = &settings_table[i];
        cr_expect_eq(strew_runtime_set(runtime, setting->name, setting->initial),
                     setting->live ? STREW_OK : STREW_ERROR_SETTING, "%s", setting->name);
    }
    strew_runtime_destroy(runtime);
}

static void line_keep(void *lines, strew_log_level level, const char *line) {
    sprintf((char *)lines + strlen(lines), "[%d %s]", level, line);
}

Test(value, a_logger_gets_single_lines_up_to_the_level) {
    char lines[128] = "";
    struct settings settings = {.log = STREW_LOG_INFO,
                                .hooks = {.log = line_keep, .log_user = lines}};
    log_line(&settings, STREW_LOG_WARNING, "one\n%s\n", "two");
    log_line(&settings, STREW_LOG_INFO, "three");
    log_line(&settings, STREW_LOG_DEBUG, "four");
    cr_assert_str_eq(lines, "[1 one][1 two][2 three]");
}

/* A row reads | `name` | default | live | help |. */
Test(value, the_manual_lists_the_table) {
    static char rows[8192];
    size_t length = 0;
    for (size_t i = 0; strew_setting_name(i); i++) {
        const char *name = strew_setting_name(i);
        const char *initial = strcmp(name, "cache_dir") == 0 ? "see below" : value_of(name);
        length +=
            (size_t)snprintf(rows + length, sizeof rows - length, "| `%s` | %s | %s | %s |\n", name,
                             initial, settings_table[i].live ? "yes" : "no", strew_setting_help(i));
    }
    snprintf(rows + length, sizeof rows - length, "\n");
    char *manual = file_load(sandbox_data_path("docs/settings.md"), NULL);
    const char *table = strstr(manual, rows);
    cr_expect(table && table[-2] == '|' && table[-3] == '-', "docs/settings.md should hold:\n%s",
              rows);
    free(manual);
}
