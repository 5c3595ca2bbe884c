/* A tensor whose values a test reads and writes as doubles, with a copy on some device. */
#ifndef STREW_TESTS_TRAINING_ARRAY_H
#define STREW_TESTS_TRAINING_ARRAY_H

#include "tests/support/rig.h"

enum { ARRAY_MAX_RANK = 6 };

struct dims {
    int rank;
    int64_t extent[ARRAY_MAX_RANK];
};

#define DIMS(...) ((struct dims){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})

enum order { ROW_MAJOR, COLUMN_MAJOR, PADDED_ROWS, REVERSED, MISALIGNED };

struct array {
    struct dims dims;
    int64_t size;
    double *values; /* row-major, whatever the order on the device */
    strew_tensor tensor;
    int64_t strides[ARRAY_MAX_RANK];
    int64_t origin; /* the elements on the device ahead of the one at [0, ..., 0] */
    int64_t span;   /* elements on the device, with gaps and a guard at the end */
    const struct rig *rig;
    struct array *older;
};

/* All zeros. It lives until arrays_free, which must come before its rig closes. */
struct array *array_new(strew_dtype dtype, struct dims dims, enum order order);
struct array *array_copy(const struct array *array, strew_dtype dtype); /* row-major */
void arrays_free(void);

/* These do nothing with NULL. The address on the device stays while the rig is the same. */
const strew_tensor *array_send(struct array *array, const struct rig *rig);
void array_fetch(struct array *array); /* requires that the gaps are untouched */
void array_set(struct array *array, double value);

/* Makes the values equal along the axes whose stride is 0. */
void array_broadcast(struct array *array);

/* Where `got` is first further from `want` than `tolerance` times 1 + |want|, or -1.
 * NaNs count as equal, and with no tolerance so must the signs of zeros be. */
int64_t array_mismatch(const struct array *got, const struct array *want, double tolerance);

#endif
