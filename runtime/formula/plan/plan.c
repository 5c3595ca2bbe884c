/* Cutting a graph into passes. Every node is fused into whatever uses it, unless a rule here puts
 * it into an array. Writes in a row share a pass if they have one domain and do not depend on each
 * other. */
#include <stdlib.h>

#include "runtime/base/dtype.h"
#include "runtime/base/error.h"
#include "runtime/formula/check/narrow.h"
#include "runtime/formula/plan/planner.h"

enum {
    MOST_WEIGHT = 400
}; /* of a write, which bounds its terms, its words and the planner's recursion */

struct pass *add_pass(struct formula_planner *planner, const char *purpose, bool is_problem) {
    struct pass *pass = NULL;
    if (planner->graph->status == STREW_OK)
        planner->graph->status = passes_add(planner->passes, is_problem, &pass);
    if (pass)
        pass->purpose = purpose;
    return pass;
}

bool check_size(struct formula_planner *planner, const struct extents *shape) {
    if (extents_size(shape, 0) >= MOST_ELEMENTS && planner->graph->status == STREW_OK)
        planner->graph->status =
            FAIL(STREW_ERROR_ARGUMENT,
                 "formula: a value of shape %s has over 2^38 elements; split the call",
                 extents_format(shape).chars);
    return planner->graph->status == STREW_OK;
}

struct storage new_scratch(struct formula_planner *planner, const struct extents *shape,
                           strew_dtype dtype) {
    struct storage storage = {
        {IN_SCRATCH, 0, (int64_t)planner->passes->scratch_size}, dtype, 16, {0}};
    if (!check_size(planner, shape) || extents_size(shape, 0) == 0)
        return storage;
    for (int axis = 0; axis < shape->rank; axis++)
        storage.stride[axis] = shape->of[axis] > 1 ? extents_size(shape, axis + 1) : 0;
    planner->passes->scratch_size +=
        workspace_padded((size_t)extents_size(shape, 0) * strew_dtype_size(dtype));
    return storage;
}

static void run_fusion(struct formula_planner *planner, struct fusion *fusion) {
    if (fusion->count > 0 && check_size(planner, &fusion->domain) &&
        extents_size(&fusion->domain, 0) > 0)
        add_program(planner, fusion);
    fusion->count = 0;
}

static struct storage compute_into_scratch(struct formula_planner *planner, int node,
                                           strew_dtype dtype) {
    struct fusion fusion = {.count = 1,
                            .domain = *shape_of(planner->graph, node),
                            .partition = planner->facts[node].partition};
    fusion.writes[0] =
        (struct write){{EFFECT_STORE, .value = node}, new_scratch(planner, &fusion.domain, dtype)};
    fusion.is_rotated = planner->facts[node].is_rotated;
    for (int axis = 0; axis < fusion.domain.rank && fusion.is_rotated && fusion.domain.of[0] > 1;
         axis++)
        fusion.writes[0].scratch.stride[axis] =
            axis ? fusion.writes[0].scratch.stride[axis] * fusion.domain.of[0] : 1;
    run_fusion(planner, &fusion);
    return fusion.writes[0].scratch;
}

static void set_storage(struct formula_planner *planner, int node, struct storage storage) {
    struct facts *facts = &planner->facts[node];
    const struct node *own = &planner->graph->nodes[node];
    *facts = (struct facts){storage, .weight = 2 + own->shape.rank, .last_use = facts->last_use};
    facts->is_rotated = lies_rotated(&own->shape, &storage);
    facts->reads = storage.spot.home == IN_SCRATCH ? 0 : UINT64_C(1) << storage.spot.name;
}

/* A bound array is copied, since this is asked for one only when it is about to change. */
static void put_in_scratch(struct formula_planner *planner, int node) {
    const struct node *own = &planner->graph->nodes[node];
    bool is_small_key = own->kind == NODE_PLACE && planner->graph->nodes[own->args[1]].is_known &&
                        planner->graph->nodes[own->args[1]].value < INT32_MAX;
    if (planner->facts[node].storage.spot.home != IN_SCRATCH)
        set_storage(planner, node,
                    compute_into_scratch(planner, node, is_small_key ? STREW_I32 : own->type));
}

/* The updates of a bare scatter into that type. They must not lie in the tensors of `avoid`. */
static struct storage updates_for(struct formula_planner *planner, int node, strew_dtype out,
                                  uint64_t avoid) {
    const struct node *own = &planner->graph->nodes[node];
    const struct facts *facts = &planner->facts[node];
    bool is_real = dtype_is_real_float(out);
    if (is_in_array(planner, node) && !(facts->reads & avoid) &&
        (facts->storage.dtype == out || (is_real && is_float_type(own->type))))
        return facts->storage;
    bool repeats_one = own->kind == NODE_VIEW && !is_in_array(planner, node) &&
                       shape_of(planner->graph, own->args[0])->rank == 0;
    return compute_into_scratch(planner, repeats_one ? own->args[0] : node,
                                is_real ? own->type : out);
}

