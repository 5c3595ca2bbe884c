/* The nodes that move elements: views and gathers. */
#include <string.h>

#include "runtime/base/bad_index.h"
#include "runtime/formula/check/graph.h"

static int too_many_axes(struct graph *graph) {
    return GRAPH_MISTAKE(graph, "a value may have %d axes", MOST_AXES);
}

static int misplaced_length(struct graph *graph) {
    return GRAPH_MISTAKE(graph, "a length from unique must stay on the leading axis");
}

static int array_view(struct graph *graph, const struct node *array, const struct node *view) {
    struct node node = *array;
    struct storage *storage = &node.storage;
    node.shape = view->shape;
    node.is_stored = false;
    memset(storage->stride, 0, sizeof storage->stride);
    for (int axis = 0; axis < array->shape.rank; axis++) {
        int64_t shift = view->start[axis] * array->storage.stride[axis] *
                        (int64_t)strew_dtype_size(storage->dtype);
        if (view->from[axis] >= 0 && node.shape.of[view->from[axis]] > 1)
            storage->stride[view->from[axis]] = array->storage.stride[axis];
        storage->spot.offset += shift;
        storage->alignment = 1 << __builtin_ctzll((uint64_t)shift | (uint64_t)storage->alignment);
    }
    return graph_add(graph, &node);
}

/* A view of such an array would read the tensor as it is now, and not the value that was kept. */
static bool was_overwritten(const struct graph *graph, const struct node *array) {
    for (int i = array->effect_count; i < graph->effect_count; i++)
        if (graph->effects[i].target &&
            written_array(graph, graph->effects[i].target)->storage.spot.name ==
                array->storage.spot.name)
            return true;
    return false;
}

int graph_view(struct graph *graph, int value, const struct extents *shape, const int *from,
               const int64_t *start) {
    const struct node *source = &graph->nodes[value];
    struct node node = {NODE_VIEW, source->type, {value}, .shape = *shape, .dtype = source->dtype};
    bool is_identity = extents_equal(shape, &source->shape) && !source->is_weak;
    if (graph->status != STREW_OK)
        return 0;
    for (int axis = 0; axis < source->shape.rank; axis++) {
        node.from[axis] = from[axis];
        node.start[axis] = start ? start[axis] : 0;
        is_identity &= node.start[axis] == 0 && (from[axis] == axis || shape->of[axis] == 1) &&
                       (from[axis] == axis || from[axis] < 0);
    }
    if (source->shape.length && (node.from[0] != 0 || shape->length != source->shape.length))
        return misplaced_length(graph);
    if (is_identity)
        return value;
    return source->kind == NODE_ARRAY && !was_overwritten(graph, source)
               ? array_view(graph, source, &node)
               : graph_add(graph, &node);
}

void graph_unite(struct graph *graph, struct extents *shape, const struct extents *other) {
    struct extents longer = shape->rank < other->rank ? *other : *shape;
    const struct extents *shorter = shape->rank < other->rank ? shape : other;
    int lead = longer.rank - shorter->rank;
    bool fits = true;
    if (shorter->length && lead > 0)
        misplaced_length(graph);
    for (int axis = lead; axis < longer.rank; axis++) {
        int64_t extent = shorter->of[axis - lead];
        int length = axis == 0 ? shorter->length : 0, own_length = axis == 0 ? longer.length : 0;
        if (longer.of[axis] == 1 && !own_length) {
            longer.of[axis] = extent;
            longer.length = axis == 0 ? length : longer.length;
        } else {
            fits &= (extent == 1 && !length) || (extent == longer.of[axis] && length == own_length);
        }
    }
    if (!fits)
        GRAPH_MISTAKE(
            graph, "the shapes %s and %s do not broadcast%s", extents_format(shape).chars,
            extents_format(other).chars,
            shape->length || other->length ? "; only the device knows a length from unique" : "");
    *shape = longer;
}

int graph_broadcast(struct graph *graph, int value, const struct extents *shape) {
    const struct extents *own = shape_of(graph, value);
    struct extents united = *shape;
    int from[MOST_AXES];
    graph_unite(graph, &united, own);
    if (!extents_equal(&united, shape))
        return GRAPH_MISTAKE(graph, "a value of shape %s does not fit %s",
                             extents_format(own).chars, extents_format(shape).chars);
    for (int axis = 0; axis < own->rank; axis++)
        from[axis] =
            own->of[axis] == 1 && !(axis == 0 && own->length) ? -1 : axis + shape->rank - own->rank;
    return graph_view(graph, value, shape, from, NULL);
}

