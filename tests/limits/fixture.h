/* BUILD sets DEVICE, so that the same tests run on the CPU, the host driver and a real GPU. */
#ifndef STREW_TESTS_LIMITS_FIXTURE_H
#define STREW_TESTS_LIMITS_FIXTURE_H

#include <criterion/criterion.h>

#include "tests/support/require.h"
#include "tests/support/rig.h"

extern struct rig rig;

#define LIMITS_TEST(suite, name)                                                                   \
    static void suite##_##name(void);                                                              \
    Test(suite, name, .timeout = 300) {                                                            \
        if (!rig_open(&rig, DEVICE))                                                               \
            cr_skip_test("no GPU");                                                                \
        suite##_##name();                                                                          \
        fixture_close();                                                                           \
    }                                                                                              \
    static void suite##_##name(void)

/* A copy on the device, which lasts until fixture_free. */
void *on_device(const void *host, size_t bytes);
void fixture_free(void);
void fixture_close(void);

#define ON_DEVICE(array) on_device(array, sizeof(array))

#endif
