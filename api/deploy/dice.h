/* Sizes and strides for variants. They favour the edges where kernels change. */
#ifndef STREW_API_DEPLOY_DICE_H
#define STREW_API_DEPLOY_DICE_H

#include "api/call/view.h"

/* Groups have 32 bits below 2^30 entries and places. This leaves room for any low bits. */
enum { BELOW_WIDE_GROUPS = (1 << 30) - 16 };

struct dice {
    uint64_t number;
    uint64_t throws;
    int64_t longest; /* extent that may be drawn */
};

/* In [0, sides), and always 0 for variant 0. */
int64_t dice_roll(struct dice *dice, uint64_t sides);

int64_t dice_extent(struct dice *dice);

/* Keeps broadcasts and directions. A gap between rows may close, as when a crop takes all. */
void dice_strides(const struct view *original, const struct shape *shape, struct dice *dice,
                  int64_t *strides);

/* The caps are uneven, so that many variants end close to a limit on sizes, where the kernels of
 * the largest tensors are. */
void dice_lower_cap(struct dice *dice, struct dice *caps);

#endif
