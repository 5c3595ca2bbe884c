#include "runtime/jit/disk/disk.h"

#include <string.h>

#include "runtime/base/error.h"

static void event_record(void *user, enum cache_event event, const char *message) {
    static const struct {
        enum counter counter;
        strew_log_level level;
    } effects[] = {
        [CACHE_STORED] = {COUNTER_CACHE_STORES, STREW_LOG_DEBUG},
        [CACHE_EVICTED] = {COUNTER_CACHE_EVICTIONS, STREW_LOG_DEBUG},
        [CACHE_DAMAGED] = {COUNTER_CACHE_DAMAGED, STREW_LOG_WARNING},
        [CACHE_FAILED] = {COUNTER_CACHE_ERRORS, STREW_LOG_WARNING},
    };
    const struct disk *disk = user;
    counters_add(disk->counters, effects[event].counter, 1);
    log_line(disk->settings, effects[event].level, "cache: %s", message);
}

struct cache disk_describe(const struct settings *settings) {
    /* A folder that the user names may be meant for others too, as in a container's image. */
    char standard[PATH_MAX];
    settings_default_cache_dir(standard);
    return (struct cache){.folder = settings->cache_dir,
                          .read_folders = settings->cache_read_dirs,
                          .private_folder = strcmp(settings->cache_dir, standard) == 0,
                          .max_bytes = (uint64_t)settings->cache_max_bytes,
                          .max_entries = (uint64_t)settings->cache_max_entries,
                          .wait_ms = settings->cache_wait_ms};
}

void disk_init(struct disk *disk, const struct settings *settings, struct counters *counters) {
    *disk = (struct disk){disk_describe(settings), settings, counters};
    disk->cache.report = event_record;
    disk->cache.user = disk;
    if (!settings->cache)
        disk->cache.folder = disk->cache.read_folders = "";
}

strew_status disk_fail(const struct settings *settings, const char *what) {
    if (!settings->cache || !settings->cache_dir[0])
        return FAIL(STREW_ERROR_IO, "cannot store %s: switch cache on and name a cache_dir", what);
    return FAIL(STREW_ERROR_IO, "cannot store %s in %s; log = warning says why", what,
                settings->cache_dir);
}
