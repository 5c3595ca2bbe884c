/* Memory that lasts as long as one random formula. One thread at a time. */
#ifndef STREW_TESTS_FORMULA_RANDOM_ARENA_H
#define STREW_TESTS_FORMULA_RANDOM_ARENA_H

#include <stddef.h>

/* Zeroed, aligned to 16 bytes, and never NULL. */
void *arena_take(size_t count, size_t size);

__attribute__((format(printf, 1, 2))) const char *arena_print(const char *format, ...);

void arena_clear(void);

#endif
