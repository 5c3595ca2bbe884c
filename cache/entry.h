/* The bytes of one entry. */
#ifndef STREW_CACHE_ENTRY_H
#define STREW_CACHE_ENTRY_H

#include <stddef.h>
#include <stdint.h>

enum { ENTRY_FORMAT = 1, ENTRY_MOST_BYTES = 1 << 28 };

struct entry {
    const char *key, *maker; /* both empty in a sound entry of another format */
    const void *value;
    size_t value_size;
};

size_t entry_size(const struct entry *entry);

/* Fills entry_size() bytes. */
void entry_encode(const struct entry *entry, unsigned char *bytes);

/* Points `entry` into `bytes` and returns NULL, or says what is wrong with them. */
const char *entry_decode(const unsigned char *bytes, size_t size, struct entry *entry);

struct key_hash {
    uint64_t high, low;
};

/* Seeded by the format, so that two formats in one folder do not replace each other's files. */
struct key_hash key_hash(const char *key);

#endif
