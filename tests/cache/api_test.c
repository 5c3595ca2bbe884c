/* include/strew/cache.h. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "strew.h"
#include "tests/cache/fixture.h"

static void api_start(void) {
    fixture_start();
    setenv("STREW_CACHE_DIR", "cache", 1);
}

TestSuite(api, .init = api_start, .fini = sandbox_leave);

static char shown[1024];

static void entry_show(void *user, const strew_cache_entry *entry) {
    (void)user;
    struct stat status;
    cr_assert_eq(stat(entry->path, &status), 0);
    cr_assert(entry->bytes == (uint64_t)status.st_size && entry->last_used == status.st_mtime);
    size_t length = strlen(shown);
    snprintf(shown + length, sizeof shown - length, "[%s|%s|%s|%d]", entry->label, entry->maker,
             entry->damage ? entry->damage : "sound", entry->read_only);
}

Test(api, a_list_covers_every_folder_and_names_damage) {
    cr_assert(text_put("broken", "value"));
    file_save_text(files_match(ENTRIES).first, "x");
    file_backdate(files_match(ENTRIES).first, 1000);
    cr_assert(text_put("first line\nsecond line", "value"));
    cache.folder = "shipped";
    cr_assert(text_put("shipped", "value"));
    setenv("STREW_CACHE_READ_DIRS", "shipped", 1);
    cr_assert_eq(strew_cache_list(NULL, entry_show, NULL), STREW_OK);
    cr_assert_str_eq(shown, "[shipped|test|sound|1][||it is too short|0][first line|test|sound|0]");
}

Test(api, pruning_follows_the_configs_bounds_and_clearing_takes_the_rest) {
    cr_assert(text_put("a", "") && text_put("b", "") && text_put("c", ""));
    setenv("STREW_CACHE_MAX_ENTRIES", "2", 1);
    uint64_t entries, bytes;
    cr_assert_eq(strew_cache_prune(NULL, &entries, NULL), STREW_OK);
    cr_assert_eq(entries, 1);
    size_t left = files_match(ENTRIES).bytes;
    cr_assert_eq(strew_cache_clear(NULL, &entries, &bytes), STREW_OK);
    cr_assert(entries == 2 && bytes == left && files_match(ENTRIES).count == 0);
}

Test(api, a_missing_folder_is_empty_and_stays_missing) {
    cr_assert_eq(strew_cache_list(NULL, entry_show, NULL), STREW_OK);
    cr_assert_eq(strew_cache_clear(NULL, NULL, NULL), STREW_OK);
    cr_assert_eq(strlen(shown) + files_match("*").count, 0);
}

Test(api, a_refused_folder_is_an_error_that_names_it) {
    cr_assert(text_put("key", "") && chmod("cache", 0777) == 0);
    cr_assert_eq(strew_cache_list(NULL, entry_show, NULL), STREW_ERROR_IO);
    cr_assert_eq(strew_cache_prune(NULL, NULL, NULL), STREW_ERROR_IO);
    cr_assert(strstr(strew_last_error(), sandbox_path("cache: refused")), "%s", strew_last_error());
}

Test(api, a_list_needs_a_visitor) {
    cr_assert_eq(strew_cache_list(NULL, NULL, NULL), STREW_ERROR_ARGUMENT);
}
