/* The passes of a formula that are ordinary problems: sorts, resolves and bare scatters. */
#include <stdlib.h>
#include <string.h>

#include "runtime/base/dtype.h"
#include "runtime/formula/plan/planner.h"

bool is_plain_place(const struct formula_planner *planner, int place) {
    const struct node *node = &planner->graph->nodes[place],
                      *index = &planner->graph->nodes[node->args[0]];
    return !is_in_array(planner, place) && node->kind == NODE_PLACE &&
           is_in_array(planner, node->args[0]) && planner->graph->nodes[node->args[1]].is_known &&
           extents_equal(&node->shape, shape_of(planner->graph, node->args[0])) &&
           index->kind == NODE_ARRAY && index->storage.spot.home <= IN_TENSOR;
}

static struct pass *begin(struct formula_planner *planner, const char *purpose,
                          enum direction direction) {
    struct pass *pass = add_pass(planner, purpose, true);
    if (!pass)
        return NULL;
    *pass->problem =
        (struct problem){direction, START_FILL, .type = {.out = STREW_U8, .updates = STREW_U8},
                         .exclude_self = true, .alignment = 16};
    return pass;
}

static void bind(struct formula_planner *planner, struct pass *pass, enum operand operand,
                 const struct storage *storage) {
    uint64_t name = storage->spot.home == IN_SCRATCH ? 0 : UINT64_C(1) << storage->spot.name;
    pass->problem->types[operand] = storage->dtype;
    pass->operands[operand] = storage->spot;
    planner->passes->uses |= name;
    if (!operand_is_packed(operand))
        return;
    planner->passes->packed |= name;
    if ((size_t)storage->alignment < pass->problem->alignment)
        pass->problem->alignment = (size_t)storage->alignment;
}

static void add_entry_dims(struct problem *problem, const struct extents *shape,
                           enum operand operand, const struct storage *storage) {
    for (int axis = 0; axis < shape->rank; axis++) {
        struct dim dim = {shape->of[axis], {[COLUMN_POSITION] = extents_size(shape, axis + 1)}};
        dim.stride[operand] = storage->stride[axis];
        dim_set_add(&problem->entry, dim);
    }
}

/* The caller's own index under the call's rules, or else places that an earlier pass has resolved.
 */
static void bind_index(struct formula_planner *planner, struct pass *pass, int place,
                       int64_t size) {
    const struct node *node = &planner->graph->nodes[place];
    struct problem *problem = pass->problem;
    bool is_plain = is_plain_place(planner, place);
    const struct storage *index = &planner->facts[is_plain ? node->args[0] : place].storage;
    bind(planner, pass, OPERAND_INDEX, index);
    add_entry_dims(problem, &node->shape, OPERAND_INDEX, index);
    dim_set_add(&problem->place, (struct dim){.extent = size});
    problem->components = (struct components){1, 0, {size}};
    problem->site = node->site;
    problem->rules = is_plain ? index_rules_of(&planner->task->options.index, index->dtype)
                              : (struct index_rules){.bounds = STREW_BOUNDS_SKIP};
    if (is_plain && node->detail && problem->rules.bounds == STREW_BOUNDS_ERROR)
        problem->rules.bounds = STREW_BOUNDS_SKIP;
}

static void finish(struct problem *problem) {
    dim_set_sort(&problem->slice, OPERAND_OUT);
    dim_set_sort(&problem->slice, OPERAND_UPDATES);
    dim_set_merge(&problem->batch);
    dim_set_merge(&problem->entry);
    dim_set_merge(&problem->slice);
    dim_set_merge(&problem->place);
}

static void set_list(struct formula_planner *planner, int node, struct storage storage) {
    planner->facts[node] =
        (struct facts){storage, .weight = 3, .last_use = planner->facts[node].last_use};
}

