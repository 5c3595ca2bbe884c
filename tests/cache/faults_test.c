/* File calls that fail. The linker sends the cache's calls through the wrappers here. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/cache/fixture.h"

CACHE_SUITE(faults);

static struct {
    int countdown;     /* the call that brings this to zero fails */
    const char *every; /* and so does every call of this name */
    int error;
    int count;
    bool short_transfers;
    bool foreign_owner;
    int open_files;
} fault;

static bool fault_due(const char *name) {
    if (--fault.countdown != 0 && !(fault.every && strcmp(fault.every, name) == 0))
        return false;
    fault.count++;
    errno = fault.error;
    return true;
}

static int opened(int file) {
    fault.open_files += file >= 0;
    return file;
}

static size_t shortened(size_t size) {
    return fault.short_transfers && size > 7 ? 7 : size;
}

static int disowned(int result, struct stat *status) {
    if (fault.foreign_owner) {
        status->st_uid = geteuid() + 1;
        status->st_gid = getegid();
    }
    return result;
}

/* The cache passes a mode or a lock wherever these calls take one. */
#define WRAP(type, name, parameters, failure, success)                                             \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return fault_due(#name) ? (failure) : (success);                                           \
    }

WRAP(int, open, (const char *path, int flags), -1, opened(__real_open(path, flags)))
WRAP(int, openat, (int at, const char *path, int flags, mode_t mode), -1,
     opened(__real_openat(at, path, flags, mode)))
WRAP(int, close, (int file), (fault.open_files--, __real_close(file), errno = fault.error, -1),
     (fault.open_files--, __real_close(file)))
WRAP(DIR *, fdopendir, (int file), NULL, (fault.open_files--, __real_fdopendir(file)))
WRAP(struct dirent *, readdir, (DIR * folder), NULL, __real_readdir(folder))
WRAP(ssize_t, read, (int file, void *to, size_t size), -1, __real_read(file, to, shortened(size)))
WRAP(ssize_t, write, (int file, const void *from, size_t size), -1,
     __real_write(file, from, shortened(size)))
WRAP(ssize_t, pread, (int file, void *to, size_t size, off_t at), -1,
     __real_pread(file, to, size, at))
WRAP(ssize_t, pwrite, (int file, const void *from, size_t size, off_t at), -1,
     __real_pwrite(file, from, size, at))
WRAP(int, fstat, (int file, struct stat *status), -1, disowned(__real_fstat(file, status), status))
WRAP(int, fstatat, (int at, const char *path, struct stat *status, int flags), -1,
     __real_fstatat(at, path, status, flags))
WRAP(int, fcntl, (int file, int command, struct flock *lock), -1, __real_fcntl(file, command, lock))
WRAP(int, faccessat, (int at, const char *path, int mode, int flags), -1,
     __real_faccessat(at, path, mode, flags))
WRAP(int, fchmod, (int file, mode_t mode), -1, __real_fchmod(file, mode))
WRAP(int, mkdir, (const char *path, mode_t mode), -1, __real_mkdir(path, mode))
WRAP(int, renameat, (int at, const char *from, int to_at, const char *to), -1,
     __real_renameat(at, from, to_at, to))
WRAP(int, unlinkat, (int at, const char *path, int flags), -1, __real_unlinkat(at, path, flags))
WRAP(ssize_t, getrandom, (void *to, size_t size, unsigned flags), -1,
     __real_getrandom(to, size, flags))

static void faults_stop(void) {
    fault.countdown = 0;
    fault.every = NULL;
}

/* As a compiler's client would. True if all three values were stored and then found. */
static bool items_use(void) {
    bool all = true;
    for (int i = 0; i < 3; i++) {
        struct cache_claim claim;
        bool claimed = cache_claim(&cache, "key", 0, &claim);
        bool stored = item_put(i, 100);
        cache_release(&claim);
        enum item_state state = item_get(i, 100);
        cr_assert(claimed && state != ITEM_WRONG);
        all &= stored && state == ITEM_RIGHT;
    }
    return all;
}

Test(faults, each_call_may_fail_in_turn) {
    cache.max_entries = 2;
    fault.error = EIO;
    int turn = 0;
    do {
        char folder[32];
        snprintf(folder, sizeof folder, "turn/%d", ++turn);
        cache.folder = folder;
        events[CACHE_FAILED] = fault.count = 0;
        fault.countdown = turn;
        bool all = items_use();
        faults_stop();
        cr_assert(all || events[CACHE_FAILED] > 0, "call %d failed unreported", turn);
        cr_assert(items_use(), "after call %d", turn);
        cr_assert_eq(fault.open_files, 0, "after call %d", turn);
    } while (fault.count > 0);
    cr_assert_gt(turn, 50);
    cr_assert_eq(events[CACHE_DAMAGED] + files_match("turn/*/*.strew-tmp").count, 0);
}

static void failure_loses_nothing(const char *call, int error) {
    cr_assert(text_put("key", "old"));
    fault.every = call;
    fault.error = error;
    cr_assert_not(text_put("key", "new"));
    cr_assert(strstr(last_trouble, strerror(error)), "%s", last_trouble);
    faults_stop();
    cr_assert(text_cached("key", "old"));
    cr_assert_eq(files_match("cache/*.strew-tmp").count, 0);
}

Test(faults, a_full_disk_loses_nothing) {
    failure_loses_nothing("write", ENOSPC);
}

Test(faults, a_quota_that_shows_only_on_closing_publishes_nothing) {
    failure_loses_nothing("close", EDQUOT);
}

Test(faults, a_read_only_disk_still_serves) {
    cr_assert(text_put("key", "value"));
    fault.every = "pwrite";
    fault.error = EROFS;
    cr_assert_not(text_put("other", ""));
    cr_assert(text_cached("key", "value"));
}

static bool read_only_accept(const void *user, const char *maker, bool read_only) {
    (void)user, (void)maker;
    return read_only;
}

Test(faults, a_folder_that_cannot_be_written_counts_as_read_only) {
    struct cache_query query = {.key = "key", .accept = read_only_accept};
    void *value;
    size_t size;
    cr_assert(text_put("key", "value"));
    cr_assert_not(cache_get(&cache, &query, &value, &size));
    fault.every = "faccessat";
    fault.error = EROFS;
    cr_assert(cache_get(&cache, &query, &value, &size));
    free(value);
}

Test(faults, a_file_system_without_locks_still_caches) {
    fault.every = "fcntl";
    fault.error = ENOLCK;
    cr_assert(items_use());
    cr_assert(strstr(last_trouble, "cannot lock"), "%s", last_trouble);
}

Test(faults, short_transfers_are_continued) {
    fault.short_transfers = true;
    cr_assert(items_use());
}

Test(faults, neither_a_hit_nor_a_write_within_bounds_lists_the_folder) {
    cr_assert(text_put("key", "value"));
    fault.every = "fdopendir";
    cr_assert(items_use());
    cr_assert_eq(fault.count, 0);
}

Test(faults, another_users_folder_in_a_public_place_is_refused_unless_our_group_shares_it) {
    cache.folder = "public/cache";
    cr_assert(text_put("key", "value"));
    fault.foreign_owner = true;
    cr_assert(key_cached("key"));
    cr_assert_eq(chmod("public", 01777), 0);
    cr_assert_not(key_cached("key"));
    cr_assert(strstr(last_trouble, "another user"), "%s", last_trouble);
    cr_assert_eq(chmod("public/cache", 0775), 0);
    cr_assert(key_cached("key"));
}
