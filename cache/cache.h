/* Bytes on disk under a key, shared by any number of threads and processes. A failure here is
 * reported and becomes a miss. docs/cache.md gives the format. */
#ifndef STREW_CACHE_CACHE_H
#define STREW_CACHE_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum cache_event {
    CACHE_STORED,
    CACHE_EVICTED,
    CACHE_DAMAGED,
    CACHE_FAILED, /* a file call failed, or a folder is not to be trusted */
};

/* Where a cache is. All state lives in the folders, so there is nothing to open or close. */
struct cache {
    const char *folder;       /* the writable one; empty for none */
    const char *read_folders; /* searched first; separated by colons */
    bool private_folder;      /* create `folder` for this user's eyes only */
    uint64_t max_bytes;       /* 0: no bound */
    uint64_t max_entries;     /* 0: no bound */
    int64_t wait_ms;          /* for a lock */
    void (*report)(void *user, enum cache_event event, const char *message); /* or NULL */
    void *user;
};

/* A key keeps one value from each of this many makers: the programs that computed them. */
enum { CACHE_SLOTS = 4 };

struct cache_query {
    const char *key; /* any text; its first line is shown to people */
    bool (*accept)(const void *user, const char *maker, bool read_only); /* NULL takes any */
    const void *user;
};

/* On a hit, release `*value` with free(). */
bool cache_get(const struct cache *cache, const struct cache_query *query, void **value,
               size_t *size);

/* Replaces the same maker's value, after evicting what the bounds require. */
bool cache_put(const struct cache *cache, const char *key, const char *maker, const void *value,
               size_t size);

/* The right to compute a key's value. It only saves work: get and put are safe without it. The
 * kernel drops it when its holder dies. Hold one at a time, and no wait can become a deadlock. */
struct cache_claim {
    int file;
};

/* False if another holder kept it for all of `wait_ms`. Where nothing can be locked, every claim
 * succeeds. Release it either way. */
bool cache_claim(const struct cache *cache, const char *key, int64_t wait_ms,
                 struct cache_claim *claim);
void cache_release(struct cache_claim *claim);

int64_t cache_clock_ms(void);

/* XXH3-128 in hexadecimal, for keys that stand for more bytes than they should hold. */
enum { CACHE_DIGEST_SIZE = 33 };
void cache_digest(const void *bytes, size_t size, char digest[CACHE_DIGEST_SIZE]);

struct cache_item {
    const char *path;
    const char *key, *maker; /* empty if damaged, or of another format */
    const char *damage;      /* NULL if sound */
    uint64_t bytes;
    int64_t used; /* in seconds since 1970 */
    bool read_only;
};

/* Reads and checks every entry of every folder. Like the two below, false if a call failed. */
bool cache_list(const struct cache *cache, void (*visit)(void *user, const struct cache_item *item),
                void *user);

struct cache_usage {
    uint64_t entries, bytes;
};

/* Removes damaged entries, stale temporary files, and the oldest entries beyond the bounds. */
bool cache_prune(const struct cache *cache, struct cache_usage *removed);
bool cache_clear(const struct cache *cache, struct cache_usage *removed);

#endif
