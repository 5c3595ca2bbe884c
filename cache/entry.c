#include "cache/entry.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "cache/cache.h"

/* Every format, present or future, starts with the magic and its number and ends with a checksum
 * of all before it. Numbers are little-endian, and the sizes of strings count their NUL. */
struct header {
    char magic[8];
    uint32_t format;
    uint32_t key_size;
    uint32_t maker_size;
    uint32_t value_size;
};

static const char MAGIC[8] = {'s', 't', 'r', 'e', 'w', 'k', 'v', '\n'};

enum { FRAME_SIZE = sizeof(struct header) + sizeof(XXH128_canonical_t) };

static XXH128_canonical_t checksum(const void *bytes, size_t size) {
    XXH128_canonical_t sum;
    XXH128_canonicalFromHash(&sum, XXH3_128bits(bytes, size));
    return sum;
}

size_t entry_size(const struct entry *entry) {
    return FRAME_SIZE + strlen(entry->key) + 1 + strlen(entry->maker) + 1 + entry->value_size;
}

void entry_encode(const struct entry *entry, unsigned char *bytes) {
    size_t key_size = strlen(entry->key) + 1, maker_size = strlen(entry->maker) + 1;
    struct header header = {.format = htole32(ENTRY_FORMAT),
                            .key_size = htole32((uint32_t)key_size),
                            .maker_size = htole32((uint32_t)maker_size),
                            .value_size = htole32((uint32_t)entry->value_size)};
    memcpy(header.magic, MAGIC, sizeof MAGIC);
    unsigned char *end = mempcpy(bytes, &header, sizeof header);
    end = mempcpy(end, entry->key, key_size);
    end = mempcpy(end, entry->maker, maker_size);
    end = mempcpy(end, entry->value, entry->value_size);
    XXH128_canonical_t sum = checksum(bytes, (size_t)(end - bytes));
    memcpy(end, &sum, sizeof sum);
}

static bool is_string(const char *chars, size_t size) {
    return strnlen(chars, size) + 1 == size;
}

const char *entry_decode(const unsigned char *bytes, size_t size, struct entry *entry) {
    *entry = (struct entry){.key = "", .maker = ""};
    if (size < FRAME_SIZE)
        return "it is too short";
    struct header header;
    memcpy(&header, bytes, sizeof header);
    if (memcmp(header.magic, MAGIC, sizeof MAGIC) != 0)
        return "it does not start as an entry does";
    XXH128_canonical_t sum = checksum(bytes, size - sizeof sum);
    if (memcmp(bytes + size - sizeof sum, &sum, sizeof sum) != 0)
        return "its checksum is wrong";
    if (le32toh(header.format) != ENTRY_FORMAT)
        return NULL;

    uint64_t key_size = le32toh(header.key_size), maker_size = le32toh(header.maker_size);
    uint64_t value_size = le32toh(header.value_size);
    const char *key = (const char *)bytes + sizeof header;
    if (FRAME_SIZE + key_size + maker_size + value_size != size || !is_string(key, key_size) ||
        !is_string(key + key_size, maker_size))
        return "its parts do not add up";
    *entry = (struct entry){key, key + key_size, key + key_size + maker_size, value_size};
    return NULL;
}

struct key_hash key_hash(const char *key) {
    XXH128_hash_t hash = XXH3_128bits_withSeed(key, strlen(key), ENTRY_FORMAT);
    return (struct key_hash){hash.high64, hash.low64};
}

void cache_digest(const void *bytes, size_t size, char digest[CACHE_DIGEST_SIZE]) {
    XXH128_hash_t hash = XXH3_128bits(bytes, size);
    snprintf(digest, CACHE_DIGEST_SIZE, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}
