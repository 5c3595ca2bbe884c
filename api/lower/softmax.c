#include "api/lower/softmax.h"

#include <string.h>

#include "runtime/base/bad_index.h"
#include "runtime/formula/check/checker.h"
#include "runtime/formula/plan/plan.h"

/* A call's axes as a formula wants them: those of the entries, and then the others. Neighbours that
 * all tensors cross evenly are one. */
struct arrangement {
    int count, entry_count;
    int64_t extent[STREW_MAX_RANK + 1];
    int64_t stride[STREW_MAX_RANK + 1][TENSOR_COUNT];
};

struct softmax {
    const struct checked_call *call;
    struct graph *graph;
    struct arrangement axes;
    strew_dtype real; /* what it computes in */
    struct reducing reducing;
};

/* The tensor's own axis for one of the updates', or -1. */
static int own_axis(const struct checked_call *call, int tensor, int axis) {
    int first = call->addressing.first_axis, rank = call->views[OPERAND_INDEX].shape.rank;
    bool is_of_entries = axis >= first && axis < first + rank;
    switch (call_has(call, tensor) ? call_layout(call, tensor) : LIKE_OFFSETS) {
    case LIKE_GATHERED:
        return axis;
    case LIKE_INDEX:
        return is_of_entries ? axis - first : -1;
    case LIKE_TABLE:
        return is_of_entries ? -1 : axis < first ? axis : axis - rank + 1;
    default:
        return -1;
    }
}

static void arrange_axis(const struct checked_call *call, int axis, struct arrangement *axes) {
    int64_t extent = call->gathered.extent[axis], *stride = axes->stride[axes->count];
    bool merges = axes->count > axes->entry_count;
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        stride[tensor] = own_axis(call, tensor, axis) < 0
                             ? 0
                             : call->views[tensor].stride[own_axis(call, tensor, axis)];
        merges = merges && axes->stride[axes->count - 1][tensor] == stride[tensor] * extent;
    }
    if (merges && extent != 1) {
        axes->extent[axes->count - 1] *= extent;
        memcpy(axes->stride[axes->count - 1], stride, sizeof *axes->stride);
    } else if (extent != 1) {
        axes->extent[axes->count++] = extent;
    }
}

static void arrange(const struct checked_call *call, struct arrangement *axes) {
    int first = call->addressing.first_axis, end = first + call->views[OPERAND_INDEX].shape.rank;
    for (int axis = first; axis < end; axis++)
        arrange_axis(call, axis, axes);
    if (axes->count == 0)
        axes->extent[axes->count++] = 1;
    axes->entry_count = axes->count;
    for (int axis = 0; axis < call->gathered.rank; axis++)
        if (axis < first || axis >= end)
            arrange_axis(call, axis, axes);
}

/* Of a tensor's own axes. */
struct strided {
    int rank, leading_rank;
    int64_t extent[STREW_MAX_RANK + 1], stride[STREW_MAX_RANK + 1];
};

static struct strided strided_of(const struct softmax *softmax, int tensor) {
    const struct checked_call *call = softmax->call;
    const struct arrangement *axes = &softmax->axes;
    enum layout layout = call_layout(call, tensor);
    struct strided own = {.leading_rank = layout == LIKE_TABLE ? 1 : axes->entry_count};
    if (layout == LIKE_TABLE) {
        own.extent[0] = call_places(call);
        own.stride[own.rank++] = call->views[tensor].stride[call->addressing.first_axis];
    }
    for (int axis = layout == LIKE_TABLE ? axes->entry_count : 0;
         axis < (layout == LIKE_INDEX ? axes->entry_count : axes->count); axis++) {
        own.extent[own.rank] = axes->extent[axis];
        own.stride[own.rank++] = axes->stride[axis][tensor];
    }
    return own;
}

static int array_node(const struct softmax *softmax, int tensor, const struct strided *own,
                      int64_t offset) {
    const struct view *view = &softmax->call->views[tensor];
    struct node node = {
        NODE_ARRAY, working_type(view->dtype), .shape.rank = own->rank, .dtype = view->dtype,
        .storage = {{IN_TENSOR, tensor, offset},
                    view->dtype,
                    offset ? (int)strew_dtype_size(view->dtype) : (int)view->alignment,
                    {0}}};
    memcpy(node.shape.of, own->extent, (size_t)own->rank * sizeof *own->extent);
    memcpy(node.storage.stride, own->stride, (size_t)own->rank * sizeof *own->stride);
    return graph_add(softmax->graph, &node);
}

