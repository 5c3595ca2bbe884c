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

#endif
