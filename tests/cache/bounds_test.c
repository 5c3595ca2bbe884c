/* Bounds, eviction and sweeping. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cache/file.h"
#include "tests/cache/fixture.h"

CACHE_SUITE(bounds);

#define TEMPORARY "cache/0123456789abcdef0123456789abcdef.strew-tmp"

static void key_backdate(const char *key, int seconds) {
    char name[FILE_NAME_SIZE], path[2 * FILE_NAME_SIZE];
    file_name(key_hash(key), 0, name);
    snprintf(path, sizeof path, "cache/%s", name);
    file_backdate(path, seconds);
}

Test(bounds, files_dated_in_the_future_go_first_unless_they_are_used) {
    enum { YEAR = 365 * 86400 };
    cache.max_entries = 3;
    cr_assert(text_put("old", "1") && text_put("unused", "2") && text_put("used", "3"));
    file_save_text(TEMPORARY, "");
    file_backdate(TEMPORARY, -YEAR);
    key_backdate("old", YEAR);
    key_backdate("unused", -2 * YEAR);
    key_backdate("used", -YEAR);
    cr_assert(key_cached("used"));

    cr_assert(text_put("new", "4"));
    cr_assert_not(key_cached("unused"));
    cr_assert_eq(files_match(TEMPORARY).count, 0);
    key_backdate("old", YEAR);
    cr_assert(text_put("newer", "5"));
    cr_assert(key_cached("used"));
}

Test(bounds, ten_times_the_bytes_stay_within_the_bound) {
    cache.max_bytes = 30000;
    for (int i = 0; i < 300; i++) {
        cr_assert(item_put(i, 1000));
        cr_assert_leq(files_match(ENTRIES).bytes, cache.max_bytes);
        cr_assert_eq(item_get(i, 1000), ITEM_RIGHT);
    }
    cr_assert_geq(files_match(ENTRIES).bytes, cache.max_bytes * 8 / 10);
}

Test(bounds, ten_times_the_entries_stay_within_the_bound) {
    cache.max_entries = 30;
    for (int i = 0; i < 300; i++) {
        cr_assert(item_put(i, 10));
        cr_assert_leq(files_match(ENTRIES).count, 30);
    }
    cr_assert_geq(files_match(ENTRIES).count, 27);
    cr_assert_eq(events[CACHE_EVICTED] + files_match(ENTRIES).count, 300);
}

static bool items_churn(int writer) {
    for (int i = 0; i < 50; i++)
        if (!item_put(50 * writer + i, 1000) || item_get(i * 7 % 400, 1000) == ITEM_WRONG)
            return false;
    return events[CACHE_DAMAGED] + events[CACHE_FAILED] == 0;
}

Test(bounds, they_hold_among_writers_and_readers) {
    cache.max_bytes = 40000;
    cr_assert(children_race(items_churn, 8));
    cr_assert_leq(files_match(ENTRIES).bytes, cache.max_bytes);
}

Test(bounds, the_least_recently_used_goes_first) {
    cache.max_entries = 3;
    cr_assert(text_put("a", "") && text_put("b", "") && text_put("c", ""));
    key_backdate("a", 3000);
    key_backdate("b", 2000);
    key_backdate("c", 1000);
    cr_assert(key_cached("a"));
    cr_assert(text_put("d", ""));
    cr_assert(key_cached("a") && !key_cached("b") && key_cached("c") && key_cached("d"));
}

Test(bounds, an_entry_beyond_the_bound_evicts_nothing) {
    cache.max_bytes = 1000;
    cr_assert(text_put("key", "value"));
    cr_assert_not(item_put(1, 1000));
    cr_assert(key_cached("key"));
}

Test(bounds, a_lost_or_damaged_ledger_is_counted_again) {
    cache.max_entries = 2;
    cr_assert(text_put("a", "") && text_put("b", ""));
    cr_assert_eq(unlink("cache/strew.lock"), 0);
    cr_assert(text_put("c", ""));
    cr_assert_eq(files_match(ENTRIES).count, 2);

    size_t size;
    char *ledger = file_load("cache/strew.lock", &size);
    ledger[8] = 0; /* the number of entries */
    file_save("cache/strew.lock", ledger, size);
    free(ledger);
    cr_assert(text_put("d", ""));
    cr_assert_eq(files_match(ENTRIES).count, 2);
}

Test(bounds, only_stale_temporary_files_are_swept) {
    cache.max_entries = 1;
    cr_assert(text_put("a", ""));
    file_save_text(TEMPORARY, "half an entry");
    cr_assert(text_put("b", ""));
    cr_assert_eq(files_match(TEMPORARY).count, 1);
    file_backdate(TEMPORARY, 7200);
    cr_assert(text_put("c", ""));
    cr_assert_eq(files_match(TEMPORARY).count, 0);
}

Test(bounds, pruning_takes_the_damaged_and_then_the_oldest) {
    cr_assert(text_put("damaged", ""));
    file_save_text(files_match(ENTRIES).first, "x");
    cr_assert(text_put("a", "") && text_put("b", "") && text_put("c", ""));
    key_backdate("b", 1000);
    cache.max_entries = 2;
    size_t before = files_match(ENTRIES).bytes;
    struct cache_usage removed;
    cr_assert(cache_prune(&cache, &removed));
    cr_assert_eq(removed.entries, 2);
    cr_assert_eq(removed.bytes, before - files_match(ENTRIES).bytes);
    cr_assert(key_cached("a") && key_cached("c"));
}

Test(bounds, nothing_but_our_own_files_is_removed) {
    const char *const foreign[] = {"cache/thesis.tex",
                                   "cache/notes.strew",
                                   "cache/notes.strew-tmp",
                                   "cache/0123456789abcdef0123456789abcdef",
                                   "cache/0123456789abcdef0123456789abcdef-0.strew.bak",
                                   "cache/0123456789abcdef0123456789abcdef0-0.strew",
                                   "cache/sub/0123456789abcdef0123456789abcdef-0.strew"};
    cr_assert(mkdir("cache", 0700) == 0 && mkdir("cache/sub", 0700) == 0);
    cr_assert_eq(symlink("thesis.tex", "cache/0123456789abcdef0123456789abcdef-1.strew"), 0);
    for (size_t i = 0; i < sizeof foreign / sizeof *foreign; i++) {
        file_save_text(foreign[i], "mine");
        file_backdate(foreign[i], 1000000);
    }
    cache.max_entries = 1;
    struct cache_usage removed;
    cr_assert(text_put("a", "") && text_put("b", ""));
    cr_assert(cache_prune(&cache, &removed) && cache_clear(&cache, &removed));
    cr_assert_eq(removed.entries, 1);
    for (size_t i = 0; i < sizeof foreign / sizeof *foreign; i++)
        cr_assert_eq(files_match(foreign[i]).bytes, 4, "%s", foreign[i]);
    cr_assert_eq(files_match("cache/*-1.strew").count, 1);
}
