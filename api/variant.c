#include "api/variant.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "runtime/dtype.h"

struct dice {
    uint64_t number;
    uint64_t throws;
    int64_t longest; /* extent that may be drawn */
};

/* In [0, sides), and always 0 for variant 0. */
static int64_t roll(struct dice *dice, uint64_t sides) {
    dice->throws++;
    return dice->number ? (int64_t)(XXH3_64bits(dice, offsetof(struct dice, longest)) % sides) : 0;
}

/* Extents of 1 drop a dimension, low bits set the width of packs, middling sizes decide what fits
 * in shared memory, and huge ones the widths of keys and offsets. */
static int64_t draw_any_extent(struct dice *dice) {
    static const int64_t small[] = {3, 2, 4, 8, 16};
    static const int64_t low_bits[] = {0, 0, 0, 1, 2, 4, 8};
    static const int huge_bits[] = {20, 24, 30, 30, 32};
    int64_t kind = roll(dice, 4);
    if (kind == 0)
        return small[roll(dice, sizeof small / sizeof *small)];
    if (kind == 1)
        return roll(dice, 16) != 0;
    int64_t bits = kind == 2 ? 5 + roll(dice, 13)
                             : huge_bits[roll(dice, sizeof huge_bits / sizeof *huge_bits)];
    return (INT64_C(1) << bits) + low_bits[roll(dice, sizeof low_bits / sizeof *low_bits)];
}

/* One that is cut short keeps its low bits, if there is room. */
static int64_t draw_extent(struct dice *dice) {
    int64_t extent = draw_any_extent(dice);
    if (extent <= dice->longest)
        return extent;
    return dice->longest < 16 ? dice->longest : dice->longest - ((dice->longest - extent) & 15);
}

/* Rows of no elements stay so: they are how a problem asks for groups alone. */
static void draw_table(const struct checked_call *original, struct dice *dice,
                       struct shape *table) {
    *table = original->views[original->table].shape;
    for (int axis = 0; axis < table->rank; axis++) {
        bool is_addressed =
            axis >= original->first_axis && axis < original->first_axis + original->axis_count;
        if (is_addressed || table->extent[axis] > 0)
            table->extent[axis] = draw_extent(dice);
    }
}

/* The table's axis that an axis of the index runs along, or -1. */
static int shared_axis(const struct checked_call *call, int axis) {
    if (call->form == FORM_SLICES)
        return -1;
    if (axis < call->first_axis)
        return axis;
    return call->form == FORM_ELEMENTS && axis > call->first_axis ? axis + call->axis_count - 1
                                                                  : -1;
}

static void draw_index(const struct checked_call *original, const struct shape *table,
                       struct dice *dice, struct shape *index) {
    *index = original->views[OPERAND_INDEX].shape;
    int drawn_axes = original->form == FORM_ND ? index->rank - 1 : index->rank;
    for (int axis = 0; axis < drawn_axes; axis++) {
        int shared = shared_axis(original, axis);
        int64_t extent = draw_extent(dice);
        if (shared < 0)
            index->extent[axis] = extent;
        else if (index->extent[axis] == original->views[original->table].shape.extent[shared])
            index->extent[axis] = table->extent[shared];
        else /* it covers a corner, which may grow to the whole */
            index->extent[axis] =
                extent < table->extent[shared] ? extent : table->extent[shared] - 1 + roll(dice, 2);
    }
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

/* Keeps broadcasts and directions. A gap between rows may close, as when a crop takes all. */
static void draw_strides(const struct view *original, const struct shape *shape, struct dice *dice,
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
        if (stride != 0 && llabs(stride) != original_span && roll(dice, 4) != 1)
            span += GAP;
        strides[axis] = (int64_t)(stride < 0 ? 0 - span : span);
        span *= (uint64_t)shape->extent[axis];
        if (stride != 0)
            original_span = llabs(stride) * original->shape.extent[axis];
    }
}

/* One for all packed operands, as far as their types allow. */
static size_t draw_alignment(const struct checked_call *original, struct dice *dice) {
    enum operand typed = op_hides_table(original->op) ? OPERAND_OUT : original->table;
    size_t table = dtype_alignment(original->views[typed].dtype);
    size_t gathered = dtype_alignment(original->views[original->gathered].dtype);
    return 16U >> roll(dice, 5 - __builtin_ctzll(table | gathered));
}

/* That of a call without optional operands. It is left empty if the extents are too large. */
static void derive_gathered(const struct checked_call *original,
                            struct shape shapes[TENSOR_COUNT]) {
    const struct shape *table_shape = &shapes[original->table];
    const struct shape *index_shape = &shapes[OPERAND_INDEX];
    struct shape *gathered = &shapes[original->gathered];
    strew_tensor table = {
        .dtype = STREW_U8, .rank = table_shape->rank, .shape = table_shape->extent};
    strew_tensor index = {
        .dtype = STREW_U8, .rank = index_shape->rank, .shape = index_shape->extent};
    strew_options options =
        STREW_OPTIONS(.axis = original->options.axis, .axis_count = original->options.axis_count,
                      .batch_dims = original->options.batch_dims);
    *gathered = original->views[original->gathered].shape;
    memset(gathered->extent, 0, sizeof gathered->extent);
    strew_op op = op_is_softmax(original->op) ? STREW_SCATTER : original->op;
    strew_gathered_shape(&(strew_call){op, &table, &table, &index, NULL, &options}, &gathered->rank,
                         gathered->extent);
}

