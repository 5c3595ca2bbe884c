/* One simple scatter, for tests of what surrounds a call: it sums rows of small whole numbers.
 * Only errand_create allocates on the host, so a test may make allocations fail after it. */
#ifndef STREW_TESTS_SUPPORT_ERRAND_H
#define STREW_TESTS_SUPPORT_ERRAND_H

#include "strew.h"
#include "tests/support/rng.h"

enum errand_operand { ERRAND_OUT, ERRAND_INDEX, ERRAND_UPDATES, ERRAND_OPERANDS };

enum { ERRAND_WIDTH = 4 };

/* It points into itself, so it must not be copied. */
struct errand {
    struct rng rng;
    int64_t entries;
    int64_t places;
    int64_t shapes[ERRAND_OPERANDS][2];
    size_t bytes[ERRAND_OPERANDS];
    void *host[ERRAND_OPERANDS];           /* the index is i32, the others f32 */
    strew_tensor tensors[ERRAND_OPERANDS]; /* on the device */
    strew_options options;
    strew_call call;
};

void errand_create(struct errand *errand, int64_t entries, int64_t places);
void errand_destroy(struct errand *errand, strew_runtime *runtime);

/* Allocates what the device still lacks, draws new inputs, poisons `out` and syncs. */
strew_status errand_load(struct errand *errand, strew_runtime *runtime, strew_stream *stream);

/* Makes one entry of the loaded index bad, and syncs. */
strew_status errand_spoil(struct errand *errand, strew_stream *stream, int64_t position);

/* Whether the latest error is the report of that entry. */
bool errand_is_reported(const struct errand *errand, int64_t position);

strew_buffers errand_buffers(const struct errand *errand);

/* Syncs and fetches `out`, which is required to be right. */
strew_status errand_verify(struct errand *errand, strew_stream *stream);

/* Loads, runs and verifies, and requires that all of it succeeds. */
void errand_require(struct errand *errand, strew_runtime *runtime, strew_stream *stream);

#endif
