/* BUILD sets DEVICE, so that the same callers run on the CPU, the host driver and a GPU. */
#ifndef STREW_TESTS_CALLERS_FIXTURE_H
#define STREW_TESTS_CALLERS_FIXTURE_H

#include <criterion/criterion.h>

#include "tests/support/require.h"
#include "tests/support/rig.h"
#include "tests/support/rng.h"

extern struct rig rig;

/* Opens `rig` or skips the test. */
void fixture_open(void);

/* Also frees what the functions below returned. */
void fixture_close(void);

void *device_new(size_t bytes);
void *device_copy(const void *host, size_t bytes);

/* TENSOR(address, F32, rows, columns) is packed, and its shape lasts as long as the block. */
#define TENSOR(address, type, ...)                                                                 \
    ((strew_tensor){.data = (address),                                                             \
                    .dtype = STREW_##type,                                                         \
                    .rank = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t),                    \
                    .shape = (int64_t[]){__VA_ARGS__}})

#endif
