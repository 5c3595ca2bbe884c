/* Where entries are looked for, who may read them, and which folders are trusted. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/cache/fixture.h"

CACHE_SUITE(folder);

enum { OTHER_USER = 4242, OTHER_GROUP = 4243 };

static void folder_make(const char *path, mode_t mode) {
    cr_assert(mkdir(path, 0) == 0 && chmod(path, mode) == 0);
}

Test(folder, missing_parents_are_created) {
    cache.folder = "a/b/c/";
    cr_assert(text_put("key", "value"));
    cr_assert(text_cached("key", "value"));
}

Test(folder, read_only_folders_come_first_and_in_order) {
    const char *const folders[] = {"second", "first", "cache"};
    for (int i = 0; i < 3; i++) {
        cache.folder = folders[i];
        cr_assert(text_put("key", folders[i]));
    }
    cache.read_folders = "absent:first:second";
    cr_assert(text_cached("key", "first"));
    cr_assert_eq(events[CACHE_FAILED], 0);
    file_save_text(files_match("first/*.strew").first, "damaged");
    cr_assert(text_cached("key", "second"));
}

Test(folder, a_read_only_folder_is_never_changed) {
    cr_assert(text_put("key", "value"));
    struct matches entry = files_match(ENTRIES);
    file_backdate(entry.first, 1000);
    struct stat before, after;
    struct cache_usage removed;
    cr_assert_eq(stat(entry.first, &before), 0);
    cache.read_folders = "cache";
    cache.folder = "other";
    cr_assert(text_cached("key", "value") && text_put("key", "new") &&
              cache_clear(&cache, &removed));
    cr_assert_eq(stat(entry.first, &after), 0);
    cr_assert(before.st_mtime == after.st_mtime && before.st_ino == after.st_ino);
}

Test(folder, no_folder_is_no_failure) {
    cache.folder = "";
    struct cache_claim claim;
    cr_assert(cache_claim(&cache, "key", 0, &claim));
    cr_assert_not(text_put("key", "value") || key_cached("key"));
    cache_release(&claim);
    cr_assert_eq(events[CACHE_FAILED] + files_match("*").count, 0);
}

Test(folder, a_file_in_its_place_is_left_alone) {
    file_save_text("cache", "mine");
    cr_assert_not(text_put("key", "value") || key_cached("key"));
    cr_assert(strstr(last_trouble, "Not a directory"), "%s", last_trouble);
    cr_assert_eq(files_match("cache").bytes, 4);
}

Test(folder, one_that_anyone_may_write_to_is_refused) {
    cr_assert(text_put("key", "value"));
    cr_assert_eq(chmod("cache", 01777), 0);
    struct cache_usage removed;
    cr_assert_not(key_cached("key") || text_put("other", "") || cache_clear(&cache, &removed));
    cr_assert(strstr(last_trouble, "anyone may write"), "%s", last_trouble);
    cache.read_folders = "cache";
    cache.folder = "";
    cr_assert_not(key_cached("key"));
    cr_assert_eq(files_match(ENTRIES).count, 1);
}

Test(folder, an_entry_that_anyone_may_write_to_is_refused) {
    cr_assert(text_put("key", "value"));
    cr_assert_eq(chmod(files_match(ENTRIES).first, 0666), 0);
    cr_assert_not(key_cached("key"));
}

Test(folder, an_open_umask_opens_nothing_to_writers) {
    umask(0);
    cr_assert(text_put("key", "value"));
    cr_assert_eq(file_mode("cache"), 0755);
    cr_assert_eq(file_mode(files_match(ENTRIES).first), 0644);
}

Test(folder, a_private_one_is_the_users_alone) {
    cache.private_folder = true;
    cr_assert(text_put("key", "value"));
    cr_assert_eq(file_mode("cache"), 0700);
}

Test(folder, a_groups_files_serve_the_group_under_any_umask) {
    folder_make("cache", 0770);
    umask(077);
    cr_assert(text_put("key", "value"));
    cr_assert_eq(file_mode(files_match(ENTRIES).first), 0664);
    cr_assert_eq(file_mode("cache/strew.lock"), 0664);
}

/* Only root can give a folder away. Others still check the modes that make root's files readable.
 */
Test(folder, what_root_writes_in_a_users_home_is_that_users) {
    folder_make("home", 0700);
    bool given = chown("home", OTHER_USER, OTHER_GROUP) == 0;
    cache.folder = "home/.cache/strew";
    umask(077);
    cr_assert(text_put("key", "value"));
    struct matches entry = files_match("home/.cache/strew/*.strew");
    cr_assert_eq(file_mode(entry.first), 0644);
    const char *const made[] = {"home/.cache", cache.folder, entry.first,
                                "home/.cache/strew/strew.lock"};
    for (int i = 0; i < 4; i++) {
        struct stat status;
        cr_assert_eq(stat(made[i], &status), 0);
        cr_assert_eq(status.st_uid, given ? OTHER_USER : geteuid(), "%s", made[i]);
    }
}
