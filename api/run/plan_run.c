/* Running a plan: the checks that need addresses, then the steps. */
#include <inttypes.h>
#include <string.h>

#include "api/call/overlap.h"
#include "api/run/labelled.h"
#include "runtime/base/dtype.h"

/* One run. A shorter one has views and a last problem of its own. */
struct plan_run {
    const strew_plan *plan;
    struct queue *queue;
    const struct view *views;
    const struct problem *last;
    struct arguments *given;
};

static bool is_used(const struct plan_run *run, int tensor) {
    return !view_is_empty(&run->views[tensor]) && run->plan->passes.uses >> tensor & 1;
}

static strew_status check_address(const struct plan_run *run, int tensor) {
    const strew_plan *plan = run->plan;
    const struct view *view = &run->views[tensor];
    void *const *bases = run->given->bases;
    size_t alignment = dtype_alignment(view->dtype);
    if (plan->passes.packed >> tensor & 1 && plan->passes.alignment > alignment)
        alignment =
            plan->passes.alignment < view->alignment ? plan->passes.alignment : view->alignment;
    if (!bases[tensor])
        return REFUSE("%s has elements and its address is NULL", view->name);
    if ((uintptr_t)bases[tensor] & (alignment - 1))
        return REFUSE("%s at %p must be aligned to %zu bytes; plan with the alignment it has",
                      view->name, bases[tensor], alignment);
    for (uint64_t rest = plan->passes.writes & ~(1U << tensor); rest; rest &= rest - 1) {
        int output = __builtin_ctzll(rest);
        if (bases[output] && views_overlap(&run->views[output], bases[output], view, bases[tensor]))
            return REFUSE(
                "%s overlaps %s; only out and a scatter's data, in place, may share memory",
                run->views[output].name, view->name);
    }
    return STREW_OK;
}

static strew_status check_addresses(const struct plan_run *run) {
    void *const *bases = run->given->bases;
    if (run->plan->call.in_place && bases[OPERAND_DATA] &&
        bases[OPERAND_DATA] != bases[OPERAND_OUT])
        return REFUSE("the plan is in place, so data must be NULL or out");
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        if (run->views[tensor].dtype == STREW_DTYPE_NONE && bases[tensor])
            return REFUSE("the plan was made without %s, so it must be NULL", TENSORS[tensor].name);
        if (is_used(run, tensor))
            TRY(check_address(run, tensor));
    }
    return STREW_OK;
}

static strew_status check_groups(const struct plan_run *run) {
    const struct checked_call *call = &run->plan->call;
    const strew_groups *groups = run->given->groups;
    const struct view *index = &run->views[OPERAND_INDEX];
    if (call->direction == DIRECTION_GROUP || (!groups && !call->options.groups))
        return STREW_OK;
    if (!groups || !call->options.groups)
        return REFUSE("the plan was made %s groups", groups ? "without" : "with");
    if (groups->build->runtime != run->plan->runtime)
        return REFUSE("the groups belong to another runtime");
    const struct groups_shape *shape = &groups->shape;
    if (shape->destinations != call_places(call) || shape->dtype != index->dtype ||
        !shape_equal(&shape->index, &index->shape))
        return REFUSE("the groups sort an index %s into %" PRId64 " destinations, and this run "
                      "needs %s into %" PRId64,
                      shape_format(&shape->index).chars, shape->destinations,
                      shape_format(&index->shape).chars, call_places(call));
    return STREW_OK;
}

strew_status workspace_check(const void *workspace, size_t size, size_t needed) {
    if (workspace && size < needed)
        return REFUSE("the workspace has %zu bytes, and %zu are needed", size, needed);
    if ((uintptr_t)workspace % 16)
        return REFUSE("the workspace at %p must be aligned to 16 bytes", workspace);
    return STREW_OK;
}

static strew_status find_addresses(const struct plan_run *run) {
    void **bases = run->given->bases;
    struct named_address addresses[NAME_COUNT];
    int count = 0;
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++)
        if (is_used(run, tensor))
            addresses[count++] = (struct named_address){TENSORS[tensor].name, &bases[tensor]};
    if (run->given->workspace && run->plan->passes.workspace_size > 0)
        addresses[count++] = (struct named_address){"workspace", &run->given->workspace};
    return run->queue->device->backend->find_addresses(run->queue, addresses, count);
}

static strew_status check_and_run(const struct plan_run *run) {
    const strew_plan *plan = run->plan;
    struct arguments *given = run->given;
    if (run->queue->device != plan->runtime->device)
        return REFUSE("the stream belongs to another runtime");
    TRY(check_addresses(run));
    TRY(check_groups(run));
    TRY(workspace_check(given->workspace, given->workspace_size, plan->passes.workspace_size));
    if (plan->finds_addresses && plan->passes.count > 0)
        TRY(find_addresses(run));
    given->bases[NAME_OF_GROUPS] = given->groups ? (void *)&given->groups->arrays : NULL;
    return steps_run(&plan->passes, run->queue, &(struct frame){given->bases, NULL, run->last},
                     given->workspace, &plan->runtime->hooks);
}

/* The axis of the index that a shorter run cuts, or NO_AXIS. */
static int leading_axis(const struct checked_call *call) {
    int rank = call->views[OPERAND_INDEX].shape.rank, first = call->addressing.first_axis;
    if (call->addressing.form == FORM_SLICES)
        return rank > 0 ? 0 : NO_AXIS;
    return call->addressing.form == FORM_ELEMENTS || first < rank - 1 ? first : NO_AXIS;
}