static void derive_optional(const struct checked_call *original,
                            struct shape shapes[TENSOR_COUNT]) {
    const struct shape *out = &shapes[original->table];
    int axis = original->first_axis;
    shapes[OPERAND_DATA] = shapes[OPERAND_ARG] = shapes[OPERAND_ARRIVALS] = *out;
    shapes[OPERAND_SOURCE] = shapes[OPERAND_WEIGHTS] = shapes[OPERAND_INDEX];
    shapes[OPERAND_ARRIVALS].rank = original->views[OPERAND_ARRIVALS].shape.rank;
    if (original->form != FORM_SLICES)
        return;
    shapes[OPERAND_ARRIVALS].extent[0] = out->extent[axis];
    shapes[OPERAND_OFFSETS] = (struct shape){1, {out->extent[axis] + 1}};
    for (struct shape *weights = &shapes[OPERAND_WEIGHTS];
         weights->rank < original->views[OPERAND_WEIGHTS].shape.rank;)
        weights->extent[weights->rank++] = out->extent[++axis];
}

/* Updates that reach beyond the index's corner may still, as their gradient is then cleared. */
static void derive_gradients(const struct checked_call *original, struct dice *dice,
                             struct shape shapes[TENSOR_COUNT]) {
    const struct shape *whole = &original->views[GRAD_UPDATES].shape;
    for (int axis = 0; axis < whole->rank; axis++)
        if (whole->extent[axis] != original->views[OPERAND_UPDATES].shape.extent[axis])
            shapes[OPERAND_UPDATES].extent[axis] += draw_extent(dice);
    for (int gradient = GRAD_OUT; gradient < TENSOR_COUNT; gradient++)
        shapes[gradient] = shapes[gradient_operand(gradient)];
}

static void draw_shapes(const struct checked_call *original, struct dice *dice,
                        struct shape shapes[TENSOR_COUNT]) {
    draw_table(original, dice, &shapes[original->table]);
    draw_index(original, &shapes[original->table], dice, &shapes[OPERAND_INDEX]);
    if (original->options.source_index) {
        shapes[OPERAND_UPDATES] = shapes[OPERAND_OUT];
        shapes[OPERAND_UPDATES].extent[original->first_axis] = draw_extent(dice);
    } else {
        derive_gathered(original, shapes);
    }
    if (original->direction == DIRECTION_SCATTER)
        derive_optional(original, shapes);
    if (op_hides_table(original->op))
        shapes[OPERAND_OUT] = shapes[OPERAND_UPDATES];
    derive_gradients(original, dice, shapes);
}

static bool shapes_fit(const struct shape shapes[TENSOR_COUNT], int64_t max_elements) {
    for (int operand = 0; operand < TENSOR_COUNT; operand++) {
        double elements = 1; /* which cannot overflow to a small number */
        for (int axis = 0; axis < shapes[operand].rank; axis++)
            elements *= (double)shapes[operand].extent[axis];
        if (elements > (double)max_elements)
            return false;
    }
    return true;
}

/* The same throws again and again, each time with a lower cap on extents. The caps are uneven, so
 * that many variants end close to the limit, where the kernels of the largest tensors are. */
static void draw_shapes_within(const struct checked_call *original, struct dice *dice,
                               int64_t max_elements, struct shape shapes[TENSOR_COUNT]) {
    struct dice caps = {.number = ~dice->number};
    uint64_t start = dice->throws;
    for (dice->longest = max_elements;;) {
        dice->throws = start;
        memset(shapes, 0, TENSOR_COUNT * sizeof *shapes);
        draw_shapes(original, dice, shapes);
        if (dice->longest == 1 || shapes_fit(shapes, max_elements))
            return;
        dice->longest = dice->longest / 2 + roll(&caps, (uint64_t)dice->longest / 4 + 1);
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

    const strew_tensor *tensors[TENSOR_COUNT] = {0};
    for (int operand = 0; operand < TENSOR_COUNT; operand++) {
        const struct view *view = &original->views[operand];
        const struct shape *shape = &variant->shapes[operand];
        if (view->dtype == STREW_DTYPE_NONE)
            continue;
        size_t least = dtype_alignment(view->dtype);
        draw_strides(view, shape, &dice, variant->strides[operand]);
        variant->tensors[operand] = (strew_tensor){
            .dtype = view->dtype,
            .rank = shape->rank,
            .shape = shape->extent,
            .strides = variant->strides[operand],
            .alignment = (uint32_t)(alignment > least ? alignment : least),
        };
        tensors[operand] = &variant->tensors[operand];
    }

    variant->options = original->options;
    variant->options.offsets = tensors[OPERAND_OFFSETS];
    variant->options.source_index = tensors[OPERAND_SOURCE];
    variant->options.weights = tensors[OPERAND_WEIGHTS];
    variant->options.arg = tensors[OPERAND_ARG];
    variant->options.count = tensors[OPERAND_ARRIVALS];
    if (original->options.destinations)
        variant->options.destinations =
            variant->shapes[original->table].extent[original->first_axis];
    variant->gradients =
        STREW_GRADIENTS(.out = tensors[GRAD_OUT], .data = tensors[GRAD_DATA],
                        .updates = tensors[GRAD_UPDATES], .weights = tensors[GRAD_WEIGHTS],
                        .accumulate = original->accumulates);
    variant->options.gradients = tensors[GRAD_OUT] ? &variant->gradients : NULL;
    variant->call = (strew_call){
        .op = original->op,
        .out = tensors[OPERAND_OUT],
        .data = tensors[original->in_place ? OPERAND_OUT : OPERAND_DATA],
        .index = tensors[OPERAND_OFFSETS] ? NULL : tensors[OPERAND_INDEX],
        .updates = tensors[OPERAND_UPDATES],
        .options = &variant->options,
    };
}