int graph_trailing(struct graph *graph, int value, int rank) {
    static const int in_order[MOST_AXES] = {0, 1, 2, 3, 4, 5, 6, 7};
    struct extents shape = *shape_of(graph, value);
    while (shape.rank < rank)
        shape.of[shape.rank++] = 1;
    return graph_view(graph, value, &shape, in_order, NULL);
}

int graph_slice(struct graph *graph, int value, int64_t start, int64_t extent, int length) {
    return graph_view(graph, value, &(struct extents){1, length, {extent}}, (int[MOST_AXES]){0},
                      (int64_t[MOST_AXES]){start});
}

int graph_range(struct graph *graph, int64_t extent, int length) {
    return graph_add(graph, &(struct node){NODE_RANGE, STREW_I64, .shape = {1, length, {extent}}});
}

int graph_range_to(struct graph *graph, int length) {
    for (int i = 1; i < graph->node_count && length; i++)
        if (shape_of(graph, i)->length == length)
            return graph_range(graph, shape_of(graph, i)->of[0], length);
    return 0;
}

static int site_here(const struct graph *graph, enum site_kind kind, int value) {
    bool is_u64 = kind == SITE_INDEX && graph->nodes[value].dtype == STREW_U64;
    return site_make(graph->place.line, graph->place.column, is_u64 ? SITE_U64_INDEX : kind);
}

int graph_place(struct graph *graph, int index, int extent, enum reporting reporting) {
    strew_dtype type = graph->nodes[index].type;
    const struct node *size = &graph->nodes[extent];
    if (graph->nodes[index].places && size->is_known && graph->nodes[index].places == size->value)
        return index;
    if (type != STREW_I64)
        return GRAPH_MISTAKE(graph,
                             "an index must be an integer, and this is %s; cast it, as in i64(...)",
                             type == STREW_BOOL ? "a truth value" : "a float");
    struct node node = {NODE_PLACE,
                        STREW_I64,
                        {index, extent},
                        reporting,
                        .shape = *shape_of(graph, index),
                        .site = site_here(graph, SITE_INDEX, index)};
    graph_unite(graph, &node.shape, shape_of(graph, extent));
    for (int i = 0; i < 2; i++)
        if (shape_of(graph, node.args[i])->rank > 0)
            node.args[i] = graph_broadcast(graph, node.args[i], &node.shape);
    return graph_add(graph, &node);
}

int graph_report(struct graph *graph, int place, int value, int extent, int site_kind) {
    return graph_add(graph, &(struct node){NODE_REPORT,
                                           STREW_I64,
                                           {place, value, extent},
                                           .shape = *shape_of(graph, place),
                                           .site = site_here(graph, site_kind, value)});
}

int graph_gather(struct graph *graph, int table, const int *places, int count) {
    struct node *source = &graph->nodes[table];
    struct node node = {NODE_GATHER, source->type, {table}, count, .dtype = source->dtype};
    for (int i = 0; i < count; i++)
        graph_unite(graph, &node.shape, shape_of(graph, places[i]));
    for (int i = 0; i < count; i++)
        node.args[1 + i] = graph_broadcast(graph, places[i], &node.shape);
    if (node.shape.rank + source->shape.rank - count > MOST_AXES)
        return too_many_axes(graph);
    for (int axis = count; axis < source->shape.rank; axis++)
        node.shape.of[node.shape.rank++] = source->shape.of[axis];
    /* Only a pass over it knows which of its rows exist. */
    source->is_stored |= source->shape.length != 0;
    return graph_add(graph, &node);
}

int graph_gather_flat(struct graph *graph, int table, int count, int number) {
    int places[MOST_AXES] = {0};
    for (int axis = count - 1; axis > 0; axis--) {
        int extent = graph_size(graph, shape_of(graph, table)->of[axis]);
        places[axis] = OPERATE(graph, modulo, number, extent);
        number = OPERATE(graph, floor_divide, number, extent); /* which stays negative if it is */
    }
    places[0] = number;
    return graph_gather(graph, table, places, count);
}

int graph_pad(struct graph *graph, int value, int64_t rows, int fill) {
    const struct extents *shape = shape_of(graph, value);
    if (!shape->length)
        return value;
    int row = graph_range(graph, rows, 0), exists = OPERATE(graph, below, row, shape->length);
    int padded = graph_gather_flat(graph, value, 1,
                                   SELECT(graph, exists, row, graph_integer(graph, NO_PLACE)));
    return fill ? SELECT(graph, graph_trailing(graph, exists, shape->rank), padded, fill) : padded;
}
