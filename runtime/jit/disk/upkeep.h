/* Work on the cache that someone asked for. Here a failure is an error, not a miss. */
#ifndef STREW_RUNTIME_JIT_DISK_UPKEEP_H
#define STREW_RUNTIME_JIT_DISK_UPKEEP_H

#include "runtime/settings/settings.h"
#include "strew/cache.h"

strew_status disk_list(const struct settings *settings, strew_cache_visit_fn *visit, void *user);

enum disk_sweep { DISK_PRUNE, DISK_CLEAR };

/* `entries` and `bytes` may be NULL. */
strew_status disk_sweep(const struct settings *settings, enum disk_sweep sweep, uint64_t *entries,
                        uint64_t *bytes);

#endif
