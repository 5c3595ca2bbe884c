/* Running a formula's plan: the checks that need addresses, then the steps. */
#include <inttypes.h>
#include <string.h>

#include "api/call/overlap.h"
#include "api/formula/plan.h"
#include "api/run/scratch.h"
#include "api/run/stream.h"
#include "runtime/base/dtype.h"

struct formula_run {
    const strew_formula_plan *plan;
    struct queue *queue;
    const strew_argument *arguments;
    void *bases[MOST_NAMES]; /* of a tensor, or of a list's anchor, as the device knows it */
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
    if (plan->passes.packed >> name & 1 && plan->alignment > alignment)
        alignment = plan->alignment < planned ? plan->alignment : planned;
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

static strew_status check_tensors(struct formula_run *run, int name) {
    const struct parameter *parameter = &run->plan->call->parameters[name];
    if (run->plan->call->bound[name].kind == BOUND_TABLES && !run->arguments[name].tables)
        return REFUSE("%s is a list, and its tables are NULL", parameter->name);
    for (int table = 0; table < parameter->view_count; table++)
        if (!view_is_empty(&parameter->views[table]))
            TRY(check_address(run, name, table));
    run->bases[name] = parameter->anchor < 0 ? NULL : address_given(run, name, parameter->anchor);
    return STREW_OK;
}

static strew_status check_groups(const struct formula_run *run, int name) {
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
    return STREW_OK;
}

static strew_status check_number(const struct formula_run *run, int name) {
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
    return STREW_OK;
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
        run->bases[name] = table == parameter->anchor ? address : run->bases[name];
    }
    return STREW_OK;
}

static char *address_at(const struct formula_run *run, struct spot spot, char *scratch) {
    char *base = spot.home == IN_SCRATCH  ? scratch
                 : spot.home == IN_TENSOR ? run->bases[spot.name]
                                          : NULL;
    if (spot.home > IN_TENSOR) {
        const struct groups *groups = &run->arguments[spot.name].groups->arrays;
        base = spot.home == IN_OFFSETS ? groups->offsets
               : spot.home == IN_ORDER ? groups->order
                                       : groups->places;
    }
    return base ? base + spot.offset : NULL;
}

static int64_t number_word(const struct formula_run *run, int name) {
    const strew_scalar *number = &run->arguments[name].number;
    int64_t bits = (int64_t)number->integer;
    double real = number->kind == STREW_SCALAR_FLOAT ? number->real
                  : number->kind == STREW_SCALAR_INT ? (double)bits
                                                     : (double)number->integer;
    if (run->plan->call->bound[name].number.kind == STREW_SCALAR_FLOAT)
        memcpy(&bits, &real, sizeof bits);
    return bits;
}

static int64_t word_value(const struct formula_run *run, const struct word *word, char *scratch) {
    int name = word->spot.name;
    switch (word->kind) {
    case WORD_FIXED:
        return word->value;
    case WORD_ADDRESS:
        return (intptr_t)address_at(run, word->spot, scratch);
    case WORD_NUMBER:
        return number_word(run, name);
    default:
        return ((intptr_t)run->arguments[name].tables[word->value] - (intptr_t)run->bases[name]) /
               (int64_t)strew_dtype_size(run->plan->call->bound[name].storage.dtype);
    }
}

static strew_status run_pass(const struct formula_run *run, const struct formula_pass *pass,
                             char *scratch) {
    const struct backend *backend = run->queue->device->backend;
    void *workspace =
        address_at(run, (struct spot){IN_SCRATCH, 0, run->plan->passes.scratch_size}, scratch);
    if (pass->program) {
        int64_t words[MOST_WORDS];
        for (int i = 0; i < pass->program->word_count; i++)
            words[i] = word_value(run, &pass->words[i], scratch);
        return backend->program_run(pass->step, run->queue, words, workspace);
    }
    struct buffers buffers = {.groups = {address_at(run, pass->offsets, scratch),
                                         address_at(run, pass->order, scratch),
                                         address_at(run, pass->places, scratch), workspace},
                              .workspace = workspace};
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        buffers.addresses[operand] = address_at(run, pass->operands[operand], scratch);
    return backend->step_run(pass->step, run->queue, pass->problem, &buffers);
}

static strew_status run_passes(const void *context, void *scratch) {
    const struct formula_run *run = context;
    run->queue->call++;
    for (int i = 0; i < run->plan->passes.count; i++)
        TRY(run_pass(run, &run->plan->passes.list[i], scratch));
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
            TRY(kind == BOUND_GROUPS   ? check_groups(run, name)
                : kind == BOUND_NUMBER ? check_number(run, name)
                                       : check_tensors(run, name));
    }
    TRY(workspace_check(workspace, workspace_size, plan->workspace_size));
    for (int name = 0; name < plan->call->count && plan->finds_addresses; name++)
        TRY(find_addresses(run, name));
    if (plan->workspace_size == 0)
        return run_passes(run, workspace);
    if (workspace && plan->finds_addresses)
        TRY(backend->find_addresses(run->queue, &(struct named_address){"workspace", &workspace},
                                    1));
    if (!workspace && plan->runtime->hooks.acquire)
        return scratch_borrow(plan->runtime, run->queue, plan->workspace_size, run_passes, run);
    if (!workspace)
        TRY(backend->queue_scratch(run->queue, plan->workspace_size, &workspace));
    return run_passes(run, workspace);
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
    return formula_call_fail(check_and_run(&run, workspace, workspace_size));
}
