/* A write through a subscript, as a value: the table with its cells changed. */
#include "runtime/base/bad_index.h"
#include "runtime/formula/check/checker.h"

int flatten_places(struct graph *graph, const struct node *gather, int64_t *size) {
    struct extents addressed = *shape_of(graph, gather->args[0]);
    int key = gather->args[1], none = graph_integer(graph, NO_PLACE);
    for (int i = 1; i < gather->detail; i++) {
        int place = gather->args[1 + i], zero = graph_integer(graph, 0);
        int flat = OPERATE(
            graph, add, OPERATE(graph, multiply, key, graph_size(graph, addressed.of[i])), place);
        key = SELECT(graph, OPERATE(graph, at_least, OPERATE(graph, either, key, place), zero),
                     flat, none);
    }
    addressed.rank = gather->detail;
    *size = extents_size(&addressed, 0);
    return graph_pad(graph, key, shape_of(graph, key)->of[0], none);
}

int combine_writes(struct graph *graph, struct reducing reducing, int *operation) {
    reducing.value = graph_pad(graph, reducing.value, shape_of(graph, reducing.value)->of[0], 0);
    if (*operation == ASSIGNS)
        return group_end_value(graph, &reducing.by, reducing.value, true);
    if (*operation == OPERATION_subtract) { /* so that zeros get the signs of one at a time */
        reducing.value = OPERATE(graph, negate, reducing.value, 0);
        *operation = OPERATION_add;
    }
    return fold_nodes(graph, &reducing, *operation == OPERATION_multiply ? STREW_PROD : STREW_SUM,
                      reducing.value);
}

/* The coordinate along one axis, shaped to broadcast against the first `rank`. */
static int coordinate(struct graph *graph, const struct extents *shape, int axis, int rank) {
    return graph_trailing(graph, graph_range(graph, shape->of[axis], axis ? 0 : shape->length),
                          rank - axis);
}

static int apply_write(struct graph *graph, int operation, int old, int value) {
    return operation == ASSIGNS ? value : graph_operate(graph, operation, old, value, 0);
}

/* The table of a gather, after a write to the cells that it reads. */
static int with_places_written(struct graph *graph, const struct node *gather, int operation,
                               int value) {
    int64_t size = 0;
    int table = gather->args[0], keys = flatten_places(graph, gather, &size), group = 0;
    const struct extents *shape = shape_of(graph, table);
    if (shape_of(graph, keys)->rank == 0) { /* one entry, which needs an axis to be sorted */
        struct extents one = {gather->shape.rank + 1, 0, {1}};
        for (int axis = 1; axis < one.rank; axis++)
            one.of[axis] = gather->shape.of[axis - 1];
        keys = graph_trailing(graph, keys, 1);
        value = graph_broadcast(graph, value, &one);
    }
    struct reducing reducing = {.value = value, .axis = -1, .by = group_by_keys(graph, keys, size)};
    int totals = combine_writes(graph, reducing, &operation),
        is_reached =
            OPERATE(graph, above, group_sizes(graph, &reducing.by), graph_integer(graph, 0));
    if (gather->detail > 1 || shape->length) {
        for (int axis = 0; axis < gather->detail; axis++) {
            int along = coordinate(graph, shape, axis, gather->detail);
            group =
                axis ? OPERATE(graph, add,
                               OPERATE(graph, multiply, group, graph_size(graph, shape->of[axis])),
                               along)
                     : along;
        }
        totals = graph_gather(graph, totals, &group, 1);
        is_reached = graph_gather(graph, is_reached, &group, 1);
    }
    return SELECT(graph, graph_trailing(graph, is_reached, shape->rank),
                  apply_write(graph, operation, table, totals), table);
}

/* The table, with `part` in place of the subscript's view of it. */
static int with_view_replaced(struct graph *graph, int table, const struct subscript *subscript,
                              int part) {
    const struct extents *shape = shape_of(graph, table), *view = shape_of(graph, part);
    int zero = graph_integer(graph, 0), is_inside = OPERATE(graph, equal, zero, zero),
        places[MOST_AXES];
    for (int axis = 0; axis < MOST_AXES; axis++)
        places[axis] = zero;
    for (int axis = 0; axis < shape->rank; axis++) {
        int own = subscript->from[axis], at = coordinate(graph, shape, axis, shape->rank);
        int64_t extent = own < 0 ? 1 : view->of[own];
        if (extent < shape->of[axis]) {
            at = OPERATE(graph, subtract, at, graph_size(graph, subscript->start[axis]));
            at = SELECT(graph, OPERATE(graph, below, at, graph_size(graph, extent)), at,
                        graph_integer(graph, NO_PLACE));
            is_inside = OPERATE(graph, both, is_inside, OPERATE(graph, at_least, at, zero));
        }
        if (own >= 0)
            places[own] = at;
    }
    return SELECT(graph, is_inside,
                  view->rank ? graph_gather(graph, part, places, view->rank) : part, table);
}

int updated(struct checker *checker, int table, int target, int operation, int value) {
    const struct phrase *phrases = checker->syntax->phrases;
    struct graph *graph = checker->graph;
    struct subscript subscript = {0};
    check_keys(checker, table, phrases[phrases[target].first].next, &subscript);
    int cells = checker->findings[target].node = subscript_cells(graph, &subscript);
    /* The type is that of `+`, and entries are summed in it. */
    int both = operation == ASSIGNS ? SELECT(graph, graph_integer(graph, 1), value, cells)
                                    : OPERATE(graph, add, cells, value);
    value = graph_broadcast(graph, graph_convert(graph, value, graph->nodes[both].type),
                            shape_of(graph, cells));
    if (graph->status != STREW_OK)
        return 0;
    int part = subscript.count ? with_places_written(graph, &graph->nodes[cells], operation, value)
                               : apply_write(graph, operation, cells, value);
    return subscript.table == table ? part : with_view_replaced(graph, table, &subscript, part);
}