/* The offsets of the points of some axes, in row-major order. */
static int offsets_along(struct graph *graph, const struct strided *own, int first, int end) {
    int64_t points = 1;
    for (int axis = first; axis < end; axis++)
        points *= own->extent[axis];
    int rest = graph_range(graph, points, 0),
        offsets = OPERATE(graph, multiply, rest, graph_integer(graph, 0));
    for (int axis = end - 1; axis >= first; axis--) {
        int extent = graph_size(graph, own->extent[axis]);
        offsets = OPERATE(graph, add, offsets,
                          OPERATE(graph, multiply, OPERATE(graph, modulo, rest, extent),
                                  graph_size(graph, own->stride[axis])));
        rest = OPERATE(graph, floor_divide, rest, extent);
    }
    return offsets;
}

/* With more axes than a formula has, a tensor is two axes gathered from all the memory that it
 * spans. */
static int tensor_node(const struct softmax *softmax, int tensor) {
    struct graph *graph = softmax->graph;
    const struct view *view = &softmax->call->views[tensor];
    struct strided own = strided_of(softmax, tensor);
    if (softmax->axes.count <= MOST_AXES)
        return array_node(softmax, tensor, &own, 0);
    int64_t size = (int64_t)strew_dtype_size(view->dtype);
    int span =
        array_node(softmax, tensor, &(struct strided){1, 1, {(view->high - view->low) / size}, {1}},
                   view->low);
    int offsets = OPERATE(graph, subtract, offsets_along(graph, &own, 0, own.leading_rank),
                          graph_size(graph, view->low / size));
    if (tensor != OPERAND_INDEX)
        offsets = OPERATE(graph, add, graph_trailing(graph, offsets, 2),
                          offsets_along(graph, &own, own.leading_rank, own.rank));
    return graph_gather(graph, span, &offsets, 1);
}

static int read_real(const struct softmax *softmax, int tensor) {
    return graph_convert(softmax->graph, tensor_node(softmax, tensor), softmax->real);
}

static struct grouping_nodes group_entries(const struct softmax *softmax,
                                           const struct extents *shape) {
    const struct checked_call *call = softmax->call;
    struct graph *graph = softmax->graph;
    const struct view *offsets = &call->views[OPERAND_OFFSETS];
    if (offsets->dtype)
        return group_by_offsets(
            graph,
            array_node(softmax, OPERAND_OFFSETS,
                       &(struct strided){1, 1, {offsets->shape.extent[0]}, {offsets->stride[0]}},
                       0),
            shape->of[0]);
    if (!call->options.groups)
        return group_by_keys(graph,
                             graph_place(graph, tensor_node(softmax, OPERAND_INDEX),
                                         graph_size(graph, call_places(call)), REPORTS_ALWAYS),
                             call_places(call));
    struct bound groups = {BOUND_GROUPS, *shape, .storage.spot.name = NAME_OF_GROUPS,
                           .storage.dtype = call->views[OPERAND_INDEX].dtype,
                           .count = call_places(call)};
    groups.shape.rank = softmax->axes.count <= MOST_AXES ? softmax->axes.entry_count : 1;
    return group_as_prepared(graph, &groups);
}

/* `where` may be 0. */
static void store(const struct softmax *softmax, int tensor, int value, int where) {
    struct graph *graph = softmax->graph;
    int target = tensor_node(softmax, tensor);
    const struct node *cells = &graph->nodes[target];
    graph_add_effect(
        graph,
        (struct effect){
            EFFECT_STORE, target,
            graph_broadcast(graph, graph_storable(graph, value, cells->dtype), &cells->shape),
            where ? graph_broadcast(graph, where, &cells->shape) : 0, .reduce = STREW_ASSIGN});
}

static int reduce(struct softmax *softmax, enum function function) {
    struct provenance_note note;
    softmax->reducing.function = function;
    return reduce_nodes(&(struct checker){.graph = softmax->graph, .notes = &note},
                        &softmax->reducing);
}

