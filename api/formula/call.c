#include "api/formula/call.h"

#include <stdlib.h>
#include <string.h>

#include "api/call/options.h"
#include "api/call/overlap.h"
#include "runtime/base/dtype.h"
#include "runtime/spelling/nearest.h"

size_t binding_position(const strew_binding *bindings, const char *name) {
    size_t at = 0;
    while (bindings[at].name &&
           (bindings[at].name[0] != name[0] || strcmp(bindings[at].name, name) != 0))
        at++;
    return at;
}

strew_status formula_call_fail(strew_status status) {
    return status == STREW_OK ? status : FAIL(status, "formula: %s", strew_last_error());
}

strew_status formula_options_read(const strew_formula_options *given,
                                  strew_formula_options *options) {
    *options = (strew_formula_options){0};
    if (given)
        TRY(SIZED_COPY(strew_formula_options, given, options));
    return check_rules(&options->index);
}

static strew_status copy_shape(const char *name, const struct shape *shape,
                               struct extents *extents) {
    if (shape->rank > MOST_AXES)
        return REFUSE("%s has %d axes, and a formula takes %d", name, shape->rank, MOST_AXES);
    extents->rank = shape->rank;
    memcpy(extents->of, shape->extent, (size_t)shape->rank * sizeof *extents->of);
    return STREW_OK;
}

static strew_status bind_view(const struct view *view, struct bound *bound) {
    if (dtype_kind_of(view->dtype) == KIND_COMPLEX)
        return REFUSE("%s is %s, and formulas take real types only", view->name,
                      strew_dtype_name(view->dtype));
    TRY(copy_shape(view->name, &view->shape, &bound->shape));
    bound->storage = (struct storage){.dtype = view->dtype, .alignment = (int)view->alignment};
    memcpy(bound->storage.stride, view->stride, (size_t)view->shape.rank * sizeof *view->stride);
    return STREW_OK;
}

static bool is_like(const struct view *table, const struct view *longest) {
    bool is_same = table->dtype == longest->dtype && table->shape.rank == longest->shape.rank;
    for (int axis = 0; axis < table->shape.rank && is_same; axis++)
        is_same = (axis == 0 || table->shape.extent[axis] == longest->shape.extent[axis]) &&
                  (table->stride[axis] == longest->stride[axis] || table->shape.extent[axis] == 1 ||
                   view_is_empty(table));
    return is_same;
}

static strew_status bind_tables(const struct parameter *parameter, struct bound *bound) {
    const struct view *views = parameter->views, *longest = views;
    int64_t *lengths = malloc((size_t)parameter->view_count * sizeof *lengths);
    bound->lengths = lengths;
    bound->count = parameter->view_count;
    if (!lengths)
        return FAIL_NO_MEMORY();
    for (int i = 0; i < parameter->view_count; i++) {
        if (views[i].shape.rank == 0)
            return REFUSE("table %d of %s has no axis", i, parameter->name);
        lengths[i] = views[i].shape.extent[0];
        longest = lengths[i] > longest->shape.extent[0] ? &views[i] : longest;
    }
    TRY(bind_view(longest, bound));
    for (int i = 0; i < parameter->view_count; i++) {
        if (!is_like(&views[i], longest))
            return REFUSE("the tables of %s may differ only in length, but %s%s has another type, "
                          "shape or strides than %s%s",
                          parameter->name, strew_dtype_name(views[i].dtype),
                          shape_format(&views[i].shape).chars, strew_dtype_name(longest->dtype),
                          shape_format(&longest->shape).chars);
        if ((int)views[i].alignment < bound->storage.alignment)
            bound->storage.alignment = (int)views[i].alignment;
    }
    return STREW_OK;
}

static strew_status bind_tensors(const strew_binding *binding, unsigned uses,
                                 struct parameter *parameter, struct bound *bound) {
    if (binding->table_count > STREW_FORMULA_MAX_TABLES)
        return REFUSE("%s has %zu tables, and the limit is %d", parameter->name,
                      binding->table_count, STREW_FORMULA_MAX_TABLES);
    parameter->view_count = binding->table_count ? (int)binding->table_count : 1;
    parameter->views = malloc((size_t)parameter->view_count * sizeof *parameter->views);
    if (!parameter->views)
        return FAIL_NO_MEMORY();
    for (int i = parameter->view_count - 1; i >= 0; i--) {
        TRY(view_check(parameter->name, &binding->tensor[i], &parameter->views[i]));
        parameter->anchor = view_is_empty(&parameter->views[i]) ? parameter->anchor : i;
    }
    if (uses & STREW_NAME_WRITTEN && view_overlaps_itself(parameter->views))
        return REFUSE("%s is written, but its strides make it overlap itself", parameter->name);
    bound->kind = binding->table_count ? BOUND_TABLES : BOUND_TENSOR;
    return binding->table_count ? bind_tables(parameter, bound)
                                : bind_view(parameter->views, bound);
}

static strew_status bind_groups(const char *name, const struct groups_shape *groups,
                                struct bound *bound) {
    *bound =
        (struct bound){BOUND_GROUPS, .storage.dtype = groups->dtype, .count = groups->destinations};
    return copy_shape(name, &groups->index, &bound->shape);
}

