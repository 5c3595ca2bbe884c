/* Checks for helpers that also serve tests with a plain main, where Criterion's are not at hand. */
#ifndef STREW_TESTS_SUPPORT_REQUIRE_H
#define STREW_TESTS_SUPPORT_REQUIRE_H

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition, ...)                                                                    \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            (void)fprintf(stderr, "%s:%d: %s is false: ", __FILE__, __LINE__, #condition);         \
            (void)fprintf(stderr, __VA_ARGS__);                                                    \
            (void)fputc('\n', stderr);                                                             \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define REQUIRE_OK(call) REQUIRE((call) == STREW_OK, "%s", strew_last_error())

/* Zeroed, and never NULL. */
static inline void *require_memory(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    REQUIRE(memory, "%zu items of %zu bytes", count, size);
    return memory;
}

#endif
