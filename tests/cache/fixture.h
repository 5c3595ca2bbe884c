/* A cache in the folder "cache" of a sandbox, and what it has reported. */
#ifndef STREW_TESTS_CACHE_FIXTURE_H
#define STREW_TESTS_CACHE_FIXTURE_H

#include <criterion/criterion.h>

#include "cache/cache.h"
#include "tests/cache/sandbox.h"

#define CACHE_SUITE(name) TestSuite(name, .init = fixture_start, .fini = sandbox_leave)
#define ENTRIES "cache/*.strew"

extern struct cache cache;
extern int events[CACHE_FAILED + 1];
extern char last_trouble[PATH_MAX + 512];

void fixture_start(void);

bool text_put(const char *key, const char *text);
bool text_cached(const char *key, const char *text);
bool key_cached(const char *key);

/* Item `number` has a key, a size of about `size`, and bytes that follow from both. */
bool item_put(int number, size_t size);

enum item_state { ITEM_MISSING, ITEM_RIGHT, ITEM_WRONG };
enum item_state item_get(int number, size_t size);

#endif
