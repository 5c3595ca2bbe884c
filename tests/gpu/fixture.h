/* Tests that use CUDA beside strew, as a host program does. BUILD sets DEVICE, so that the same
 * ones run on a real GPU and on the host driver. */
#ifndef STREW_TESTS_GPU_FIXTURE_H
#define STREW_TESTS_GPU_FIXTURE_H

#include <criterion/criterion.h>

#include "tests/support/cuda.h"
#include "tests/support/errand.h"
#include "tests/support/rig.h"

/* Enough for calls on a GPU to overlap, and few enough for the host driver. */
#define ENTRIES (DEVICE == RIG_GPU ? INT64_C(400000) : INT64_C(400))
#define PLACES (ENTRIES / 4)

extern struct rig rig;

/* The stream of `rig`. */
extern CUstream native;

/* Opens `rig` or skips the test, and makes the primary context current. Scatters are grouped,
 * which takes several kernels and scratch memory. */
void fixture_open(void);
void fixture_close(void);

/* A test that waits for ever must not hold a GPU for long. */
#define TEST_SECONDS (DEVICE == RIG_GPU ? 60 : 300)

#define CUDA_TEST(suite, name)                                                                     \
    static void suite##_##name(void);                                                              \
    Test(suite, name, .timeout = TEST_SECONDS) {                                                   \
        fixture_open();                                                                            \
        suite##_##name();                                                                          \
        fixture_close();                                                                           \
    }                                                                                              \
    static void suite##_##name(void)

/* Creates an errand that is loaded but has not run. */
void fixture_load(struct errand *errand, int64_t entries, int64_t places);

/* Holds up a stream until the gate opens. Meanwhile nothing may load, free or wait. */
void gate_hold(CUstream stream);
void gate_open(void);

/* Polls until there is something to report, or until the stream has been idle before a poll. */
strew_status poll_until_idle(strew_stream *stream);

#endif