/* Groups that are yet to be made from an index. */
static strew_status bind_future_groups(const char *name, const strew_tensor *index,
                                       int64_t destinations, struct bound *bound) {
    struct checked_call build;
    TRY(call_check_groups(index, destinations, NULL, &build));
    const struct shape *shape = &build.views[OPERAND_INDEX].shape;
    return bind_groups(
        name,
        &(struct groups_shape){*shape, destinations,
                               problem_groups_dtype(shape_size(shape), destinations)},
        bound);
}

static strew_status bind_name(const strew_formula_call *call, int position,
                              struct checked_formula *checked) {
    struct parameter *parameter = &checked->parameters[position];
    struct bound *bound = &checked->bound[position];
    const char *name = memcpy(parameter->name, call->formula->syntax.names[position], NAME_SIZE);
    size_t at = binding_position(call->bindings, name);
    const strew_binding *binding = &call->bindings[at];
    parameter->anchor = -1;
    if (!binding->name)
        return STREW_OK;
    if (binding[1 + binding_position(binding + 1, name)].name)
        return REFUSE("%s is bound twice", name);
    if (!binding->tensor + !binding->groups + !binding->number.kind != 2)
        return REFUSE("the binding of %s must have exactly one of a tensor, groups and a number",
                      name);
    if (binding->groups)
        return bind_groups(name, groups_shape(binding->groups), bound);
    if (binding->tensor)
        return call_destinations(call, at) >= 0
                   ? bind_future_groups(name, binding->tensor, call_destinations(call, at), bound)
                   : bind_tensors(binding, call->formula->syntax.uses[position], parameter, bound);
    *bound = (struct bound){BOUND_NUMBER, .number = binding->number};
    return (unsigned)binding->number.kind <= STREW_SCALAR_FLOAT
               ? STREW_OK
               : REFUSE("%s must be an integer or a real number", name);
}

static strew_status bind_all(const strew_formula_call *call, struct checked_formula *checked) {
    checked->count = call->formula->syntax.name_count;
    checked->task = (struct formula_task){.syntax = &call->formula->syntax,
                                          .bound = checked->bound,
                                          .other_names = checked->other_names};
    TRY(formula_options_read(call->options, &checked->task.options));
    for (int i = 0; i < MOST_NAMES && call->bindings[i].name; i++)
        checked->other_names[i] = call->bindings[i].name;
    for (int position = 0; position < checked->count; position++) {
        TRY(bind_name(call, position, checked));
        checked->bound[position].storage.spot = (struct spot){IN_TENSOR, position, 0};
    }
    return STREW_OK;
}

strew_status checked_formula_create(const strew_formula_call *call,
                                    struct checked_formula **checked) {
    if (!call->formula || !call->bindings)
        return REFUSE("formula: %s is NULL", call->formula ? "bindings" : "formula");
    struct checked_formula *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    strew_status status = formula_call_fail(bind_all(call, made));
    if (status == STREW_OK)
        *checked = made;
    else
        checked_formula_destroy(made);
    return status;
}

void checked_formula_destroy(struct checked_formula *checked) {
    for (int position = 0; checked && position < checked->count; position++) {
        free(checked->parameters[position].views);
        free((int64_t *)checked->bound[position].lengths);
    }
    free(checked);
}

/* `name` is the position of one to describe, if there is a `result`. */
static strew_status check_values(const strew_formula_call *call, int name,
                                 strew_formula_result *result) {
    struct checked_formula *checked = NULL;
    struct graph graph;
    int values[MOST_VARIABLES];
    TRY(checked_formula_create(call, &checked));
    checked->task.only_describes = result != NULL;
    strew_status status = formula_check(&checked->task, &graph, values);
    if (status == STREW_OK && result && !values[name])
        status = REFUSE("formula: \"%s\" is %s, so there is nothing to describe",
                        checked->parameters[name].name,
                        checked->bound[name].kind ? "bound" : "never assigned");
    if (status == STREW_OK && result && graph.unsteady >> name & 1)
        status = REFUSE("formula: \"%s\" changes its shape or type, which a tensor cannot; give "
                        "its last value a name of its own",
                        checked->parameters[name].name);
    if (status == STREW_OK && result) {
        const struct node *value = &graph.nodes[values[name]];
        *result = (strew_formula_result){.dtype = value->dtype ? value->dtype : value->type,
                                         .rank = value->shape.rank};
        memcpy(result->shape, value->shape.of, (size_t)value->shape.rank * sizeof *result->shape);
    }
    graph_release(&graph);
    checked_formula_destroy(checked);
    return status;
}

strew_status formula_call_check(const strew_formula_call *call) {
    return check_values(call, 0, NULL);
}

strew_status strew_formula_describe(const strew_formula *formula, const strew_binding *bindings,
                                    const char *name, strew_formula_result *result) {
    REQUIRE(formula);
    REQUIRE(name);
    REQUIRE(result);
    struct nearest nearest = {.word = name};
    for (int position = 0; position < formula->syntax.name_count; position++)
        if (nearest_matches(&nearest, formula->syntax.names[position]))
            return check_values(&(strew_formula_call){.formula = formula, .bindings = bindings},
                                position, result);
    return REFUSE("formula: the text has no name \"%.64s\"%s", name, nearest_hint(&nearest));
}
