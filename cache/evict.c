/* Removal is by unlink, which leaves a file whole for those who are reading it. */
#include "cache/evict.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cache/listing.h"

enum { RECOUNT_SECONDS = 86400 }; /* a cache within its bounds is still swept this often */

struct eviction {
    struct cache_usage keep; /* at most */
    bool check_contents;
    struct cache_usage removed;
};

static struct cache_usage bounds_of(const struct cache *cache) {
    return (struct cache_usage){cache->max_entries ? cache->max_entries : UINT64_MAX,
                                cache->max_bytes ? cache->max_bytes : UINT64_MAX};
}

static bool exceeds(struct cache_usage usage, struct cache_usage bounds) {
    return usage.entries > bounds.entries || usage.bytes > bounds.bytes;
}

static void usage_add(struct cache_usage *usage, const struct listed *file) {
    usage->entries += file->kind == FILE_ENTRY;
    usage->bytes += file->bytes;
}

static bool is_rubbish(const struct folder *folder, const struct listed *file,
                       bool check_contents) {
    if (file->kind == FILE_TEMPORARY)
        return file->used.tv_sec < time(NULL) - STALE_SECONDS;
    if (!check_contents)
        return false;
    struct file_contents contents;
    enum file_state state = file_read(folder, file->name, &contents);
    free(contents.bytes);
    return state == FILE_DAMAGED;
}

static bool listed_remove(const struct folder *folder, struct listed *file,
                          struct cache_usage *left, struct eviction *sweep) {
    if (unlinkat(folder->file, file->name, 0) != 0 && errno != ENOENT)
        return folder_fail(folder, file->name, "remove");
    if (file->kind == FILE_ENTRY)
        folder_report(folder, CACHE_EVICTED, file->name, "removed");
    usage_add(&sweep->removed, file);
    left->entries -= file->kind == FILE_ENTRY;
    left->bytes -= file->bytes;
    file->kind = FILE_FOREIGN; /* later passes leave it alone */
    return true;
}

/* Leaves a true count in the ledger, unless the folder cannot be listed. */
static bool folder_sweep(const struct folder *folder, struct ledger *ledger,
                         struct eviction *sweep) {
    struct listing listing;
    if (!listing_read(folder, &listing)) {
        free(listing.files);
        return false;
    }
    struct cache_usage left = {0};
    bool done = true;
    for (size_t i = 0; i < listing.count; i++) {
        usage_add(&left, &listing.files[i]);
        if (is_rubbish(folder, &listing.files[i], sweep->check_contents))
            done &= listed_remove(folder, &listing.files[i], &left, sweep);
    }
    for (size_t i = 0; i < listing.count && exceeds(left, sweep->keep); i++)
        if (listing.files[i].kind == FILE_ENTRY)
            done &= listed_remove(folder, &listing.files[i], &left, sweep);
    free(listing.files);
    ledger->usage = left;
    ledger->counted = time(NULL);
    return done;
}

/* A tenth goes at once, so that a full cache is not listed again for every write. */
static uint64_t low_water(uint64_t bound, uint64_t needed) {
    return bound - (needed > bound / 10 ? needed : bound / 10);
}

bool evict_for_entry(const struct folder *folder, struct ledger *ledger, uint64_t bytes) {
    struct cache_usage bounds = bounds_of(folder->cache);
    if (bytes > bounds.bytes) {
        folder_report(folder, CACHE_FAILED, "", "an entry is larger than the bound on all of them");
        return false;
    }
    struct cache_usage room = {bounds.entries - 1, bounds.bytes - bytes};
    int64_t now = time(NULL);
    bool overdue = ledger->counted < now - RECOUNT_SECONDS || ledger->counted > now + STALE_SECONDS;
    if (overdue || exceeds(ledger->usage, room)) {
        struct eviction sweep = {
            .keep = {low_water(bounds.entries, 1), low_water(bounds.bytes, bytes)}};
        ledger->counted = 0;
        folder_sweep(folder, ledger, &sweep); /* a file that stays is no reason to stop */
        if (ledger->counted == 0)
            return false;
    }
    if (exceeds(ledger->usage, room)) {
        folder_report(folder, CACHE_FAILED, "", "no room could be made within the bounds");
        return false;
    }
    ledger->usage.entries++;
    ledger->usage.bytes += bytes;
    return ledger_write(folder, ledger);
}

static bool cache_sweep(const struct cache *cache, struct eviction sweep,
                        struct cache_usage *removed) {
    struct folder folder;
    enum folder_result result = folder_open(cache, false, &folder);
    *removed = (struct cache_usage){0};
    if (result != FOLDER_OPEN)
        return result == FOLDER_ABSENT;
    struct ledger ledger;
    ledger_open(&folder, &ledger);
    bool done = folder_sweep(&folder, &ledger, &sweep);
    done &= ledger_write(&folder, &ledger);
    ledger_close(&ledger);
    folder_close(&folder);
    *removed = sweep.removed;
    return done;
}

bool cache_prune(const struct cache *cache, struct cache_usage *removed) {
    return cache_sweep(cache, (struct eviction){bounds_of(cache), .check_contents = true}, removed);
}

bool cache_clear(const struct cache *cache, struct cache_usage *removed) {
    return cache_sweep(cache, (struct eviction){.keep = {0, 0}}, removed);
}
