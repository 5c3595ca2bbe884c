/* A tensor in host memory, among gaps and guard bytes that hold noise. */
#ifndef STREW_TESTS_FORMULA_RANDOM_BLOCK_H
#define STREW_TESTS_FORMULA_RANDOM_BLOCK_H

#include "tests/formula/random/value.h"
#include "tests/support/rng.h"

enum layout {
    PACKED,   /* but perhaps misaligned */
    STRIDED,  /* perhaps also transposed, reversed and padded */
    REPEATING /* perhaps also with strides of zero */
};

struct block {
    strew_dtype dtype;
    struct shape shape;
    int64_t strides[STREW_FORMULA_MAX_RANK];
    bool is_packed;
    bool repeats;
    size_t size;
    size_t origin; /* of the element at [0, ..., 0] */
    unsigned char *bytes;
};

/* Lays out the cells of `value`, and then changes them to what the block holds. */
struct block block_create(struct rng *rng, strew_dtype dtype, enum layout layout,
                          struct value value);

/* The descriptor of the tensor within `bytes`, which are the block's or a copy. */
strew_tensor block_tensor(const struct block *block, unsigned char *bytes);

#endif
