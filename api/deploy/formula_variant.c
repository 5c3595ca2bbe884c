#include "api/deploy/formula_variant.h"

#include <stdlib.h>

#include "api/deploy/dice.h"
#include "runtime/base/dtype.h"
#include "runtime/base/error.h"

static size_t tensors_of(const strew_binding *binding) {
    return binding->table_count ? binding->table_count : binding->tensor != NULL;
}

strew_status formula_variant_start(const strew_formula_call *original,
                                   struct formula_variant *variant) {
    *variant = (struct formula_variant){
        {original->formula, variant->bindings, original->options, variant->destinations},
        .original = original};
    size_t count = 1;
    for (size_t at = 0; original->bindings[at].name; at++)
        count += tensors_of(&original->bindings[at]);
    variant->views = calloc(count, sizeof *variant->views);
    variant->drawn = calloc(count, sizeof *variant->drawn);
    variant->tensors = calloc(count, sizeof *variant->tensors);
    if (!variant->views || !variant->drawn || !variant->tensors)
        return FAIL_NO_MEMORY();
    for (size_t at = 0; original->bindings[at].name; at++) {
        const strew_binding *binding = &original->bindings[at];
        variant->bindings[at] = *binding;
        variant->bindings[at].tensor = binding->tensor ? &variant->tensors[variant->count] : NULL;
        for (size_t i = 0; i < tensors_of(binding); i++)
            TRY(view_check(binding->name, &binding->tensor[i], &variant->views[variant->count++]));
    }
    return STREW_OK;
}

void formula_variant_release(struct formula_variant *variant) {
    free(variant->tensors);
    free(variant->drawn);
    free(variant->views);
}

/* The number of the first axis that has this extent, over all tensors and from 1, or 0. */
static uint64_t first_axis_of(const struct formula_variant *variant, int64_t extent) {
    for (size_t i = 0; i < variant->count; i++)
        for (int axis = 0; axis < variant->views[i].shape.rank; axis++)
            if (variant->views[i].shape.extent[axis] == extent)
                return 1 + i * STREW_MAX_RANK + (uint64_t)axis;
    return 0;
}

/* Some stay, as the text may fix them. Fused kernels change with each set of extents that are 0, 1,
 * short enough to unroll, or huge on either side of the limit of 32-bit groups, so these must be
 * common enough to meet. */
static int64_t draw_extent(struct dice *dice, int64_t extent) {
    enum { LONGEST_UNROLLED = 8, USUAL_SIDES = 3 };
    int64_t few = 2 + dice_roll(dice, LONGEST_UNROLLED - 1);
    const int64_t common[] = {extent, extent, 0, 1, few, few, BELOW_WIDE_GROUPS, INT64_C(1) << 32};
    size_t count = sizeof common / sizeof *common;
    size_t side = (size_t)dice_roll(dice, count + USUAL_SIDES);
    return side < count && common[side] <= dice->longest ? common[side] : dice_extent(dice);
}

/* Some follow the next lower one, as offsets do. */
static int64_t redraw(const struct formula_variant *variant, struct dice dice, int64_t extent) {
    enum { THROWS_PER_EXTENT = 16 };
    if (extent == 1)
        return 1;
    uint64_t first = first_axis_of(variant, extent);
    struct dice own = dice;
    own.throws += THROWS_PER_EXTENT * first;
    if (extent > 2 && first_axis_of(variant, extent - 1) && dice_roll(&own, 2) == 0)
        return redraw(variant, dice, extent - 1) + 1;
    if (dice.number == 0) /* extents that differ must still do so */
        return 2 + 2 * (int64_t)first;
    return draw_extent(&own, extent);
}

/* Whether no tensor has over `max_elements`. */
static bool draw_shapes(struct formula_variant *variant, struct dice dice, int64_t max_elements) {
    /* Widths mostly have dice of their own, since one may equal a length by chance. */
    struct dice inner = dice;
    inner.throws += dice.number % 8 ? UINT64_C(1) << 48 : 0;
    bool fits = true;
    for (size_t i = 0; i < variant->count; i++) {
        struct shape *shape = &variant->drawn[i].shape;
        double elements = 1;
        *shape = variant->views[i].shape;
        for (int axis = 0; axis < shape->rank; axis++) {
            shape->extent[axis] = redraw(variant, axis ? inner : dice, shape->extent[axis]);
            elements *= (double)shape->extent[axis];
        }
        fits &= elements <= (double)max_elements;
    }
    return fits || !max_elements;
}

/* Groups' destinations are a size, and any integer may be one. A real number changes no kernel. */
static void draw_numbers(struct formula_variant *variant, struct dice dice) {
    for (size_t at = 0; variant->bindings[at].name; at++) {
        strew_scalar number = variant->original->bindings[at].number;
        int64_t destinations = variant->original->destinations[at];
        if (number.kind == STREW_SCALAR_INT && (int64_t)number.integer > 1)
            variant->bindings[at].number =
                strew_int(redraw(variant, dice, (int64_t)number.integer));
        if (number.kind == STREW_SCALAR_FLOAT)
            variant->bindings[at].number = strew_float(1);
        variant->destinations[at] = destinations < 0 ? -1 : redraw(variant, dice, destinations);
    }
}

void formula_variant_make(uint64_t number, int64_t max_elements, struct formula_variant *variant) {
    static const size_t alignments[] = {16, 16, 16, 8, 8, 4, 2, 1};
    struct dice dice = {.number = number, .longest = max_elements ? max_elements : INT64_MAX};
    struct dice others = {.number = number, .throws = UINT32_MAX};
    while (!draw_shapes(variant, dice, max_elements) && dice.longest > 1)
        dice_lower_cap(&dice, &others);
    draw_numbers(variant, dice);
    size_t alignment = alignments[dice_roll(&others, sizeof alignments / sizeof *alignments)];
    for (size_t i = 0; i < variant->count; i++) {
        const struct view *view = &variant->views[i];
        struct view *drawn = &variant->drawn[i];
        size_t least = dtype_alignment(view->dtype);
        dice_strides(view, &drawn->shape, &others, drawn->stride);
        variant->tensors[i] = (strew_tensor){
            .dtype = view->dtype,
            .rank = drawn->shape.rank,
            .shape = drawn->shape.extent,
            .strides = drawn->stride,
            .alignment = (uint32_t)(alignment > least ? alignment : least),
        };
    }
}
