/* Every node is fused into whatever uses it, unless a rule here puts it into an array. */
#include "runtime/formula/check/narrow.h"
#include "runtime/formula/plan/planner.h"

enum {
    MOST_WEIGHT = 400
}; /* of a write, which bounds its terms, its words and the planner's recursion */

bool may_scatter(const struct formula_planner *planner, const struct node *node) {
    const struct graph *graph = planner->graph;
    return node->kind == NODE_SCATTER && graph->nodes[node->args[3]].reductions == 1 &&
           extents_size(&node->shape, 0) > 0 && extents_size(shape_of(graph, node->args[1]), 0) > 0;
}

bool is_better_scattered(const struct formula_planner *planner, const struct node *node) {
    const struct graph *graph = planner->graph;
    return may_scatter(planner, node) &&
           has_narrow_rows(graph, node->args[1], shape_of(graph, node->args[2])->rank) &&
           (!planner->task->options.deterministic ||
            graph->nodes[node->args[1]].kind == NODE_ARRAY);
}

int inputs_of(const struct formula_planner *planner, int number, int inputs[NODE_ARGS + 1]) {
    const struct node *node = &planner->graph->nodes[number];
    int count = 0;
    for (int i = 0; i < NODE_ARGS; i++) {
        bool is_unused = node->kind == NODE_SCATTER &&
                         (planner->facts[number].is_scattered ? i == 0 || i == 3 : i > 0);
        bool is_written = node->kind == NODE_FOLD && i == 2;
        if (node->args[i] && !is_unused && !is_written)
            inputs[count++] = node->args[i];
    }
    inputs[count] = node->shape.length;
    return count + (node->shape.length != 0);
}

/* Whether a pass over the node's shape is one over the groups of its input's folds. */
static bool keeps_groups(const struct formula_planner *planner, const struct node *node,
                         int input) {
    const struct graph *graph = planner->graph;
    const struct extents *shape = shape_of(graph, input);
    bool is_one_group = !graph->nodes[planner->facts[input].partition].args[2];
    if (node->kind == NODE_FOLD || node->kind == NODE_GATHER || node->kind == NODE_SORT ||
        extents_size(shape, 0) != extents_size(&node->shape, 0))
        return false;
    return node->kind != NODE_VIEW || is_one_group ||
           (node->from[0] == 0 && node->shape.of[0] == shape->of[0]);
}

static bool must_be_stored(const struct formula_planner *planner, const struct node *node,
                           const struct facts *so_far, int input) {
    const struct facts *facts = &planner->facts[input];
    if (facts->needs_group || is_in_array(planner, input) ||
        planner->graph->nodes[input].kind == NODE_PARTITION)
        return false;
    if (facts->partition && (so_far->needs_group || !keeps_groups(planner, node, input) ||
                             (so_far->partition && so_far->partition != facts->partition)))
        return true;
    bool is_repeated =
        extents_size(shape_of(planner->graph, input), 0) < extents_size(&node->shape, 0);
    return (is_repeated && facts->loop_steps > FEW_LOOP_STEPS) ||
           (so_far->weight + facts->weight > MOST_WEIGHT && facts->weight > MOST_WEIGHT / 16);
}

static void gather_facts(struct formula_planner *planner, int number) {
    const struct node *node = &planner->graph->nodes[number];
    struct facts *own = &planner->facts[number];
    int inputs[NODE_ARGS + 1], count = inputs_of(planner, number, inputs);
    *own = (struct facts){.is_scattered = own->is_scattered,
                          .feeds_groups = own->feeds_groups,
                          .weight = 1,
                          .last_use = own->last_use};
    for (int i = 0; i < count; i++)
        own->needs_group |= planner->facts[inputs[i]].needs_group;
    for (int i = 0; i < count; i++) {
        if (must_be_stored(planner, node, own, inputs[i]))
            put_in_scratch(planner, inputs[i]);
        const struct facts *input = &planner->facts[inputs[i]];
        own->weight += node->kind == NODE_PARTITION ? 0 : input->weight;
        own->loop_steps += input->loop_steps < MOST_ELEMENTS ? input->loop_steps : 0;
        own->reads |= input->reads;
        own->after = input->after > own->after ? input->after : own->after;
        own->is_rotated |=
            input->is_rotated && node->kind != NODE_PARTITION && node->kind != NODE_GATHER;
        own->partition = input->partition ? input->partition : own->partition;
    }
    own->needs_group = node->kind == NODE_KEYS ? node->detail == KEYS_OF_UNIQUE
                                               : own->needs_group && node->kind != NODE_FOLD &&
                                                     node->kind != NODE_PARTITION;
    own->weight += node->kind == NODE_TABLE ? (int)planner->task->bound[node->number].count / 2 : 0;
    /* These have a word for each axis. */
    own->weight += node->kind == NODE_PLACE || node->kind == NODE_REPORT || node->kind == NODE_VIEW
                       ? node->shape.rank
                       : 0;
    if (node->kind != NODE_FOLD)
        return;
    own->weight += 16; /* which bounds how deep loops nest */
    own->partition = node->args[1];
    own->loop_steps = node->args[1] ? 0
                                    : (own->loop_steps + 1) *
                                          shape_of(planner->graph, node->args[0])->of[node->number];
}

