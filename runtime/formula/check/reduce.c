/* Every reduction, in terms of four folds: sum, product, minimum and maximum. */
#include <math.h>

#include "runtime/formula/check/checker.h"

/* A longer axis is reduced as one long group, which threads can share and which stays accurate. */
static bool is_long_axis(const struct extents *shape, int axis) {
    enum { SHORT = 256, SAFE = 4096, MANY_POINTS = 1 << 16 };
    int64_t extent = shape->of[axis];
    return (axis == 0 && shape->length) || extent > SAFE ||
           (extent > SHORT && extents_size(shape, 0) / extent < MANY_POINTS);
}

/* The last axis usually lies together in memory, so it is best reduced in vectors. That changes the
 * order. */
static bool is_row(const struct graph *graph, const struct extents *shape, int axis) {
    enum { SHORTEST = 8, SAFE = 4096, LONGEST = 1 << 17, MANY_ROWS = 256 };
    int64_t extent = shape->of[axis];
    return !graph->keeps_order && extents_size(shape, axis + 1) == 1 &&
           !(axis == 0 && shape->length) && extent >= SHORTEST &&
           (extent <= SAFE || (extent <= LONGEST && extents_size(shape, 0) / extent >= MANY_ROWS));
}

static int axis_partition(struct graph *graph, const struct extents *shape, int axis) {
    if (is_row(graph, shape, axis))
        return graph_add(graph, &(struct node){NODE_PARTITION, STREW_I64, .detail = true,
                                               .number = shape->of[axis]});
    if (!is_long_axis(shape, axis))
        return 0;
    int offsets = axis == 0 && shape->length
                      ? OPERATE(graph, multiply, graph_range(graph, 2, 0), shape->length)
                      : 0;
    graph->nodes[offsets].is_stored = offsets != 0;
    return graph_add(
        graph, &(struct node){NODE_PARTITION, STREW_I64, {offsets}, .number = shape->of[axis]});
}

static int identity_of(struct graph *graph, strew_reduce reduce, strew_dtype type) {
    if (!is_float_type(type))
        return graph_integer(graph, reduce == STREW_MIN   ? INT64_MAX
                                    : reduce == STREW_MAX ? INT64_MIN
                                                          : reduce == STREW_PROD);
    return graph_real(graph, reduce == STREW_MIN    ? INFINITY
                             : reduce == STREW_MAX  ? -INFINITY
                             : reduce == STREW_PROD ? 1
                                                    : -0.0);
}

/* Along an axis, the result keeps that axis. */
int fold_nodes(struct graph *graph, const struct reducing *reducing, strew_reduce reduce,
               int value) {
    const struct extents whole = *shape_of(graph, reducing->value);
    value = graph_broadcast(
        graph,
        graph->nodes[value].type == STREW_BOOL ? graph_convert(graph, value, STREW_I64) : value,
        &whole);
    if (reducing->kept)
        value = graph_select(graph, NODE_GUARD, reducing->kept, value,
                             identity_of(graph, reduce, graph->nodes[value].type));
    struct node node = {
        NODE_FOLD, graph->nodes[value].type, {value, reducing->by.partition, reducing->stores_in},
        reduce,    .number = reducing->axis, .shape = whole};
    if (reducing->axis >= 0) {
        node.args[1] = axis_partition(graph, &whole, reducing->axis);
        node.shape.of[reducing->axis] = 1;
        node.shape.length = reducing->axis == 0 ? 0 : whole.length;
    } else {
        node.shape = reducing->by.groups;
        for (int axis = reducing->by.entries.rank; axis < whole.rank; axis++)
            node.shape.of[node.shape.rank++] = whole.of[axis];
    }
    return graph_add(graph, &node);
}

/* Gives each entry its group's value. */
static int spread(struct graph *graph, const struct reducing *reducing, int value) {
    return reducing->axis >= 0 ? value : graph_gather(graph, value, &reducing->by.keys, 1);
}

/* It broadcasts against a fold. */
static int arrivals(struct graph *graph, const struct reducing *reducing) {
    const struct extents *shape = shape_of(graph, reducing->value);
    if (reducing->kept)
        return fold_nodes(graph, reducing, STREW_SUM, graph_integer(graph, 1));
    if (reducing->axis >= 0)
        return reducing->axis == 0 ? graph_leading_extent(graph, shape)
                                   : graph_size(graph, shape->of[reducing->axis]);
    return graph_trailing(graph, group_sizes(graph, &reducing->by),
                          shape->rank - reducing->by.entries.rank + 1);
}

