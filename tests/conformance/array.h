/* A tensor in a block of memory with gaps and guard bytes, on the host and on a device. */
#ifndef STREW_TESTS_CONFORMANCE_ARRAY_H
#define STREW_TESTS_CONFORMANCE_ARRAY_H

#include "tests/support/rig.h"
#include "tests/support/rng.h"

struct array {
    strew_dtype dtype; /* none if the call has no such operand */
    int32_t rank;
    int64_t shape[STREW_MAX_RANK];
    int64_t strides[STREW_MAX_RANK];
    bool omits_strides; /* it is packed, and the library is told so by NULL */
    size_t bytes;       /* of the block */
    size_t origin;      /* where the element at [0, ..., 0] lies in the block */
    unsigned char *host;
    unsigned char *device;
};

/* How an array lies in memory, whatever its extents. All zero is packed and aligned. */
struct array_layout {
    uint64_t permutation; /* a seed for the order of the axes */
    uint32_t reversed;    /* these three have a bit for each axis */
    uint32_t padded;
    uint32_t broadcast;
    int padding;      /* elements added to a padded axis's stride */
    int misalignment; /* in elements, or parts of complex ones */
};

struct array_layout array_layout_draw(struct rng *rng, bool may_broadcast);

/* Sets the strides of an array that has its type and shape, and fills a host block with noise. */
void array_create(struct array *array, struct array_layout layout, size_t guard, struct rng *noise);
void array_destroy(struct array *array, const struct rig *rig);

/* Queues a copy of a block to the device, where the first one allocates, or from it. */
void array_upload(struct array *array, const struct rig *rig, const void *block);
void array_download(const struct array *array, const struct rig *rig, void *block);

/* The descriptor of the array within `block`: its host or device block, or a copy. */
strew_tensor array_tensor(const struct array *array, unsigned char *block);

#endif