static bool sums_rows_of_groups(const struct formula_planner *planner, const struct node *node) {
    const struct node *nodes = planner->graph->nodes;
    const struct facts *value = &planner->facts[node->args[0]];
    return planner->task->adds_atomically && node->kind == NODE_FOLD && node->detail == STREW_SUM &&
           nodes[node->args[1]].detail && nodes[value->partition].args[2] && node->number > 0 &&
           !planner->graph->must_repeat && extents_size(&node->shape, 0) > 0;
}

/* The pass over the groups adds up its own rows, which then need no scratch. */
static void add_rows_atomically(struct formula_planner *planner, int number) {
    const struct node *node = &planner->graph->nodes[number];
    struct storage sums = new_scratch(planner, &node->shape, node->type);
    uint64_t minus_zero = UINT64_C(1) << (8 * strew_dtype_size(node->type) - 1);
    add_fill(planner, &node->shape, &sums, is_float_type(node->type) ? minus_zero : 0);
    run_fusion(planner, &(struct fusion){{{{EFFECT_ADD, .value = node->args[0]}, sums}},
                                         1,
                                         *shape_of(planner->graph, node->args[0]),
                                         planner->facts[node->args[0]].partition,
                                         false});
    set_storage(planner, number, sums);
}

static bool is_better_stored_once(const struct formula_planner *planner, int number) {
    const struct facts *facts = &planner->facts[number];
    bool reduces_rows =
        planner->graph->nodes[facts->partition].detail; /* which no pass over groups can */
    return planner->graph->nodes[number].is_shared &&
           (facts->loop_steps > FEW_LOOP_STEPS || (reduces_rows && facts->feeds_groups));
}

static void plan_node(struct formula_planner *planner, int number) {
    const struct node *node = &planner->graph->nodes[number];
    if (sums_rows_of_groups(planner, node)) {
        add_rows_atomically(planner, number);
        return;
    }
    gather_facts(planner, number);
    const struct facts *facts = &planner->facts[number];
    if (node->kind == NODE_ARRAY) {
        set_storage(planner, number, node->storage);
    } else if (node->kind == NODE_SORT) {
        if (!is_plain_place(planner, node->args[0]))
            put_in_scratch(planner, node->args[0]);
        add_sort(planner, number);
    } else if (facts->is_scattered) {
        struct storage out = new_scratch(planner, &node->shape, node->type);
        scatter_node_to(planner, node, out);
        set_storage(planner, number, out);
    } else if (!facts->needs_group && (node->is_stored || is_better_stored_once(planner, number))) {
        put_in_scratch(planner, number);
    }
}

void prepare_roots(struct formula_planner *planner, const int *roots, int root_count) {
    struct facts *facts = planner->facts;
    int last = 0, inputs[NODE_ARGS + 1];
    for (int i = 0; i < root_count; i++) {
        facts[roots[i]].is_needed = true;
        last = roots[i] > last ? roots[i] : last;
    }
    for (int node = last; node > 0; node--) {
        facts[node].is_needed &= !is_in_array(planner, node);
        for (int i = facts[node].is_needed ? inputs_of(planner, node, inputs) : 0; i-- > 0;)
            facts[inputs[i]].is_needed = true;
    }
    for (int node = 1; node <= last && planner->graph->status == STREW_OK; node++)
        if (facts[node].is_needed)
            plan_node(planner, node);
}
