/* Cutting a graph into passes, effect by effect. Writes in a row share a pass if they have one
 * domain and do not depend on each other. */
#include <stdlib.h>

#include "runtime/base/dtype.h"
#include "runtime/base/error.h"
#include "runtime/formula/plan/planner.h"

/* The names that the roots read, as far as they are not in scratch. */
static uint64_t names_read(struct formula_planner *planner, const int *roots, int root_count,
                           uint64_t *reads) {
    uint64_t all = 0;
    int inputs[NODE_ARGS + 1];
    for (int node = 1; node < planner->graph->node_count; node++) {
        const struct node *own = &planner->graph->nodes[node];
        bool is_done = planner->facts[node].storage.spot.home == IN_SCRATCH;
        reads[node] =
            own->kind == NODE_ARRAY && !is_done ? UINT64_C(1) << own->storage.spot.name : 0;
        for (int i = is_done ? 0 : inputs_of(planner, node, inputs); i-- > 0;)
            reads[node] |= reads[inputs[i]];
    }
    for (int i = 0; i < root_count; i++)
        all |= roots[i] ? reads[roots[i]] : 0;
    return all;
}

/* Whether it reads that name anywhere but at the very cell that is being written. */
static bool reads_elsewhere(const struct formula_planner *planner, int node, int target,
                            uint64_t name) {
    const struct node *own = &planner->graph->nodes[node];
    if (node == target || !(planner->facts[node].reads & name))
        return false;
    bool is_elementwise =
        own->kind >= NODE_OPERATION && own->kind <= NODE_ROUND && !is_in_array(planner, node);
    for (int i = 0; i < NODE_ARGS && is_elementwise; i++)
        is_elementwise = !own->args[i] || !reads_elsewhere(planner, own->args[i], target, name);
    return !is_elementwise;
}

/* The state of a walk through the effects. */
struct sequence {
    struct formula_planner planner;
    struct fusion open; /* its pass is not yet in the list, and later ones may go ahead of it */
    uint64_t reads, stores, adds; /* of that */
    uint64_t *names_read;         /* by each node */
};

static void close_fusion(struct sequence *sequence) {
    run_fusion(&sequence->planner, &sequence->open);
    sequence->reads = sequence->stores = sequence->adds = 0;
}

/* Names hold values, so what later effects need of a tensor is computed before it changes. */
static void save_for_later(struct sequence *sequence, int number, uint64_t name) {
    struct formula_planner *planner = &sequence->planner;
    for (int node = 1;
         node < planner->graph->node_count && planner->graph->nodes[node].effect_count <= number;
         node++) {
        if (planner->facts[node].last_use <= number || !(sequence->names_read[node] & name))
            continue;
        if (sequence->names_read[node] & (sequence->stores | sequence->adds))
            close_fusion(sequence);
        prepare_roots(planner, &node, 1);
        if (planner->graph->nodes[node].kind != NODE_PARTITION && planner->facts[node].reads & name)
            put_in_scratch(planner, node);
    }
}

/* Whether a reduction that is all of a statement can scatter straight into its target. */
static bool scatters_whole(const struct formula_planner *planner, const struct effect *effect) {
    const struct node *nodes = planner->graph->nodes, *value = &nodes[effect->value],
                      *target = &nodes[effect->target];
    if (effect->kind != EFFECT_STORE || target->kind != NODE_ARRAY ||
        is_in_array(planner, effect->value) || !may_scatter(planner, value) ||
        planner->facts[effect->value].last_use > effect - planner->graph->effects)
        return false;
    const struct node *updates = &nodes[value->args[1]];
    bool is_exact = is_float_type(value->type)
                        ? dtype_kind_of(target->dtype) == KIND_FLOAT
                        : target->dtype == STREW_I64 ||
                              (updates->kind == NODE_ARRAY && updates->dtype == target->dtype &&
                               target->dtype != STREW_U64);
    return is_exact && (updates->kind == NODE_ARRAY || is_better_scattered(planner, value));
}

static void fuse(struct sequence *sequence, const struct effect *effect, const int *roots,
                 int root_count, uint64_t name) {
    struct formula_planner *planner = &sequence->planner;
    struct fusion *open = &sequence->open;
    const struct extents *domain = shape_of(planner->graph, effect->value);
    int partition = 0;
    uint64_t reads = 0;
    for (int i = 0; i < root_count; i++) {
        const struct facts *facts = &planner->facts[roots[i]];
        bool is_whole = roots[i] == effect->value;
        bool is_unsafe = reads_elsewhere(
            planner, roots[i], effect->kind == EFFECT_STORE && is_whole ? effect->target : 0, name);
        if (roots[i] &&
            (is_unsafe || (!is_whole && (facts->partition || facts->loop_steps > FEW_LOOP_STEPS))))
            put_in_scratch(planner, roots[i]);
        reads |= facts->reads;
        partition = is_whole ? facts->partition : partition;
    }
    if (open->count == MOST_WRITES || !extents_equal(&open->domain, domain) ||
        (partition && open->partition && partition != open->partition))
        close_fusion(sequence);
    open->partition = partition || open->count == 0 ? partition : open->partition;
    open->domain = *domain;
    const struct node *target = &planner->graph->nodes[effect->target];
    open->is_rotated = partition
                           ? planner->facts[effect->value].is_rotated
                           : target->kind == NODE_ARRAY && lies_rotated(domain, &target->storage);
    open->writes[open->count++] = (struct write){.effect = *effect};
    sequence->reads |= reads;
    *(effect->kind == EFFECT_ADD ? &sequence->adds : &sequence->stores) |= name;
}

