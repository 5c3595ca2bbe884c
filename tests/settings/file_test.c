/* INI files as people save them. */
#include <stdio.h>
#include <sys/stat.h>

#include "tests/settings/fixture.h"

SETTINGS_SUITE(file);

static strew_status text_load(const char *text) {
    file_save_text("a.ini", text);
    cr_assert_eq(config_remake(0), STREW_OK);
    return strew_config_load(config, "a.ini");
}

Test(file, every_way_of_saving_reads_the_same) {
    static const char *const texts[] = {
        "log = info\ncache_dir = /my cache\n",
        "log=info\ncache_dir=/my cache",
        "\xef\xbb\xbflog = info\r\ncache_dir = /my cache\r\n",
        "log = info\rcache_dir = /my cache\r",
        "# a comment\n; another\n\n[Strew]\nlog = info ; why\ncache_dir = /my cache\t# why\n",
        "[strew]\n    log = info\n\tcache_dir = /my cache  \n",
        "log = info\n\f\n\v\fcache_dir = /my cache\n",
        "LOG: INFO\nCache-Dir: /my cache\n",
        "log = 'info'\ncache_dir = \"/my cache\" # why\n",
        "log\u00a0=\u00a0info\u200b\ncache_dir = \u201c/my cache\u201d\n",
        "log = debug\nlog = info\ncache_dir = /my cache\n",
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        cr_assert_eq(text_load(texts[i]), STREW_OK, "%zu: %s", i, strew_last_error());
        cr_assert_str_eq(value_of("log"), "info", "%zu", i);
        cr_assert_str_eq(value_of("cache_dir"), "/my cache", "%zu", i);
    }
}

Test(file, utf16_reads_the_same) {
    static const unsigned short text[] = u"\ufeffcache_dir = /caf\u00e9\r\n";
    file_save("a.ini", text, sizeof text - sizeof *text);
    cr_assert_eq(strew_config_load(config, "a.ini"), STREW_OK, "%s", strew_last_error());
    cr_assert_str_eq(value_of("cache_dir"), "/caf\u00e9");
}

Test(file, comment_marks_may_be_part_of_a_value) {
    cr_assert_eq(text_load("cache_dir = /a#1;2\ndump_dir = \"/b ; #3\"\nstrategy = # none\n"),
                 STREW_OK);
    cr_assert_str_eq(value_of("cache_dir"), "/a#1;2");
    cr_assert_str_eq(value_of("dump_dir"), "/b ; #3");
    cr_assert_str_eq(value_of("strategy"), "");
}

Test(file, long_lines_are_whole) {
    char path[1000] = "/", text[2200];
    memset(path + 1, 'a', sizeof path - 2);
    snprintf(text, sizeof text, "# %s\ncache_dir = %s\n", path, path);
    cr_assert_eq(text_load(text), STREW_OK);
    cr_assert_str_eq(value_of("cache_dir"), path);
    cr_assert_str_eq(origin_of("cache_dir"), sandbox_path("a.ini:2"));
}

Test(file, relative_paths_start_at_the_file) {
    cr_assert_eq(mkdir("app", 0700), 0);
    file_save_text("app/a.ini", "cache_read_dirs = kernels\n");
    cr_assert_eq(strew_config_load(config, "app/a.ini"), STREW_OK);
    cr_assert_str_eq(value_of("cache_read_dirs"), sandbox_path("app/kernels"));
}

Test(file, the_first_mistake_is_named_with_its_line_and_nothing_changes) {
    static const char *const cases[][2] = {
        {"log = info\r\n\r\ncache_dri = /a\r\n",
         "a.ini:3: unknown setting \"cache_dri\"; the nearest is \"cache_dir\""},
        {"log = info\ncpu_threads = many\nx = 1\n", "a.ini:2: cpu_threads cannot be \"many\""},
        {"log = info\ndeterministic\nx = 1\n", "a.ini:2: expected \"name = value\""},
        {"log = info\n\vdebug", "a.ini:2: expected"},
        {"log = info\n[strew\n", "a.ini:2: expected"},
        {"log = info\n[gpu]\nstrategy = vector\n", "a.ini:3: unknown section [gpu]"},
        {"log = info\ncache_dir = \"/a\n", "a.ini:2: the value lacks its closing quote"},
        {"log = info\ncache_read_dirs = \"/a\":\"/b\"\n", "a.ini:2: \":\"/b\"\" follows"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cr_assert_eq(text_load(cases[i][0]), STREW_ERROR_SETTING, "%zu", i);
        ASSERT_ERROR_HAS(cases[i][1]);
        cr_assert_str_eq(value_of("log"), "off");
    }
}

Test(file, what_is_no_settings_file_is_refused) {
    file_save("a.ini", "log = info\n\0\1", 13);
    cr_assert_eq(strew_config_load(config, "a.ini"), STREW_ERROR_SETTING);
    ASSERT_ERROR_HAS("not text");
    cr_assert_eq(strew_config_load(config, "/dev/zero"), STREW_ERROR_SETTING);
    ASSERT_ERROR_HAS("too large");
    cr_assert_eq(strew_config_load(config, "."), STREW_ERROR_IO);
    ASSERT_ERROR_HAS("directory");
}
