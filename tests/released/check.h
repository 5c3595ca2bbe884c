/* For programs that are compiled against a release's headers. */
#ifndef STREW_TESTS_RELEASED_CHECK_H
#define STREW_TESTS_RELEASED_CHECK_H

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/require.h"

#define CHECK(condition) REQUIRE(condition, "%s", #condition)

/* That `address` holds these values of that type. */
#define CHECK_VALUES(address, type, ...)                                                           \
    for (size_t at = 0; at < sizeof((type[]){__VA_ARGS__}) / sizeof(type); at++)                   \
    REQUIRE(((const type *)(address))[at] == ((type[]){__VA_ARGS__})[at], "at %zu", at)

static inline void *fenced_copy(const void *bytes, size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    return memcpy(pages + page - size, bytes, size);
}

/* A lasting copy of a struct, right before a page that faults: a library whose struct has grown
 * crashes here if it touches the new fields. */
#define FENCED(...) ((__typeof__(__VA_ARGS__) *)fenced_copy(&(__VA_ARGS__), sizeof(__VA_ARGS__)))

#endif
