#include "api/deploy/dice.h"

#include <stdlib.h>
#include <xxhash.h>

int64_t dice_roll(struct dice *dice, uint64_t sides) {
    dice->throws++;
    return dice->number ? (int64_t)(XXH3_64bits(dice, offsetof(struct dice, longest)) % sides) : 0;
}

/* Extents of 1 drop a dimension, low bits set the width of packs, middling sizes decide what fits
 * in shared memory, and huge ones the widths of keys and offsets. */
static int64_t draw_any_extent(struct dice *dice) {
    static const int64_t small[] = {3, 2, 4, 8, 16};
    static const int64_t low_bits[] = {0, 0, 0, 1, 2, 4, 8};
    static const int64_t huge[] = {1 << 20, 1 << 24, BELOW_WIDE_GROUPS, 1 << 30, INT64_C(1) << 32};
    int64_t kind = dice_roll(dice, 4);
    if (kind == 0)
        return small[dice_roll(dice, sizeof small / sizeof *small)];
    if (kind == 1)
        return dice_roll(dice, 16) != 0;
    int64_t high = kind == 2 ? INT64_C(32) << dice_roll(dice, 13)
                             : huge[dice_roll(dice, sizeof huge / sizeof *huge)];
    return high + low_bits[dice_roll(dice, sizeof low_bits / sizeof *low_bits)];
}

/* One that is cut short keeps its low bits, if there is room. */
int64_t dice_extent(struct dice *dice) {
    int64_t extent = draw_any_extent(dice);
    if (extent <= dice->longest)
        return extent;
    return dice->longest < 16 ? dice->longest : dice->longest - ((dice->longest - extent) & 15);
}

/* Innermost first. An axis whose stride says nothing lies just outside the next one. */
static void order_axes(const struct view *view, int order[STREW_MAX_RANK]) {
    int64_t weights[STREW_MAX_RANK];
    int64_t weight = 0;
    for (int count = 0, axis = view->shape.rank - 1; axis >= 0; count++, axis--) {
        weight = weights[axis] = view->stride[axis] ? llabs(view->stride[axis]) : weight;
        int at = count;
        for (; at > 0 && weights[order[at - 1]] > weight; at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
}

void dice_strides(const struct view *original, const struct shape *shape, struct dice *dice,
                  int64_t *strides) {
    enum { GAP = 16 }; /* leaves the width of packs to the extents */
    int order[STREW_MAX_RANK] = {0};
    order_axes(original, order);
    uint64_t span = 1; /* wraps only for shapes that will be refused */
    int64_t original_span = 1;
    for (int i = 0; i < shape->rank; i++) {
        int axis = order[i];
        int64_t stride = original->stride[axis];
        strides[axis] = 0;
        if (stride == 0 && original->shape.extent[axis] > 1 && !view_is_empty(original))
            continue;
        if (stride != 0 && llabs(stride) != original_span && dice_roll(dice, 4) != 1)
            span += GAP;
        strides[axis] = (int64_t)(stride < 0 ? 0 - span : span);
        span *= (uint64_t)shape->extent[axis];
        if (stride != 0)
            original_span = llabs(stride) * original->shape.extent[axis];
    }
}

void dice_lower_cap(struct dice *dice, struct dice *caps) {
    dice->longest = dice->longest / 2 + dice_roll(caps, (uint64_t)dice->longest / 4 + 1);
}
