/* The arrays that last from pass to pass, and the passes that fill them. */
#include "runtime/base/dtype.h"
#include "runtime/base/error.h"
#include "runtime/formula/plan/planner.h"

struct pass *add_pass(struct formula_planner *planner, const char *purpose, bool is_problem) {
    struct pass *pass = NULL;
    release_delayed(planner);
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

void run_fusion(struct formula_planner *planner, struct fusion *fusion) {
    release_delayed(planner);
    if (fusion->count > 0 && check_size(planner, &fusion->domain) &&
        extents_size(&fusion->domain, 0) > 0)
        add_program(planner, fusion);
    fusion->count = 0;
}

/* A node counts as stored from the time when it is delayed, but not while its own pass is made. */
static void set_homes(struct formula_planner *planner, const struct fusion *fusion,
                      enum home home) {
    for (int i = 0; i < fusion->count; i++)
        planner->facts[fusion->writes[i].effect.value].storage.spot.home = home;
}

void release_delayed(struct formula_planner *planner) {
    if (planner->is_releasing)
        return;
    planner->is_releasing = true;
    for (int i = 0; i < planner->delayed_count; i++)
        set_homes(planner, &planner->delayed[i], NO_HOME);
    for (int i = 0; i < planner->delayed_count; i++) {
        int count = planner->delayed[i].count;
        run_fusion(planner, &planner->delayed[i]);
        planner->delayed[i].count = count;
        set_homes(planner, &planner->delayed[i], IN_SCRATCH);
    }
    planner->released_count += planner->delayed_count;
    planner->delayed_count = 0;
    planner->is_releasing = false;
}

static void start_fusion(struct formula_planner *planner, int node, strew_dtype dtype,
                         struct fusion *fusion) {
    *fusion = (struct fusion){.count = 1,
                              .domain = *shape_of(planner->graph, node),
                              .partition = planner->facts[node].partition,
                              .is_rotated = planner->facts[node].is_rotated};
    struct storage scratch = new_scratch(planner, &fusion->domain, dtype);
    for (int axis = 0; axis < fusion->domain.rank && fusion->is_rotated && fusion->domain.of[0] > 1;
         axis++)
        scratch.stride[axis] = axis ? scratch.stride[axis] * fusion->domain.of[0] : 1;
    fusion->writes[0] = (struct write){{EFFECT_STORE, .value = node}, scratch};
}

static struct storage compute_into_scratch(struct formula_planner *planner, int node,
                                           strew_dtype dtype) {
    struct fusion fusion;
    start_fusion(planner, node, dtype, &fusion);
    run_fusion(planner, &fusion);
    return fusion.writes[0].scratch;
}

static bool can_join(const struct graph *graph, const struct fusion *host,
                     const struct fusion *guest) {
    enum { MOST_TOGETHER = 6 }; /* for the sake of registers */
    return graph->nodes[host->partition].args[2] && host->partition == guest->partition &&
           host->is_rotated == guest->is_rotated && host->count < MOST_TOGETHER &&
           extents_equal(&host->domain, &guest->domain);
}

/* The node joins the first delayed pass that it can, after those that it needs. */
static void delay(struct formula_planner *planner, int node, strew_dtype dtype) {
    if (planner->delayed_count == MOST_DELAYED)
        release_delayed(planner);
    struct fusion *own = &planner->delayed[planner->delayed_count];
    start_fusion(planner, node, dtype, own);
    int host = planner->facts[node].after - planner->released_count;
    for (host = host < 0 ? 0 : host; host < planner->delayed_count; host++)
        if (can_join(planner->graph, &planner->delayed[host], own))
            break;
    if (host < planner->delayed_count)
        planner->delayed[host].writes[planner->delayed[host].count++] = own->writes[0];
    else
        planner->delayed_count++;
    set_storage(planner, node, own->writes[0].scratch);
    planner->facts[node].after = planner->released_count + host + 1;
}

void set_storage(struct formula_planner *planner, int node, struct storage storage) {
    struct facts *facts = &planner->facts[node];
    const struct node *own = &planner->graph->nodes[node];
    *facts = (struct facts){storage, .weight = 2 + own->shape.rank, .last_use = facts->last_use};
    facts->is_rotated = lies_rotated(&own->shape, &storage);
    facts->reads = storage.spot.home == IN_SCRATCH ? 0 : UINT64_C(1) << storage.spot.name;
}

void put_in_scratch(struct formula_planner *planner, int node) {
    const struct node *own = &planner->graph->nodes[node];
    bool is_small_key = own->kind == NODE_PLACE && planner->graph->nodes[own->args[1]].is_known &&
                        planner->graph->nodes[own->args[1]].value < INT32_MAX;
    bool is_small_place = own->places > 0 && own->places < INT32_MAX;
    strew_dtype dtype = is_small_key || is_small_place ? STREW_I32 : own->type;
    if (!is_in_array(planner, node))
        delay(planner, node, dtype);
    else if (planner->facts[node].storage.spot.home == IN_TENSOR)
        set_storage(planner, node, compute_into_scratch(planner, node, dtype));
}

/* The updates of a bare scatter into that type. They must not lie in the tensors of `avoid`. */
static struct storage updates_for(struct formula_planner *planner, int node, strew_dtype out,
                                  uint64_t avoid) {
    const struct node *own = &planner->graph->nodes[node];
    const struct facts *facts = &planner->facts[node];
    bool is_real = dtype_is_real_float(out);
    /* They take scratch in any case, where their other users can find them too. */
    if (own->is_shared && is_real && is_float_type(own->type) && !is_in_array(planner, node))
        put_in_scratch(planner, node);
    if (is_in_array(planner, node) && !(facts->reads & avoid) &&
        (facts->storage.dtype == out || (is_real && is_float_type(own->type))))
        return facts->storage;
    bool repeats_one = own->kind == NODE_VIEW && !is_in_array(planner, node) &&
                       shape_of(planner->graph, own->args[0])->rank == 0;
    return compute_into_scratch(planner, repeats_one ? own->args[0] : node,
                                is_real ? own->type : out);
}

void scatter_to(struct formula_planner *planner, struct bare_scatter scatter, int updates) {
    uint64_t own = scatter.out.spot.home == IN_TENSOR ? UINT64_C(1) << scatter.out.spot.name : 0;
    if (!is_plain_place(planner, scatter.place) || planner->facts[scatter.place].reads & own)
        put_in_scratch(planner, scatter.place);
    scatter.updates = updates_for(planner, updates, scatter.out.dtype, own);
    add_scatter(planner, &scatter);
}

void scatter_node_to(struct formula_planner *planner, const struct node *node, struct storage out) {
    scatter_to(planner,
               (struct bare_scatter){out, .table = &node->shape, .place = node->args[2],
                                     .reduce = (strew_reduce)node->detail},
               node->args[1]);
}
