/* Looking into the disk cache and tidying it. All of this is safe while other threads and processes
 * use the cache. `config` gives its folders and bounds; NULL stands for one made with no flags.
 * A folder that does not exist is empty. One that cannot be used gives STREW_ERROR_IO.
 * docs/cache.md describes the cache. */
#ifndef STREW_CACHE_H
#define STREW_CACHE_H

#include <stdint.h>

#include "config.h"
#include "status.h"

/* Later versions may add fields at the end. */
typedef struct strew_cache_entry {
    const char *path;
    const char *label;  /* what it holds; empty if it is damaged or in a later version's format */
    const char *maker;  /* what made it, such as a compiler and its version; empty likewise */
    const char *damage; /* what is wrong with it, or NULL */
    uint64_t bytes;
    int64_t last_used; /* in seconds since 1970, to within a minute */
    int read_only;     /* it is in one of cache_read_dirs */
} strew_cache_entry;

/* `entry` and its strings last until this returns. */
typedef void strew_cache_visit_fn(void *user, const strew_cache_entry *entry);

/* Reads and checks every entry: folder by folder in the order of search, and least recently used
 * first within each. */
STREW_API strew_status strew_cache_list(const strew_config *config, strew_cache_visit_fn *visit,
                                        void *user);

/* Removes from cache_dir damaged entries, stale temporary files, and the least recently used
 * entries beyond its bounds. `entries` and `bytes` tell how much went, and may be NULL. */
STREW_API strew_status strew_cache_prune(const strew_config *config, uint64_t *entries,
                                         uint64_t *bytes);

/* The same, but no entry stays. Files that are not strew's are left alone. */
STREW_API strew_status strew_cache_clear(const strew_config *config, uint64_t *entries,
                                         uint64_t *bytes);

#endif
