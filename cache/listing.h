/* The files of a folder that are ours, least recently used first. */
#ifndef STREW_CACHE_LISTING_H
#define STREW_CACHE_LISTING_H

#include "cache/file.h"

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

/* Negative if `a` is the earlier. */
int time_compare(struct timespec a, struct timespec b);

#endif
