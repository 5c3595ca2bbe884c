/* A call at other sizes and alignments: the same types, ranks, options and order of axes. */
#ifndef STREW_API_DEPLOY_VARIANT_H
#define STREW_API_DEPLOY_VARIANT_H

#include "api/call/check.h"

/* It points into itself, so it must not be copied. */
struct variant {
    struct whole_call whole;
    strew_tensor tensors[TENSOR_COUNT];
    struct shape shapes[TENSOR_COUNT + 1]; /* the last is the table's */
    int64_t strides[TENSOR_COUNT][STREW_MAX_RANK];
};

/* Each number gives one variant, always the same. Their sizes favour the edges where kernels
 * change, from 0 to beyond 32 bits, so call_check refuses some. Number 0 does not depend on the
 * original's sizes and alignment. `original` has options, and no groups.
 * Unless `max_elements` is 0, the largest extents shrink until no tensor has more, if they can. */
void variant_make(const struct checked_call *original, uint64_t number, int64_t max_elements,
                  struct variant *variant);

#endif
