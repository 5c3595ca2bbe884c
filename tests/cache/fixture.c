#include "tests/cache/fixture.h"

#include <string.h>

#include "tests/support/require.h"

struct cache cache;
int events[CACHE_FAILED + 1];
char last_trouble[PATH_MAX + 512];

static void event_count(void *user, enum cache_event event, const char *message) {
    (void)user;
    events[event]++;
    if (event == CACHE_DAMAGED || event == CACHE_FAILED)
        snprintf(last_trouble, sizeof last_trouble, "%s", message);
}

void fixture_start(void) {
    sandbox_enter();
    cache = (struct cache){.folder = "cache", .wait_ms = 60000, .report = event_count};
}

static enum item_state value_compare(const char *key, const void *expected, size_t expected_size) {
    void *value;
    size_t size;
    if (!cache_get(&cache, &(struct cache_query){.key = key}, &value, &size))
        return ITEM_MISSING;
    bool right = size == expected_size && memcmp(value, expected, size) == 0;
    free(value);
    return right ? ITEM_RIGHT : ITEM_WRONG;
}

bool text_put(const char *key, const char *text) {
    return cache_put(&cache, key, "test", text, strlen(text));
}

bool text_cached(const char *key, const char *text) {
    return value_compare(key, text, strlen(text)) == ITEM_RIGHT;
}

bool key_cached(const char *key) {
    return value_compare(key, "", 0) != ITEM_MISSING;
}

struct item {
    char key[32];
    unsigned char *bytes;
    size_t size;
};

static struct item item_make(int number, size_t size) {
    struct item item = {.size = size + (size_t)number % 7};
    snprintf(item.key, sizeof item.key, "item %d", number);
    item.bytes = require_memory(item.size, 1);
    memset(item.bytes, 1 + number % 255, item.size);
    return item;
}

bool item_put(int number, size_t size) {
    struct item item = item_make(number, size);
    bool stored = cache_put(&cache, item.key, "test", item.bytes, item.size);
    free(item.bytes);
    return stored;
}

enum item_state item_get(int number, size_t size) {
    struct item item = item_make(number, size);
    enum item_state state = value_compare(item.key, item.bytes, item.size);
    free(item.bytes);
    return state;
}
