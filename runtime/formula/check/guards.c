/* Bad indices under where=. A guarded place reports only in a pass that knows which entries are
 * kept, and one that fills an array does not. So where a value may go through an array, its places
 * get a check of their own, which computes nothing else. */
#include <stdlib.h>

#include "runtime/base/error.h"
#include "runtime/formula/check/checker.h"

/* The *checks* of a node evaluate the guarded places that it depends on. They broadcast to its
 * shape, and are 0 if there are none. */
struct guard_search {
    struct graph *graph;
    int *checks; /* of each node */
    int tag;     /* keeps them apart from the places that passes may store */
};

static int either(struct graph *graph, int a, int b) {
    return a && b ? OPERATE(graph, either, a, b) : a + b;
}

static int checks_of_view(struct graph *graph, const struct node *view, int checks) {
    const struct extents *own = shape_of(graph, checks);
    struct extents shape = {view->shape.rank, own->length, {1, 1, 1, 1, 1, 1, 1, 1}};
    int from[MOST_AXES];
    int64_t start[MOST_AXES];
    for (int axis = 0; axis < own->rank; axis++) {
        bool varies = own->of[axis] != 1 || (axis == 0 && own->length);
        from[axis] = varies ? view->from[axis] : -1;
        start[axis] = varies ? view->start[axis] : 0;
        if (from[axis] >= 0)
            shape.of[from[axis]] = view->shape.of[from[axis]];
    }
    return graph_view(graph, checks, &shape, from, start);
}

static int checks_of_fold(struct graph *graph, const struct node *fold, int checks) {
    struct node loop = {NODE_FOLD,
                        STREW_I64,
                        {checks},
                        STREW_MAX,
                        .number = fold->number,
                        .shape = *shape_of(graph, checks)};
    if (fold->number < 0 || (fold->number == 0 && loop.shape.length))
        return 0;
    if (loop.shape.rank == 0 || loop.shape.of[fold->number] == 1)
        return checks;
    loop.shape.of[fold->number] = 1;
    return graph_add(graph, &loop);
}

static int checks_of_gather(const struct guard_search *search, const struct node *gather) {
    struct graph *graph = search->graph;
    int checks = 0, table = search->checks[gather->args[0]];
    for (int i = 1; i <= gather->detail; i++)
        checks = either(graph, checks, search->checks[gather->args[i]]);
    checks = checks ? graph_trailing(graph, checks, gather->shape.rank) : 0;
    if (table)
        table = graph_gather(graph, graph_broadcast(graph, table, shape_of(graph, gather->args[0])),
                             gather->args + 1, gather->detail);
    return either(graph, checks, table);
}

static int find_checks(const struct guard_search *search, struct node node) {
    struct graph *graph = search->graph;
    int first = search->checks[node.args[0]], checks = 0;
    if (node.kind == NODE_GATHER)
        return checks_of_gather(search, &node);
    if (node.kind == NODE_VIEW || node.kind == NODE_FOLD)
        return !first ? 0
                      : (node.kind == NODE_VIEW ? checks_of_view : checks_of_fold)(graph, &node,
                                                                                   first);
    for (int i = 0; i < NODE_ARGS && node.kind < NODE_GATHER; i++) {
        int more = search->checks[node.args[i]];
        checks = either(
            graph, checks,
            more && node.kind == NODE_GUARD && i == 1
                ? graph_select(graph, NODE_GUARD, node.args[0], more, graph_integer(graph, 0))
                : more);
    }
    node.number = search->tag;
    return node.kind == NODE_PLACE && node.detail == REPORTS_IF_GUARDED
               ? either(graph, checks, graph_add(graph, &node))
               : checks;
}

void check_kept(struct checker *checker, int value, int kept, bool is_stored) {
    enum { FEW_NODES = 24 }; /* which no pass is too small for */
    struct graph *graph = checker->graph;
    if (!kept || checker->task->options.index.bounds == STREW_BOUNDS_SKIP ||
        graph->status != STREW_OK)
        return;
    struct guard_search search = {graph, calloc((size_t)value + 1, sizeof *search.checks),
                                  graph->node_count};
    if (!search.checks) {
        graph->status = FAIL_NO_MEMORY();
        return;
    }
    search.checks[value] = 1; /* at first they only mark what the value depends on */
    for (int node = value; node > 0; node--)
        for (int i = 0; i < NODE_ARGS && search.checks[node]; i++)
            search.checks[graph->nodes[node].args[i]] = graph->nodes[node].args[i] != 0;
    for (int number = 1, guarded = 0; number <= value; number++) {
        const struct node *node = &graph->nodes[number];
        search.checks[number] = search.checks[number] ? find_checks(&search, *node) : 0;
        guarded += search.checks[number] != 0;
        is_stored |= search.checks[number] &&
                     (node->kind == NODE_FOLD || node->shape.length || guarded > FEW_NODES);
    }
    if (is_stored && search.checks[value])
        graph_add_effect(
            graph, (struct effect){EFFECT_CHECK, .value = graph_select(graph, NODE_GUARD, kept,
                                                                       search.checks[value],
                                                                       graph_integer(graph, 0))});
    free(search.checks);
}
