/* Which values suit a tensor that a formula uses as an index. */
#include <string.h>

#include "api/formula/call.h"
#include "runtime/base/bad_index.h"

static bool is_tensor(const struct graph *graph, int number, int name) {
    const struct node *node = &graph->nodes[number];
    return node->kind == NODE_ARRAY && node->storage.spot.home == IN_TENSOR &&
           node->storage.spot.name == name;
}

static bool is_written_through(const struct graph *graph, int place) {
    for (int i = 0; i < graph->effect_count; i++)
        for (int arg = 1; arg < NODE_ARGS; arg++)
            if (graph->nodes[graph->effects[i].target].args[arg] == place)
                return true;
    for (int i = 1; i < graph->node_count; i++)
        if (graph->nodes[i].kind == NODE_SORT && graph->nodes[i].args[0] == place)
            return true;
    return false;
}

/* The node of what bounds the tensor's values, if this node checks them. Otherwise 0. */
static int bound_of(const struct graph *graph, int number, int name, strew_index_role *role) {
    const struct node *node = &graph->nodes[number];
    if (node->kind == NODE_PLACE && is_tensor(graph, node->args[0], name)) {
        *role = is_written_through(graph, number) ? STREW_INDEX_DESTINATION : STREW_INDEX_SOURCE;
        return node->args[1];
    }
    *role = STREW_INDEX_OFFSETS;
    return node->kind == NODE_REPORT && node->site % SITE_KINDS == SITE_OFFSETS &&
                   is_tensor(graph, node->args[1], name)
               ? node->args[2]
               : 0;
}

/* A row of a list must suit the shortest table. */
static int64_t least_value(const struct formula_task *task, const struct graph *graph, int number) {
    const struct node *node = &graph->nodes[number];
    if (node->kind == NODE_VIEW)
        return least_value(task, graph, node->args[0]);
    int64_t least = node->is_known ? node->value : INT64_MAX;
    for (int64_t i = 0; node->kind == NODE_TABLE && i < task->bound[node->number].count; i++)
        least = task->bound[node->number].lengths[i] < least ? task->bound[node->number].lengths[i]
                                                             : least;
    return least;
}

static void find_range(const struct formula_task *task, const struct graph *graph, int name,
                       strew_index_role *role, int64_t *count) {
    for (int number = 1; number < graph->node_count; number++) {
        strew_index_role own = STREW_INDEX_NONE;
        int bound = bound_of(graph, number, name, &own);
        int64_t least = bound ? least_value(task, graph, bound) : INT64_MAX;
        if (least == INT64_MAX)
            continue;
        *count = *role && *count < least ? *count : least;
        *role = own > *role ? own : *role;
    }
}

strew_status strew_formula_call_range(const strew_formula_call *call, const char *name,
                                      strew_index_role *role, int64_t *count) {
    REQUIRE(call);
    REQUIRE(name);
    REQUIRE(role);
    REQUIRE(count);
    struct checked_formula *checked = NULL;
    struct graph graph;
    int values[MOST_VARIABLES];
    TRY(checked_formula_create(call, &checked));
    strew_status status = formula_check(&checked->task, &graph, values);
    *role = STREW_INDEX_NONE;
    *count = 0;
    for (int position = 0; position < checked->count && status == STREW_OK; position++) {
        if (strcmp(name, checked->parameters[position].name) != 0)
            continue;
        find_range(&checked->task, &graph, position, role, count);
        if (checked->bound[position].kind == BOUND_GROUPS) {
            *role = STREW_INDEX_DESTINATION;
            *count = checked->bound[position].count;
        }
    }
    graph_release(&graph);
    checked_formula_destroy(checked);
    return status;
}
