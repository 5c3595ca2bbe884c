/* The files of a folder that are ours, least recently used first. */
#ifndef STREW_CACHE_LISTING_H
#define STREW_CACHE_LISTING_H

#include "cache/file.h"

enum { STALE_SECONDS = 3600 }; /* far beyond any write, and any skew between a cluster's clocks */

struct listed {
    char name[FILE_NAME_SIZE];
    enum file_kind kind;
    uint64_t bytes;
    struct timespec used;
};

struct listing {
    struct listed *files; /* release with free(), even after a failure */
    size_t count, capacity;
};

bool listing_read(const struct folder *folder, struct listing *listing);

/* A file's modification time, or 1970 if that is in the future: a wrong clock must not make an
 * entry outlast those that are used. */
struct timespec last_use(const struct stat *status);

/* Negative if `a` is the earlier. */
int time_compare(struct timespec a, struct timespec b);

#endif