void add_sort(struct formula_planner *planner, int sort) {
    const struct graph *graph = planner->graph;
    const struct node *node = &graph->nodes[sort];
    struct extents entries = {1, 0, {extents_size(shape_of(graph, node->args[0]), 0)}};
    strew_dtype dtype = problem_groups_dtype(entries.of[0], node->number);
    struct storage offsets = new_scratch(planner, &node->shape, dtype),
                   order = new_scratch(planner, &entries, dtype),
                   places = new_scratch(planner, &entries, dtype);
    struct pass *pass = begin(planner, "sorts entries into groups", DIRECTION_GROUP);
    if (!pass)
        return;
    bind_index(planner, pass, node->args[0], node->number);
    pass->problem->only_sorts = node->shape.of[0] == 0;
    pass->offsets = offsets.spot;
    pass->order = order.spot;
    pass->places = places.spot;
    finish(pass->problem);
    set_list(planner, sort, offsets);
    for (int list = sort; list < graph->node_count; list++)
        if (graph->nodes[list].kind == NODE_SORTED && graph->nodes[list].args[0] == sort)
            set_list(planner, list, graph->nodes[list].detail == IN_ORDER ? order : places);
}

void add_fill(struct formula_planner *planner, const struct extents *shape,
              const struct storage *array, uint64_t bits) {
    struct pass *pass = begin(planner, "clears an array for later passes", DIRECTION_SCATTER);
    if (!pass)
        return;
    struct problem *problem = pass->problem;
    size_t size = strew_dtype_size(array->dtype);
    bind(planner, pass, OPERAND_OUT, array);
    problem->type.out = problem->type.updates = dtype_unsigned(size);
    problem->type.index = STREW_I64;
    for (size_t at = 0; at < sizeof problem->fill; at += size)
        memcpy(problem->fill + at, &bits, size);
    dim_set_add(&problem->slice, (struct dim){extents_size(shape, 0), {[OPERAND_OUT] = 1}});
    dim_set_add(&problem->entry, (struct dim){0});
    finish(problem);
}

void add_keys(struct formula_planner *planner, int number) {
    const struct node *node = &planner->graph->nodes[number];
    const struct storage *offsets = &planner->facts[node->args[0]].storage;
    struct storage keys = new_scratch(planner, &node->shape, STREW_I64);
    int64_t groups = shape_of(planner->graph, node->args[0])->of[0] - 1;
    set_list(planner, number, keys);
    struct pass *pass = begin(planner, "finds each entry's group", DIRECTION_RESOLVE);
    if (!pass)
        return;
    struct problem *problem = pass->problem;
    bind(planner, pass, OPERAND_OUT, &keys);
    add_entry_dims(problem, &node->shape, OPERAND_OUT, &keys);
    dim_set_add(&problem->place, (struct dim){.extent = groups});
    problem->type.updates = keys.dtype;
    problem->type.index = offsets->dtype;
    problem->site = node->site;
    problem->components = (struct components){0, 0, {groups}};
    bind(planner, pass, OPERAND_OFFSETS, offsets);
    problem->offsets_stride = 1;
    finish(problem);
}

void add_scatter(struct formula_planner *planner, const struct bare_scatter *scatter) {
    const strew_formula_options *options = &planner->task->options;
    struct pass *pass = begin(planner, "scatters", DIRECTION_SCATTER);
    if (!pass)
        return;
    struct problem *problem = pass->problem;
    const int64_t *out = scatter->out.stride, *updates = scatter->updates.stride;
    bind(planner, pass, OPERAND_OUT, &scatter->out);
    bind(planner, pass, OPERAND_UPDATES, &scatter->updates);
    bind_index(planner, pass, scatter->place, scatter->table->of[0]);
    for (int axis = 0; axis < problem->entry.rank; axis++)
        problem->entry.dims[axis].stride[OPERAND_UPDATES] = *updates++;
    problem->place.dims[0].stride[OPERAND_OUT] = out[0];
    problem->place.dims[0].stride[OPERAND_DATA] = scatter->in_place ? out[0] : 0;
    for (int axis = 1; axis < scatter->table->rank; axis++)
        dim_set_add(&problem->slice,
                    (struct dim){scatter->table->of[axis],
                                 {[OPERAND_OUT] = out[axis],
                                  [OPERAND_DATA] = scatter->in_place ? out[axis] : 0,
                                  [OPERAND_UPDATES] = *updates++}});
    if (scatter->in_place) {
        bind(planner, pass, OPERAND_DATA, &scatter->out);
        problem->start = START_IN_PLACE;
        problem->exclude_self = false;
    }
    problem->sorted = options->sorted && !scatter->in_place;
    problem_set_arithmetic(problem, scatter->reduce, options->deterministic);
    finish(problem);
}