/* Each entry's position along the axis, or its row-major number. */
static int ordinals(struct graph *graph, const struct reducing *reducing) {
    const struct extents *shape = shape_of(graph, reducing->value);
    int first = reducing->axis < 0 ? 0 : reducing->axis,
        end = reducing->axis < 0 ? reducing->by.entries.rank : first + 1, number = 0;
    for (int axis = first; axis < end; axis++) {
        int along = graph_trailing(
            graph, graph_range(graph, shape->of[axis], axis == 0 ? shape->length : 0),
            shape->rank - axis);
        number = number
                     ? OPERATE(graph, add,
                               OPERATE(graph, multiply, number, graph_size(graph, shape->of[axis])),
                               along)
                     : along;
    }
    return number;
}

/* The sum of squared deviations. Where it can, it takes one pass: in f64 and from the group's first
 * value, the two sums cancel little however large the mean is. */
static int deviations(struct graph *graph, const struct reducing *reducing, int value, int count) {
    bool is_one_pass =
        reducing->axis < 0 && !reducing->kept && graph->nodes[reducing->value].type == STREW_F32;
    value = graph_convert(graph, value, is_one_pass ? STREW_F64 : graph->nodes[value].type);
    int centre = is_one_pass
                     ? group_end_value(graph, &reducing->by, value, false)
                     : OPERATE(graph, divide, fold_nodes(graph, reducing, STREW_SUM, value), count);
    int offset = OPERATE(graph, subtract, value, spread(graph, reducing, centre));
    int sum = fold_nodes(graph, reducing, STREW_SUM, offset),
        squares = fold_nodes(graph, reducing, STREW_SUM, OPERATE(graph, multiply, offset, offset));
    return graph_operate(graph, OPERATION_relu,
                         OPERATE(graph, subtract, squares,
                                 OPERATE(graph, divide, OPERATE(graph, multiply, sum, sum), count)),
                         0, 0);
}

static int normalise(struct checker *checker, const struct reducing *reducing, int value) {
    struct graph *graph = checker->graph;
    int zero = graph_integer(graph, 0), top = fold_nodes(graph, reducing, STREW_MAX, value);
    top = SELECT(graph, OPERATE(graph, equal, top, graph_real(graph, -INFINITY)), zero, top);
    graph->must_repeat |= reducing->axis >= 0;
    int lowered = OPERATE(graph, subtract, value, spread(graph, reducing, top));
    int exponentials = OPERATE(graph, exp, lowered, 0),
        total = fold_nodes(graph, reducing, STREW_SUM, exponentials);
    if (reducing->function == FUNCTION_logsumexp)
        return SELECT(graph, OPERATE(graph, equal, top, graph_real(graph, INFINITY)), top,
                      OPERATE(graph, add, top, OPERATE(graph, log, total, 0)));
    total = SELECT(graph, OPERATE(graph, equal, total, zero), graph_integer(graph, 1),
                   total); /* a group of only -inf */
    int result = reducing->function == FUNCTION_softmax
                     ? OPERATE(graph, divide, exponentials, spread(graph, reducing, total))
                     : OPERATE(graph, subtract, lowered,
                               spread(graph, reducing, OPERATE(graph, log, total, 0)));
    if (reducing->axis < 0)
        result = SELECT(graph,
                        graph_trailing(graph, OPERATE(graph, at_least, reducing->by.keys, zero),
                                       shape_of(graph, value)->rank),
                        result, zero);
    if (reducing->kept)
        return graph_select(graph, NODE_GUARD, reducing->kept, result, zero);
    struct provenance_note note = {result, NOTE_SOFTMAX, *reducing};
    note.reducing.value = exponentials;
    if (reducing->function == FUNCTION_softmax && reducing->axis < 0)
        note_add(checker, &note);
    return result;
}

/* If `share` is a softmax by the same groups, or a view that keeps its entries, the same of its
 * exponentials. */
