#include "runtime/jit/disk/upkeep.h"

#include <stdio.h>
#include <string.h>

#include "runtime/base/error.h"
#include "runtime/jit/disk/disk.h"

/* Not kept as the thread's error, which a visitor's own calls could replace. */
struct failure {
    char message[ERROR_MESSAGE_SIZE];
};

static void failure_keep(void *user, enum cache_event event, const char *message) {
    struct failure *failure = user;
    if (event == CACHE_FAILED)
        snprintf(failure->message, sizeof failure->message, "%s", message);
}

static struct cache cache_reporting_to(const struct settings *settings, struct failure *failure) {
    struct cache cache = disk_describe(settings);
    cache.report = failure_keep;
    cache.user = failure;
    return cache;
}

struct visitor {
    strew_cache_visit_fn *visit;
    void *user;
};

static void item_show(void *user, const struct cache_item *item) {
    const struct visitor *visitor = user;
    char label[512];
    snprintf(label, sizeof label, "%.*s", (int)strcspn(item->key, "\n"), item->key);
    visitor->visit(visitor->user, &(strew_cache_entry){.path = item->path,
                                                       .label = label,
                                                       .maker = item->maker,
                                                       .damage = item->damage,
                                                       .bytes = item->bytes,
                                                       .last_used = item->used,
                                                       .read_only = item->read_only});
}

strew_status disk_list(const struct settings *settings, strew_cache_visit_fn *visit, void *user) {
    struct failure failure = {""};
    struct cache cache = cache_reporting_to(settings, &failure);
    if (!cache_list(&cache, item_show, &(struct visitor){visit, user}))
        return FAIL(STREW_ERROR_IO, "%s", failure.message);
    return STREW_OK;
}

strew_status disk_sweep(const struct settings *settings, enum disk_sweep sweep, uint64_t *entries,
                        uint64_t *bytes) {
    struct failure failure = {""};
    struct cache cache = cache_reporting_to(settings, &failure);
    struct cache_usage removed;
    bool done = sweep == DISK_CLEAR ? cache_clear(&cache, &removed) : cache_prune(&cache, &removed);
    if (entries)
        *entries = removed.entries;
    if (bytes)
        *bytes = removed.bytes;
    return done ? STREW_OK : FAIL(STREW_ERROR_IO, "%s", failure.message);
}