static strew_status check_shorter(const struct checked_call *call, const struct arguments *given) {
    if (call_is_composite(call))
        return FAIL(STREW_ERROR_UNSUPPORTED,
                    "softmax and backward plans cannot run shorter; pad the index instead");
    if (leading_axis(call) == NO_AXIS)
        return REFUSE("the index has no axis of entries to shorten");
    int64_t planned = call->views[OPERAND_INDEX].shape.extent[leading_axis(call)];
    if (given->length > planned)
        return REFUSE("length %" PRId64 " is more than the %" PRId64 " planned", given->length,
                      planned);
    if (given->destinations >= 0 && (!call_has(call, OPERAND_OFFSETS) || planned == 0))
        return REFUSE("only a plan with offsets and entries can run fewer destinations");
    if (given->destinations >= 0 && given->destinations > call_places(call))
        return REFUSE("%" PRId64 " destinations are more than the %" PRId64 " planned",
                      given->destinations, call_places(call));
    return STREW_OK;
}

static void crop_view(const struct checked_call *call, int operand, const struct arguments *given,
                      struct view *view) {
    enum layout layout = call_layout(call, operand);
    int axis = layout == LIKE_TABLE || layout == LIKE_GATHERED ? call->addressing.first_axis
                                                               : leading_axis(call);
    if (layout == LIKE_INDEX || layout == LIKE_WEIGHTS || layout == LIKE_GATHERED)
        view_crop(view, axis, given->length);
    else if (layout != LIKE_SOURCED && given->destinations >= 0)
        view_crop(view, axis, given->destinations + (layout == LIKE_OFFSETS));
}

/* The leading axis is the outermost part of the first entry dimension, unless its extent was 1. */
static void shorten_entries(struct dim_set *entry, int64_t planned, int64_t length) {
    if (length == 0) {
        entry->rank += entry->rank == 0;
        entry->size = entry->dims[0].extent = 0;
    } else if (entry->size > 0 && length < planned) {
        entry->dims[0].extent = entry->dims[0].extent / planned * length;
        entry->size = entry->size / planned * length;
    }
}

/* Not inlined, which spares every other run the room for a problem. */
__attribute__((noinline)) static strew_status
run_shorter(const strew_plan *plan, struct queue *queue, struct arguments *given) {
    const struct checked_call *call = &plan->call;
    TRY(check_shorter(call, given));
    if (given->destinations == 0)
        return STREW_OK;
    struct view views[TENSOR_COUNT];
    memcpy(views, call->views, sizeof views);
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        crop_view(call, operand, given, &views[operand]);
    struct problem last;
    if (plan->passes.count > 0) {
        last = *plan->passes.list[plan->passes.count - 1].problem;
        shorten_entries(&last.entry, call->views[OPERAND_INDEX].shape.extent[leading_axis(call)],
                        given->length);
        if (given->destinations >= 0 && given->destinations < last.place.size)
            last.place.size = last.place.dims[0].extent = given->destinations;
    }
    return check_and_run(&(struct plan_run){plan, queue, views, &last, given});
}

strew_status plan_run(const strew_plan *plan, struct queue *queue, struct arguments *given) {
    return given->length >= 0
               ? run_shorter(plan, queue, given)
               : check_and_run(&(struct plan_run){plan, queue, plan->call.views, NULL, given});
}

struct arguments call_arguments(const struct whole_call *call) {
    const strew_options *options = &call->options;
    struct arguments arguments = {
        {NULL}, options->workspace, options->workspace_size, options->groups, -1, -1};
#pragma GCC unroll 16
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++)
        if (call_tensor(call, tensor))
            arguments.bases[tensor] = call_tensor(call, tensor)->data;
    return arguments;
}

static strew_status run_for_caller(const strew_plan *plan, strew_stream *stream,
                                   const strew_buffers *buffers, int64_t length,
                                   int64_t destinations) {
    if (!plan || !stream || !buffers)
        return REFUSE("strew_plan_run: %s is NULL", !plan     ? "plan"
                                                    : !stream ? "stream"
                                                              : "buffers");
    strew_buffers given;
    TRY(SIZED_COPY(strew_buffers, buffers, &given));
    struct arguments arguments = {{NULL},       given.workspace, given.workspace_size,
                                  given.groups, length,          destinations};
#pragma GCC unroll 16
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++)
        memcpy(&arguments.bases[tensor], (char *)&given + TENSORS[tensor].address, sizeof(void *));
    struct labelled span = labelled_begin(stream, plan->label.chars);
    return labelled_end(span, call_fail(plan->call.op, plan_run(plan, stream->queue, &arguments)));
}

strew_status strew_plan_run(const strew_plan *plan, strew_stream *stream,
                            const strew_buffers *buffers) {
    return run_for_caller(plan, stream, buffers, -1, -1);
}

strew_status strew_plan_run_shorter(const strew_plan *plan, strew_stream *stream,
                                    const strew_buffers *buffers, int64_t length) {
    if (length < 0)
        return REFUSE("%s: length %" PRId64 " is negative", __func__, length);
    return run_for_caller(plan, stream, buffers, length, -1);
}

strew_status strew_plan_run_fewer(const strew_plan *plan, strew_stream *stream,
                                  const strew_buffers *buffers, int64_t length,
                                  int64_t destinations) {
    if (length < 0 || destinations < 0)
        return REFUSE("%s: length %" PRId64 " or destinations %" PRId64 " is negative", __func__,
                      length, destinations);
    return run_for_caller(plan, stream, buffers, length, destinations);
}