/* Its value, its condition, and the places and the length of its target. */
static int roots_of(const struct graph *graph, const struct effect *effect, int *roots) {
    const struct node *target = &graph->nodes[effect->target];
    int count = 0;
    for (int i = 1; target->kind == NODE_GATHER && i <= target->detail; i++)
        roots[count++] = target->args[i];
    roots[count++] = shape_of(graph, effect->value)->length;
    roots[count++] = effect->condition;
    roots[count++] = effect->value;
    return count;
}

static void plan_effect(struct sequence *sequence, int number) {
    struct formula_planner *planner = &sequence->planner;
    const struct effect *effect = &planner->graph->effects[number];
    const struct node *array = written_array(planner->graph, effect->target),
                      *value = &planner->graph->nodes[effect->value];
    uint64_t own = effect->target ? UINT64_C(1) << array->storage.spot.name : 0,
             name = own | effect->also_writes;
    int roots[NODE_ARGS + 2], count = roots_of(planner->graph, effect, roots);
    uint64_t reads = names_read(planner, roots, count, sequence->names_read);
    planner->passes->writes |= name;
    if (reads & (sequence->stores | sequence->adds) ||
        name & (sequence->reads | sequence->stores |
                (effect->kind == EFFECT_ADD ? 0 : sequence->adds)))
        close_fusion(sequence);
    save_for_later(sequence, number, own);
    if (scatters_whole(planner, effect)) {
        prepare_roots(planner, &value->args[1], 2);
        scatter_node_to(planner, value, array->storage);
        return;
    }
    prepare_roots(planner, roots, count);
    if (effect->kind == EFFECT_SCATTER)
        scatter_to(planner,
                   (struct bare_scatter){array->storage, .table = &array->shape, .place = roots[0],
                                         .reduce = effect->reduce, .in_place = true},
                   effect->value);
    else
        fuse(sequence, effect, roots, count, name);
}

/* Settles which scatters run as such, and how long each node is of use. */
static void survey(struct formula_planner *planner) {
    const struct graph *graph = planner->graph;
    struct facts *facts = planner->facts;
    int list[NODE_ARGS + 2];
    for (int number = 0; number < graph->effect_count; number++) {
        for (int i = roots_of(graph, &graph->effects[number], list); i-- > 0;) {
            facts[list[i]].last_use = number;
            facts[list[i]].is_needed = true;
        }
    }
    for (int node = graph->node_count - 1; node > 0; node--) {
        const struct node *own = &graph->nodes[node];
        bool folds_groups = own->kind == NODE_FOLD && own->number < 0;
        facts[node].is_scattered = is_better_scattered(planner, own);
        for (int i = facts[node].is_needed ? inputs_of(planner, node, list) : 0; i-- > 0;) {
            facts[list[i]].is_needed = true;
            facts[list[i]].feeds_groups |= facts[node].feeds_groups || folds_groups;
            if (facts[list[i]].last_use < graph->nodes[node].effect_count)
                facts[list[i]].last_use = graph->nodes[node].effect_count;
        }
        facts[node].is_needed = false;
    }
}

strew_status formula_plan_graph(const struct formula_task *task, struct graph *graph,
                                struct passes *passes) {
    struct sequence *sequence = calloc(1, sizeof *sequence);
    struct facts *facts = calloc((size_t)graph->node_count, sizeof *facts);
    uint64_t *reads = calloc((size_t)graph->node_count, sizeof *reads);
    if (sequence && facts && reads) {
        sequence->planner.task = task;
        sequence->planner.graph = graph;
        sequence->planner.facts = facts;
        sequence->planner.passes = passes;
        sequence->names_read = reads;
        passes->shaping = graph->shaping;
        survey(&sequence->planner);
        for (int number = 0; number < graph->effect_count && graph->status == STREW_OK; number++)
            plan_effect(sequence, number);
        close_fusion(sequence);
    } else {
        graph->status = FAIL_NO_MEMORY();
    }
    free(sequence);
    free(facts);
    free(reads);
    return graph->status;
}

strew_status formula_plan(const struct formula_task *task, struct passes *passes) {
    struct graph graph;
    int values[MOST_VARIABLES];
    strew_status status = formula_check(task, &graph, values);
    if (status == STREW_OK)
        status = formula_plan_graph(task, &graph, passes);
    graph_release(&graph);
    return status;
}