static strew_status store_logsumexp(struct softmax *softmax) {
    struct graph *graph = softmax->graph;
    strew_scalar fill = softmax->call->options.fill;
    double value = 0;
    if (fill.kind && strew_scalar_store(fill, STREW_F64, &value) != STREW_OK)
        return REFUSE("fill: %s", strew_last_error());
    int totals = reduce(softmax, FUNCTION_logsumexp),
        is_reached = OPERATE(graph, above, group_sizes(graph, &softmax->reducing.by),
                             graph_integer(graph, 0));
    store(softmax, OPERAND_OUT,
          SELECT(graph, graph_trailing(graph, is_reached, shape_of(graph, totals)->rank), totals,
                 graph_real(graph, value)),
          0);
    return STREW_OK;
}

static int slope_of(struct softmax *softmax) {
    struct graph *graph = softmax->graph;
    const struct reducing *reducing = &softmax->reducing;
    int g = read_real(softmax, GRAD_OUT);
    /* exp(x - out) would be spoilt by the rounding of a large out. */
    if (softmax->call->op == STREW_LOGSUMEXP)
        return OPERATE(graph, multiply, reduce(softmax, FUNCTION_softmax),
                       graph_gather(graph, g, &reducing->by.keys, 1));
    bool is_log = softmax->call->op == STREW_LOG_SOFTMAX;
    int out = reducing->value, sums = fold_nodes(graph, reducing, STREW_SUM,
                                                 is_log ? g : OPERATE(graph, multiply, out, g));
    sums = graph_gather(graph, sums, &reducing->by.keys, 1);
    return is_log ? OPERATE(graph, subtract, g,
                            OPERATE(graph, multiply, OPERATE(graph, exp, out, 0), sums))
                  : OPERATE(graph, multiply, OPERATE(graph, subtract, g, sums), out);
}

static void store_gradient(struct softmax *softmax) {
    struct graph *graph = softmax->graph;
    int slope = slope_of(softmax), zero = graph_integer(graph, 0);
    int arrives = graph_trailing(graph, OPERATE(graph, at_least, softmax->reducing.by.keys, zero),
                                 shape_of(graph, slope)->rank);
    if (softmax->call->accumulates)
        store(softmax, GRAD_UPDATES, OPERATE(graph, add, read_real(softmax, GRAD_UPDATES), slope),
              arrives);
    else
        store(softmax, GRAD_UPDATES, SELECT(graph, arrives, slope, zero), 0);
}

static strew_status build_graph(struct softmax *softmax) {
    const struct checked_call *call = softmax->call;
    struct graph *graph = softmax->graph;
    TRY(graph_start(graph));
    graph->place = (struct text_place){LINE_OF_OPERATIONS,
                                       site_column_of(call->op, call->addressing.first_axis)};
    arrange(call, &softmax->axes);
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++)
        softmax->real = call->views[tensor].dtype == STREW_F64 ? STREW_F64 : softmax->real;
    bool needs_out = call_has(call, GRAD_OUT) && call->op != STREW_LOGSUMEXP;
    int value = read_real(softmax, needs_out ? OPERAND_OUT : OPERAND_UPDATES);
    softmax->reducing = (struct reducing){
        .value = value, .axis = -1, .by = group_entries(softmax, shape_of(graph, value))};
    if (call_has(call, GRAD_OUT))
        store_gradient(softmax);
    else if (call->op == STREW_LOGSUMEXP)
        TRY(store_logsumexp(softmax));
    else
        store(softmax, OPERAND_OUT,
              reduce(softmax, call->op == STREW_SOFTMAX ? FUNCTION_softmax : FUNCTION_log_softmax),
              0);
    return graph->status;
}

strew_status softmax_plan(const struct checked_call *call, struct passes *passes) {
    struct graph graph;
    struct softmax softmax = {call, &graph, .real = STREW_F32};
    strew_status status = build_graph(&softmax);
    if (status == STREW_OK)
        status = formula_plan_graph(&(struct formula_task){.options.index = call->options.index},
                                    &graph, passes);
    passes->uses |= passes->writes;
    graph_release(&graph);
    return status;
}