static int unnormalised(const struct checker *checker, const struct reducing *reducing, int share,
                        int views_left) {
    const struct provenance_note *note = note_find(checker, share, NOTE_SOFTMAX);
    const struct node *view = &checker->graph->nodes[share];
    if (note)
        return note->reducing.by.partition == reducing->by.partition ? note->reducing.value : 0;
    bool keeps_entries = view->kind == NODE_VIEW && views_left > 0;
    for (int axis = 0; keeps_entries && axis < reducing->by.entries.rank; axis++)
        keeps_entries = view->from[axis] == axis && view->start[axis] == 0;
    int inner = keeps_entries ? unnormalised(checker, reducing, view->args[0], views_left - 1) : 0;
    return inner ? graph_view(checker->graph, inner, &view->shape, view->from, view->start) : 0;
}

/* A sum that a softmax weights divides once at the end, so the softmax needs no pass for its own
 * sum. */
static int sum_nodes(const struct checker *checker, const struct reducing *reducing) {
    struct graph *graph = checker->graph;
    const struct node *product = &graph->nodes[reducing->value];
    bool is_product = product->kind == NODE_OPERATION && product->detail == OPERATION_multiply &&
                      reducing->axis < 0 && !reducing->kept;
    for (int side = 0; side < 2 && is_product; side++) {
        int weights = unnormalised(checker, reducing, product->args[side], 2);
        if (!weights)
            continue;
        int total = fold_nodes(graph, reducing, STREW_SUM, weights);
        int weighted = fold_nodes(graph, reducing, STREW_SUM,
                                  OPERATE(graph, multiply, weights, product->args[!side]));
        return SELECT(graph, OPERATE(graph, equal, total, graph_integer(graph, 0)), weighted,
                      OPERATE(graph, divide, weighted, total));
    }
    return fold_nodes(graph, reducing, STREW_SUM, reducing->value);
}

int reduce_nodes(struct checker *checker, const struct reducing *reducing) {
    struct graph *graph = checker->graph;
    enum function function = reducing->function;
    int value = reducing->value, count = arrivals(graph, reducing),
        fewest = graph_integer(graph, 0), empty = fewest, result = 0;
    strew_dtype type = graph->nodes[value].type, real_type = type == STREW_F64 ? type : STREW_F32;
    int exact = is_float_type(type) ? value : graph_convert(graph, value, STREW_F64);
    strew_reduce extreme =
        function == FUNCTION_min || function == FUNCTION_argmin ? STREW_MIN : STREW_MAX;
    switch (function) {
    case FUNCTION_count:
        return graph_broadcast(graph, count,
                               shape_of(graph, fold_nodes(graph, reducing, STREW_SUM, value)));
    case FUNCTION_sum:
        result = sum_nodes(checker, reducing);
        break;
    case FUNCTION_prod:
    case FUNCTION_min:
    case FUNCTION_max:
        result =
            fold_nodes(graph, reducing, function == FUNCTION_prod ? STREW_PROD : extreme, value);
        break;
    case FUNCTION_mean:
        result = graph_convert(
            graph, OPERATE(graph, divide, fold_nodes(graph, reducing, STREW_SUM, exact), count),
            real_type);
        break;
    case FUNCTION_var:
    case FUNCTION_std:
        fewest = OPERATE(graph, maximum, reducing->ddof, fewest);
        result = OPERATE(graph, divide, deviations(graph, reducing, exact, count),
                         OPERATE(graph, subtract, count, reducing->ddof));
        result = graph_convert(
            graph, function == FUNCTION_std ? OPERATE(graph, sqrt, result, 0) : result, real_type);
        break;
    case FUNCTION_argmin:
    case FUNCTION_argmax:
        graph->nodes[value].is_shared = true;
        result = OPERATE(graph, ties, value,
                         spread(graph, reducing, fold_nodes(graph, reducing, extreme, value)));
        result = fold_nodes(
            graph, reducing, STREW_MIN,
            SELECT(graph, result, ordinals(graph, reducing), graph_integer(graph, INT64_MAX)));
        empty = graph_integer(graph, -1);
        break;
    default:
        graph->nodes[value].is_shared = true;
        result = normalise(checker, reducing, graph_convert(graph, value, real_type));
        if (function != FUNCTION_logsumexp)
            return result;
    }
    int is_reached = OPERATE(graph, above, count, fewest);
    bool is_sure = graph->nodes[is_reached].is_known && !graph->nodes[is_reached].numbers &&
                   graph->nodes[is_reached].value;
    return is_sure ? result : SELECT(graph, is_reached, result, empty);
}
