/* Claims, and writers that die. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cache/ledger.h"
#include "tests/cache/fixture.h"
#include "tests/support/rng.h"

CACHE_SUITE(process);

static bool key_is_free(const char *key, int64_t wait_ms) {
    struct cache_claim claim;
    bool claimed = cache_claim(&cache, key, wait_ms, &claim);
    cache_release(&claim);
    return claimed;
}

static bool locks_hold_and_stop(int unused) {
    (void)unused;
    struct cache_claim claim;
    struct folder folder;
    struct ledger ledger;
    if (!cache_claim(&cache, "key", 0, &claim) || folder_open(&cache, true, &folder) != FOLDER_OPEN)
        return false;
    ledger_open(&folder, &ledger);
    return raise(SIGSTOP) == 0;
}

static pid_t stopped_holder_start(void) {
    pid_t holder = child_start(locks_hold_and_stop, 0);
    int status;
    cr_assert(waitpid(holder, &status, WUNTRACED) == holder && WIFSTOPPED(status));
    return holder;
}

Test(process, a_claim_covers_one_key_even_within_a_process) {
    struct cache_claim claim;
    cr_assert(cache_claim(&cache, "key", 0, &claim));
    cr_assert_not(key_is_free("key", 0));
    cr_assert(key_is_free("other", 0));
    cr_assert_not(key_is_free("key", 0), "releasing one claim must not release another");
    cache_release(&claim);
    cr_assert(key_is_free("key", 0));
}

Test(process, a_stopped_holder_delays_others_for_a_bounded_time) {
    pid_t holder = stopped_holder_start();
    cache.wait_ms = 20;
    cr_expect_not(key_is_free("key", 20));
    cr_expect(text_put("key", "value") && text_cached("key", "value"));
    child_kill(holder);
}

Test(process, a_killed_holder_leaves_no_lock) {
    child_kill(stopped_holder_start());
    cr_assert(key_is_free("key", 0));
}

static bool idle(int unused) {
    (void)unused;
    return pause() == 0;
}

Test(process, a_forked_child_does_not_keep_a_released_claim) {
    struct cache_claim claim;
    cr_assert(cache_claim(&cache, "key", 0, &claim));
    pid_t child = child_start(idle, 0);
    cache_release(&claim);
    cr_expect(key_is_free("key", 0));
    child_kill(child);
}

Test(process, clearing_the_cache_keeps_the_lock_file_and_its_claims) {
    struct cache_claim claim;
    struct cache_usage removed;
    cr_assert(cache_claim(&cache, "key", 0, &claim));
    cr_assert(text_put("other", "") && cache_clear(&cache, &removed) &&
              cache_prune(&cache, &removed));
    cr_assert_not(key_is_free("key", 0));
    cache_release(&claim);
}

enum { KILLED_ITEMS = 5, KILLED_SIZE = 100000 };

static int started[2];

static bool items_write_for_ever(int first) {
    if (write(started[1], "", 1) != 1)
        return false;
    while (item_put(first++ % KILLED_ITEMS, KILLED_SIZE))
        continue;
    return false;
}

Test(process, five_hundred_kills_leave_nothing_wrong) {
    struct rng rng = {1};
    cr_assert_eq(pipe(started), 0);
    for (int i = 0; i < KILLED_ITEMS; i++)
        cr_assert(item_put(i, KILLED_SIZE));
    for (int kill = 0; kill < 500; kill++) {
        pid_t writer = child_start(items_write_for_ever, kill);
        char byte;
        cr_assert_eq(read(started[0], &byte, 1), 1);
        usleep((useconds_t)rng_below(&rng, 1500));
        child_kill(writer);
        for (int i = 0; i < KILLED_ITEMS; i++)
            cr_assert_eq(item_get(i, KILLED_SIZE), ITEM_RIGHT, "kill %d, item %d", kill, i);
    }
    cr_assert_gt(files_match("cache/*.strew-tmp").count, 0, "no kill fell within a write");
}

static bool put_beyond_file_size_limit(int limit) {
    return setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, limit}) == 0 && !item_put(1, 1000) &&
           events[CACHE_FAILED] == 1;
}

Test(process, a_limit_on_file_size_ends_no_process) {
    cr_assert(child_succeeded(child_start(put_beyond_file_size_limit, 0)));
    cr_assert(child_succeeded(child_start(put_beyond_file_size_limit, 500)));
}