static void scatter_to(struct formula_planner *planner, struct bare_scatter scatter, int updates) {
    uint64_t own = scatter.out.spot.home == IN_TENSOR ? UINT64_C(1) << scatter.out.spot.name : 0;
    if (!is_plain_place(planner, scatter.place) || planner->facts[scatter.place].reads & own)
        put_in_scratch(planner, scatter.place);
    scatter.updates = updates_for(planner, updates, scatter.out.dtype, own);
    add_scatter(planner, &scatter);
}

static void scatter_node_to(struct formula_planner *planner, const struct node *node,
                            struct storage out) {
    scatter_to(planner,
               (struct bare_scatter){out, .table = &node->shape, .place = node->args[2],
                                     .reduce = (strew_reduce)node->detail},
               node->args[1]);
}

/* A sort that other reductions share is paid for already. */
static bool may_scatter(const struct formula_planner *planner, const struct node *node) {
    const struct graph *graph = planner->graph;
    return node->kind == NODE_SCATTER && graph->nodes[node->args[3]].reductions == 1 &&
           extents_size(&node->shape, 0) > 0 && extents_size(shape_of(graph, node->args[1]), 0) > 0;
}

static bool is_better_scattered(const struct formula_planner *planner, const struct node *node) {
    const struct graph *graph = planner->graph;
    return may_scatter(planner, node) &&
           has_narrow_rows(graph, node->args[1], shape_of(graph, node->args[2])->rank) &&
           (!planner->task->options.deterministic ||
            graph->nodes[node->args[1]].kind == NODE_ARRAY);
}

/* Lists what the node is computed from, with any length that it has. */
static int inputs_of(const struct formula_planner *planner, int number, int inputs[NODE_ARGS + 1]) {
    const struct node *node = &planner->graph->nodes[number];
    int count = 0;
    for (int i = 0; i < NODE_ARGS; i++) {
        bool is_unused = node->kind == NODE_SCATTER &&
                         (planner->facts[number].is_scattered ? i == 0 || i == 3 : i > 0);
        if (node->args[i] && !is_unused)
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
    *own =
        (struct facts){.is_scattered = own->is_scattered, .weight = 1, .last_use = own->last_use};
    for (int i = 0; i < count; i++)
        own->needs_group |= planner->facts[inputs[i]].needs_group;
    for (int i = 0; i < count; i++) {
        if (must_be_stored(planner, node, own, inputs[i]))
            put_in_scratch(planner, inputs[i]);
        const struct facts *input = &planner->facts[inputs[i]];
        own->weight += node->kind == NODE_PARTITION ? 0 : input->weight;
        own->loop_steps += input->loop_steps < MOST_ELEMENTS ? input->loop_steps : 0;
        own->reads |= input->reads;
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
    } else if (!facts->needs_group &&
               (node->is_stored || (node->is_shared && facts->loop_steps > FEW_LOOP_STEPS))) {
        put_in_scratch(planner, number);
    }
}

/* Runs the passes that the roots need ahead of their own, and brings their facts up to date. */
static void prepare(struct formula_planner *planner, const int *roots, int root_count) {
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

static const struct node *array_of(const struct graph *graph, int target) {
    const struct node *node = &graph->nodes[target];
    return node->kind == NODE_GATHER ? &graph->nodes[node->args[0]] : node;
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
        prepare(planner, &node, 1);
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
    const struct node *array = array_of(planner->graph, effect->target),
                      *value = &planner->graph->nodes[effect->value];
    uint64_t name = effect->target ? UINT64_C(1) << array->storage.spot.name : 0;
    int roots[NODE_ARGS + 2], count = roots_of(planner->graph, effect, roots);
    uint64_t reads = names_read(planner, roots, count, sequence->names_read);
    planner->passes->writes |= name;
    if (reads & (sequence->stores | sequence->adds) ||
        name & (sequence->reads | sequence->stores |
                (effect->kind == EFFECT_ADD ? 0 : sequence->adds)))
        close_fusion(sequence);
    save_for_later(sequence, number, name);
    if (scatters_whole(planner, effect)) {
        prepare(planner, &value->args[1], 2);
        scatter_node_to(planner, value, array->storage);
        return;
    }
    prepare(planner, roots, count);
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
        facts[node].is_scattered = is_better_scattered(planner, &graph->nodes[node]);
        for (int i = facts[node].is_needed ? inputs_of(planner, node, list) : 0; i-- > 0;) {
            facts[list[i]].is_needed = true;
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
        sequence->planner = (struct formula_planner){task, graph, facts, passes};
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
    int values[MOST_NAMES];
    *passes = (struct passes){0};
    strew_status status = formula_check(task, &graph, values);
    if (status == STREW_OK)
        status = formula_plan_graph(task, &graph, passes);
    graph_release(&graph);
    return status;
}
