/* The disk cache as the settings describe it. */
#ifndef STREW_RUNTIME_JIT_DISK_DISK_H
#define STREW_RUNTIME_JIT_DISK_DISK_H

#include "cache/cache.h"
#include "runtime/base/counters.h"
#include "runtime/settings/settings.h"

/* Whether or not the `cache` setting is on. It points into `settings`, and reports to nobody. */
struct cache disk_describe(const struct settings *settings);

struct disk {
    struct cache cache; /* its events reach the counters and the log */
    const struct settings *settings;
    struct counters *counters;
};

/* `disk` must not move afterwards, and both arguments must outlive it. */
void disk_init(struct disk *disk, const struct settings *settings, struct counters *counters);

/* For one who asked that `what` be stored: STREW_ERROR_IO, and the likely reason. */
strew_status disk_fail(const struct settings *settings, const char *what);

#endif
