#include "api/deploy/variant.h"

#include "api/call/shapes.h"
#include "api/deploy/dice.h"
#include "runtime/base/dtype.h"

/* Rows of no elements stay so: they are how a problem asks for groups alone. */
static void draw_table(const struct checked_call *original, struct dice *dice,
                       struct shape *table) {
    *table = original->table;
    for (int axis = 0; axis < table->rank; axis++) {
        bool is_addressed =
            axis >= original->addressing.first_axis &&
            axis < original->addressing.first_axis + original->addressing.axis_count;
        if (is_addressed || table->extent[axis] > 0)
            table->extent[axis] = dice_extent(dice);
    }
}

/* The table's axis that an axis of the index runs along, or -1. */
static int shared_axis(const struct checked_call *call, int axis) {
    if (call->addressing.form == FORM_SLICES)
        return -1;
    if (axis < call->addressing.first_axis)
        return axis;
    return call->addressing.form == FORM_ELEMENTS && axis > call->addressing.first_axis
               ? axis + call->addressing.axis_count - 1
               : -1;
}

static void draw_index(const struct checked_call *original, const struct shape *table,
                       struct dice *dice, struct shape *index) {
    *index = original->views[OPERAND_INDEX].shape;
    int drawn_axes = original->addressing.form == FORM_ND ? index->rank - 1 : index->rank;
    for (int axis = 0; axis < drawn_axes; axis++) {
        int shared = shared_axis(original, axis);
        int64_t extent = dice_extent(dice);
        if (shared < 0)
            index->extent[axis] = extent;
        else if (index->extent[axis] == original->table.extent[shared])
            index->extent[axis] = table->extent[shared];
        else /* it covers a corner, which may grow to the whole */
            index->extent[axis] = extent < table->extent[shared]
                                      ? extent
                                      : table->extent[shared] - 1 + dice_roll(dice, 2);
    }
}

/* One for all packed operands, as far as their types allow. */
static size_t draw_alignment(const struct checked_call *original, struct dice *dice) {
    size_t needed = 0;
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        if (operand_is_packed(operand) && call_has(original, operand))
            needed |= dtype_alignment(original->views[operand].dtype);
    return 16U >> dice_roll(dice, 5 - __builtin_ctzll(needed));
}

/* All follow from a new table and a new index. A source's table has any length, and updates that
 * reach beyond the index's corner may still, as their gradient is then cleared. */
static void draw_shapes(const struct checked_call *original, struct dice *dice,
                        struct shape shapes[TENSOR_COUNT + 1]) {
    struct checked_call drawn = *original;
    draw_table(original, dice, &drawn.table);
    draw_index(original, &drawn.table, dice, &drawn.views[OPERAND_INDEX].shape);
    find_gathered(&drawn);
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        struct shape open = original->views[tensor].shape;
        if (tensor == OPERAND_UPDATES && original->options.source_index)
            open.extent[original->addressing.first_axis] = dice_extent(dice);
        shapes[tensor] = !call_has(original, tensor) ? open
                         : tensor < OPERAND_COUNT    ? call_shape(&drawn, tensor, &open)
                                                     : shapes[TENSORS[tensor].operand];
        for (int axis = 0; tensor == OPERAND_UPDATES && original->op == STREW_SCATTER_ELEMENTS &&
                           axis < open.rank;
             axis++)
            if (open.extent[axis] != original->gathered.extent[axis])
                shapes[tensor].extent[axis] += dice_extent(dice);
    }
    shapes[TENSOR_COUNT] = drawn.table;
}

static bool shapes_fit(const struct shape shapes[TENSOR_COUNT + 1], int64_t max_elements) {
    for (int operand = 0; operand <= TENSOR_COUNT; operand++) {
        double elements = 1; /* which cannot overflow to a small number */
        for (int axis = 0; axis < shapes[operand].rank; axis++)
            elements *= (double)shapes[operand].extent[axis];
        if (elements > (double)max_elements)
            return false;
    }
    return true;
}

/* The same throws again and again, each time with a lower cap on extents. */
static void draw_shapes_within(const struct checked_call *original, struct dice *dice,
                               int64_t max_elements, struct shape shapes[TENSOR_COUNT + 1]) {
    struct dice caps = {.number = ~dice->number};
    uint64_t start = dice->throws;
    for (dice->longest = max_elements;;) {
        dice->throws = start;
        draw_shapes(original, dice, shapes);
        if (dice->longest == 1 || shapes_fit(shapes, max_elements))
            return;
        dice_lower_cap(dice, &caps);
    }
}

void variant_make(const struct checked_call *original, uint64_t number, int64_t max_elements,
                  struct variant *variant) {
    struct dice dice = {.number = number, .longest = INT64_MAX};
    size_t alignment = draw_alignment(original, &dice);
    if (max_elements)
        draw_shapes_within(original, &dice, max_elements, variant->shapes);
    else
        draw_shapes(original, &dice, variant->shapes);

    struct whole_call *whole = &variant->whole;
    *whole = (struct whole_call){{original->op, .options = &whole->options},
                                 original->options,
                                 STREW_GRADIENTS(.accumulate = original->accumulates),
                                 original->reducer};
    for (int operand = 0; operand < TENSOR_COUNT; operand++) {
        const struct view *view = &original->views[operand];
        const struct shape *shape = &variant->shapes[operand];
        if (view->dtype == STREW_DTYPE_NONE)
            continue;
        size_t least = dtype_alignment(view->dtype);
        dice_strides(view, shape, &dice, variant->strides[operand]);
        variant->tensors[operand] = (strew_tensor){
            .dtype = view->dtype,
            .rank = shape->rank,
            .shape = shape->extent,
            .strides = variant->strides[operand],
            .alignment = (uint32_t)(alignment > least ? alignment : least),
        };
        call_set_tensor(whole, operand, &variant->tensors[operand]);
    }
    if (original->in_place)
        whole->call.data = whole->call.out;
    if (original->options.offsets)
        whole->call.index = NULL;
    if (original->options.destinations)
        whole->options.destinations =
            variant->shapes[TENSOR_COUNT].extent[original->addressing.first_axis];
    whole->options.gradients = original->options.gradients ? &whole->gradients : NULL;
    whole->options.reducer = original->options.reducer ? &whole->reducer : NULL;
}
