/* Running a formula's plan: the checks that need addresses, then the steps. */
#include <inttypes.h>
#include <string.h>

#include "api/call/overlap.h"
#include "api/formula/plan.h"
#include "api/run/labelled.h"
#include "runtime/base/dtype.h"

struct formula_run {
    const strew_formula_plan *plan;
    struct queue *queue;
    const strew_argument *arguments;
    /* The frame. */
    void *bases[MOST_NAMES];
    void *const *tables[MOST_NAMES];
    int64_t numbers[MOST_NAMES];
};

static void *address_given(const struct formula_run *run, int name, int table) {
    return run->plan->call->bound[name].kind == BOUND_TABLES ? run->arguments[name].tables[table]
                                                             : run->arguments[name].data;
}

static strew_status check_address(const struct formula_run *run, int name, int table) {
    const strew_formula_plan *plan = run->plan;
    const struct view *view = &plan->call->parameters[name].views[table];
    const void *address = address_given(run, name, table);
    size_t alignment = dtype_alignment(view->dtype),
           planned = (size_t)plan->call->bound[name].storage.alignment;
    if (plan->passes.packed >> name & 1 && plan->passes.alignment > alignment)
        alignment = plan->passes.alignment < planned ? plan->passes.alignment : planned;
    if (!address)
        return REFUSE("%s has elements and its address is NULL", view->name);
    if ((uintptr_t)address & (alignment - 1))
        return REFUSE("%s at %p must be aligned to %zu bytes; plan with the alignment it has",
                      view->name, address, alignment);
    for (uint64_t rest = plan->passes.writes & ~(UINT64_C(1) << name); rest; rest &= rest - 1) {
        int output = __builtin_ctzll(rest);
        const struct view *written = plan->call->parameters[output].views;
        if (run->arguments[output].data &&
            views_overlap(written, run->arguments[output].data, view, address))
            return REFUSE("%s is written and overlaps %s; to work in place, use one name",
                          written->name, view->name);
    }
    return STREW_OK;
}

static strew_status take_tensors(struct formula_run *run, int name) {
    const struct parameter *parameter = &run->plan->call->parameters[name];
    if (run->plan->call->bound[name].kind == BOUND_TABLES && !run->arguments[name].tables)
        return REFUSE("%s is a list, and its tables are NULL", parameter->name);
    for (int table = 0; table < parameter->view_count; table++)
        if (!view_is_empty(&parameter->views[table]))
            TRY(check_address(run, name, table));
    run->tables[name] = run->arguments[name].tables;
    run->bases[name] = parameter->anchor < 0 ? NULL : address_given(run, name, parameter->anchor);
    return STREW_OK;
}

static strew_status take_groups(struct formula_run *run, int name) {
    const struct bound *bound = &run->plan->call->bound[name];
    const char *called = run->plan->call->parameters[name].name;
    const strew_groups *groups = run->arguments[name].groups;
    if (!groups || groups->build->runtime != run->plan->runtime)
        return REFUSE("the groups of %s %s", called,
                      groups ? "belong to another runtime" : "are NULL");
    const struct groups_shape *shape = &groups->shape;
    if (shape->destinations != bound->count || shape->dtype != bound->storage.dtype ||
        shape->index.rank != bound->shape.rank ||
        memcmp(shape->index.extent, bound->shape.of,
               (size_t)bound->shape.rank * sizeof *bound->shape.of) != 0)
        return REFUSE("the groups of %s sort an index %s into %" PRId64
                      " destinations, and this run needs %s into %" PRId64,
                      called, shape_format(&shape->index).chars, shape->destinations,
                      extents_format(&bound->shape).chars, bound->count);
    run->bases[name] = (void *)&groups->arrays;
    return STREW_OK;
}

static strew_status take_number(struct formula_run *run, int name) {
    const strew_scalar *planned = &run->plan->call->bound[name].number,
                       *given = &run->arguments[name].number;
    const char *called = run->plan->call->parameters[name].name;
    bool is_real = planned->kind == STREW_SCALAR_FLOAT;
    if (!given->kind || (unsigned)given->kind > (is_real ? STREW_SCALAR_FLOAT : STREW_SCALAR_UINT))
        return REFUSE("%s must be %s, as it was planned", called,
                      is_real ? "a real number" : "an integer");
    if (run->plan->passes.shaping >> name & 1 && given->integer != planned->integer)
        return REFUSE("a shape or an axis depends on %s, so it must stay %" PRId64
                      "; make another plan",
                      called, (int64_t)planned->integer);
    run->bases[name] = &run->numbers[name];
    run->numbers[name] = (int64_t)given->integer;
    return is_real ? strew_scalar_store(*given, STREW_F64, &run->numbers[name]) : STREW_OK;
}

/* Tables are addressed from their anchor, so the device must know them all by the caller's
 * addresses. */
static strew_status find_addresses(struct formula_run *run, int name) {
    const struct parameter *parameter = &run->plan->call->parameters[name];
    for (int table = 0; table < parameter->view_count; table++) {
        void *address = address_given(run, name, table);
        if (!view_is_empty(&parameter->views[table]))
            TRY(run->queue->device->backend->find_addresses(
                run->queue, &(struct named_address){parameter->name, &address}, 1));
        if (parameter->view_count > 1 && address != address_given(run, name, table))
            return FAIL(
                STREW_ERROR_UNSUPPORTED,
                "table %d of %s is mapped at another address on the device; bind that address",
                table, parameter->name);
        if (table == parameter->anchor)
            run->bases[name] = address;
    }
    return STREW_OK;
}

static strew_status check_and_run(struct formula_run *run, void *workspace, size_t workspace_size) {
    const strew_formula_plan *plan = run->plan;
    const struct backend *backend = run->queue->device->backend;
    if (run->queue->device != plan->runtime->device)
        return REFUSE("the stream belongs to another runtime");
    for (int name = 0; name < plan->call->count; name++) {
        int kind = (int)plan->call->bound[name].kind;
        if (kind != UNBOUND)
            TRY(kind == BOUND_GROUPS   ? take_groups(run, name)
                : kind == BOUND_NUMBER ? take_number(run, name)
                                       : take_tensors(run, name));
    }
    TRY(workspace_check(workspace, workspace_size, plan->passes.workspace_size));
    for (int name = 0; name < plan->call->count && plan->finds_addresses; name++)
        TRY(find_addresses(run, name));
    if (workspace && plan->passes.workspace_size > 0 && plan->finds_addresses)
        TRY(backend->find_addresses(run->queue, &(struct named_address){"workspace", &workspace},
                                    1));
    return steps_run(&plan->passes, run->queue, &(struct frame){run->bases, run->tables, NULL},
                     workspace, &plan->runtime->hooks);
}

strew_status strew_formula_plan_run(const strew_formula_plan *plan, strew_stream *stream,
                                    const strew_argument *arguments, void *workspace,
                                    size_t workspace_size) {
    REQUIRE(plan);
    REQUIRE(stream);
    REQUIRE(arguments);
    struct formula_run run; /* too large to clear for every call */
    run.plan = plan;
    run.queue = stream->queue;
    run.arguments = arguments;
    struct labelled span = labelled_begin(stream, plan->label.chars);
    return labelled_end(span, formula_call_fail(check_and_run(&run, workspace, workspace_size)));
}
