/* Running a plan: the checks that need addresses, then the steps. */
#include <inttypes.h>
#include <string.h>

#include "api/axes.h"
#include "api/handles.h"
#include "api/overlap.h"
#include "api/plan.h"
#include "runtime/dtype.h"
#include "runtime/error.h"

/* One run. A shorter one has views and a last problem of its own. */
struct run {
    const strew_plan *plan;
    struct queue *queue;
    const struct view *views;
    const struct problem *last;
    const strew_buffers *given;
    const void *bases[BASE_COUNT];
};

static bool is_used(const struct run *run, int tensor) {
    return !view_is_empty(&run->views[tensor]) && run->plan->sequence.uses >> tensor & 1;
}

static strew_status check_address(const struct run *run, int tensor) {
    const strew_plan *plan = run->plan;
    const struct view *view = &run->views[tensor];
    const void *address = run->bases[tensor];
    size_t alignment = dtype_alignment(view->dtype);
    if (plan->sequence.packed >> tensor & 1 && plan->alignment > alignment)
        alignment = plan->alignment < view->alignment ? plan->alignment : view->alignment;
    if (!address)
        return REFUSE("%s has elements and its address is NULL", view->name);
    if ((uintptr_t)address & (alignment - 1))
        return REFUSE("%s at %p must be aligned to %zu bytes; plan with the alignment it has",
                      view->name, address, alignment);
    return STREW_OK;
}

static strew_status check_apart_from_outputs(const struct run *run, int tensor) {
    for (unsigned rest = run->plan->sequence.writes & ~(1U << tensor); rest; rest &= rest - 1) {
        int output = __builtin_ctz(rest);
        if (run->bases[output] && views_overlap(&run->views[output], run->bases[output],
                                                &run->views[tensor], run->bases[tensor]))
            return REFUSE(
                "%s overlaps %s; only out and a scatter's data, in place, may share memory",
                run->views[output].name, run->views[tensor].name);
    }
    return STREW_OK;
}

static strew_status check_addresses(const struct run *run) {
    const strew_buffers *given = run->given;
    if (run->plan->call.in_place && given->data && given->data != given->out)
        return REFUSE("the plan is in place, so data must be NULL or out");
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        const struct view *view = &run->views[tensor];
        if (view->dtype == STREW_DTYPE_NONE && run->bases[tensor])
            return REFUSE("the plan was made without %s, so it must be NULL", tensor_name(tensor));
        if (!is_used(run, tensor))
            continue;
        TRY(check_address(run, tensor));
        TRY(check_apart_from_outputs(run, tensor));
    }
    return STREW_OK;
}

static strew_status check_groups(const strew_plan *plan, const struct view *views,
                                 const strew_groups *groups) {
    const struct view *index = &views[OPERAND_INDEX];
    if (plan->call.direction == DIRECTION_GROUP)
        return STREW_OK;
    if (plan->call.has_groups != (groups != NULL))
        return REFUSE("the plan was made %s groups", groups ? "without" : "with");
    if (!groups)
        return STREW_OK;
    if (groups->build->runtime != plan->runtime)
        return REFUSE("the groups belong to another runtime");
    int64_t destinations = views[plan->call.table].shape.extent[plan->call.first_axis];
    if (groups->destinations != destinations || groups->order.dtype != index->dtype ||
        !shape_equal(&groups->index_shape, &index->shape))
        return REFUSE("the groups sort an index %s into %" PRId64 " destinations, and this run "
                      "needs %s into %" PRId64,
                      shape_format(&groups->index_shape).chars, groups->destinations,
                      shape_format(&index->shape).chars, destinations);
    return STREW_OK;
}

static strew_status check_workspace(const struct run *run) {
    const strew_plan *plan = run->plan;
    const strew_buffers *given = run->given;
    if (!given->workspace)
        return STREW_OK;
    if (given->workspace_size < plan->workspace_size)
        return REFUSE("the workspace has %zu bytes, and %zu are needed", given->workspace_size,
                      plan->workspace_size);
    if ((uintptr_t)given->workspace % 16)
        return REFUSE("the workspace at %p must be aligned to 16 bytes", given->workspace);
    return STREW_OK;
}

static strew_status find_addresses(struct run *run) {
    struct named_address addresses[BASE_COUNT];
    int count = 0;
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++)
        if (is_used(run, tensor))
            addresses[count++] =
                (struct named_address){run->views[tensor].name, &run->bases[tensor]};
    if (run->given->workspace && run->plan->workspace_size > 0)
        addresses[count++] = (struct named_address){"workspace", &run->bases[IN_WORKSPACE]};
    return run->queue->device->backend->find_addresses(run->queue, addresses, count);
}

static void *address_at(const struct run *run, struct location at) {
    return run->bases[at.base] ? (char *)run->bases[at.base] + at.offset : NULL;
}

static void *in_workspace(const struct run *run, size_t offset) {
    return address_at(run, (struct location){IN_WORKSPACE, offset});
}

static strew_status run_stages(const struct run *run, struct queue *queue) {
    const struct sequence *sequence = &run->plan->sequence;
    struct groups groups = run->given->groups ? run->given->groups->arrays : (struct groups){0};
    queue->call++;
    for (int i = 0; i < sequence->count; i++) {
        const struct stage *stage = &sequence->stages[i];
        const struct location *at = stage->operands;
        void *workspace = in_workspace(run, stage->workspace_offset);
        if (sequence->has_own_groups && stage->problem.direction == DIRECTION_GROUP)
            groups = (struct groups){in_workspace(run, sequence->group_offsets),
                                     in_workspace(run, sequence->group_order),
                                     in_workspace(run, sequence->group_places), workspace};
        struct buffers buffers = {
            .out = address_at(run, at[OPERAND_OUT]),
            .data = address_at(run, at[OPERAND_DATA]),
            .index = address_at(run, at[OPERAND_INDEX]),
            .updates = address_at(run, at[OPERAND_UPDATES]),
            .offsets = address_at(run, at[OPERAND_OFFSETS]),
            .source = address_at(run, at[OPERAND_SOURCE]),
            .weights = address_at(run, at[OPERAND_WEIGHTS]),
            .arg = address_at(run, at[OPERAND_ARG]),
            .arrivals = address_at(run, at[OPERAND_ARRIVALS]),
            .groups = groups,
            .workspace = workspace,
        };
        bool is_shorter = run->last && i + 1 == sequence->count;
        TRY(queue->device->backend->step_run(stage->step, queue,
                                             is_shorter ? run->last : &stage->problem, &buffers));
    }
    return STREW_OK;
}

static strew_status run_on_hosts_scratch(struct run *run, struct queue *queue) {
    const struct hooks *hooks = &run->plan->runtime->hooks;
    size_t size = run->plan->workspace_size;
    void *scratch = hooks->acquire(hooks->allocator_user, size, queue->native);
    if (!scratch)
        return FAIL(STREW_ERROR_MEMORY, "the host's allocator has no %zu bytes of scratch", size);
    run->bases[IN_WORKSPACE] = scratch;
    strew_status status = (uintptr_t)scratch % 16
                              ? REFUSE("the host's allocator must align scratch to 16 bytes")
                              : run_stages(run, queue);
    if (hooks->release)
        hooks->release(hooks->allocator_user, scratch, size, queue->native);
    return status;
}

static strew_status run_checked(const strew_plan *plan, strew_stream *stream,
                                const struct view *views, const struct problem *last,
                                const strew_buffers *given) {
    struct run run = {plan,
                      stream->queue,
                      views,
                      last,
                      given,
                      .bases = {
                          [OPERAND_OUT] = given->out,
                          [OPERAND_DATA] = given->data,
                          [OPERAND_INDEX] = given->index,
                          [OPERAND_UPDATES] = given->updates,
                          [OPERAND_OFFSETS] = given->offsets,
                          [OPERAND_SOURCE] = given->source_index,
                          [OPERAND_WEIGHTS] = given->weights,
                          [OPERAND_ARG] = given->arg,
                          [OPERAND_ARRIVALS] = given->count,
                          [GRAD_OUT] = given->grad_out,
                          [GRAD_DATA] = given->grad_data,
                          [GRAD_UPDATES] = given->grad_updates,
                          [GRAD_WEIGHTS] = given->grad_weights,
                          [IN_WORKSPACE] = given->workspace,
                      }};
    if (stream->runtime != plan->runtime)
        return REFUSE("the stream belongs to another runtime");
    TRY(check_addresses(&run));
    TRY(check_groups(plan, views, given->groups));
    TRY(check_workspace(&run));
    if (plan->finds_addresses && plan->sequence.count > 0)
        TRY(find_addresses(&run));

    struct queue *queue = stream->queue;
    if (!given->workspace && plan->workspace_size > 0 && plan->runtime->hooks.acquire)
        return run_on_hosts_scratch(&run, queue);
    /* Without arrays that last from stage to stage, each step finds its own scratch. */
    if (!given->workspace && plan->sequence.temporary_size > 0) {
        void *scratch = NULL;
        TRY(queue->device->backend->queue_scratch(queue, plan->workspace_size, &scratch));
        run.bases[IN_WORKSPACE] = scratch;
    }
    return run_stages(&run, queue);
}

/* The leading axis is the outermost part of the first entry dimension, unless its extent was 1. */
static void shorten_entries(struct dim_set *entry, int64_t planned, int64_t length) {
    if (length == 0) {
        if (entry->rank == 0)
            dim_set_add(entry, (struct dim){0});
        entry->size = entry->dims[0].extent = 0;
    } else if (entry->size > 0 && length < planned) {
        entry->dims[0].extent = entry->dims[0].extent / planned * length;
        entry->size = entry->size / planned * length;
    }
}

static strew_status crop_destinations(const struct checked_call *call, int64_t count,
                                      struct view views[TENSOR_COUNT]) {
    if (!call_has(call, OPERAND_OFFSETS))
        return REFUSE("only a plan with offsets can run fewer destinations");
    if (count > call_places(call))
        return REFUSE("%" PRId64 " destinations are more than the %" PRId64 " planned", count,
                      call_places(call));
    if (views[OPERAND_INDEX].shape.extent[0] == 0)
        return REFUSE("a plan without entries cannot run fewer destinations");
    view_crop(&views[OPERAND_OUT], call->first_axis, count);
    view_crop(&views[OPERAND_DATA], call->first_axis, count);
    view_crop(&views[OPERAND_ARG], call->first_axis, count);
    view_crop(&views[OPERAND_ARRIVALS], 0, count);
    view_crop(&views[OPERAND_OFFSETS], 0, count + 1);
    return STREW_OK;
}

static strew_status run_shorter(const strew_plan *plan, strew_stream *stream,
                                const strew_buffers *given, struct cut cut) {
    const struct checked_call *call = &plan->call;
    int64_t length = cut.length;
    if (call_is_composite(call))
        return FAIL(STREW_ERROR_UNSUPPORTED,
                    "softmax and backward plans cannot run shorter; pad the index instead");
    int axis = call_leading_index_axis(call);
    if (axis < 0)
        return REFUSE("the index has no axis of entries to shorten");
    int64_t planned = call->views[OPERAND_INDEX].shape.extent[axis];
    if (length > planned)
        return REFUSE("length %" PRId64 " is more than the %" PRId64 " planned", length, planned);

    struct view views[TENSOR_COUNT];
    memcpy(views, call->views, sizeof views);
    if (cut.destinations >= 0)
        TRY(crop_destinations(call, cut.destinations, views));
    if (cut.destinations == 0)
        return STREW_OK;
    view_crop(&views[OPERAND_INDEX], axis, length);
    view_crop(&views[OPERAND_SOURCE], axis, length);
    view_crop(&views[OPERAND_WEIGHTS], axis, length);
    if (call->direction != DIRECTION_GROUP && !call->options.source_index)
        view_crop(&views[call->gathered], call->first_axis, length);
    if (plan->sequence.count == 0)
        return run_checked(plan, stream, views, NULL, given);
    struct problem last = plan->sequence.stages[plan->sequence.count - 1].problem;
    shorten_entries(&last.entry, planned, length);
    if (cut.destinations >= 0 && cut.destinations < last.place.size)
        last.place.size = last.place.dims[0].extent = cut.destinations;
    return run_checked(plan, stream, views, &last, given);
}

strew_status plan_run(const strew_plan *plan, strew_stream *stream, const strew_buffers *given,
                      struct cut cut) {
    if (cut.length >= 0)
        return run_shorter(plan, stream, given, cut);
    return run_checked(plan, stream, plan->call.views, NULL, given);
}

static strew_status run_for_caller(const strew_plan *plan, strew_stream *stream,
                                   const strew_buffers *given, struct cut cut) {
    strew_buffers buffers;
    TRY(SIZED_COPY(strew_buffers, given, &buffers));
    return call_fail(plan->call.op, plan_run(plan, stream, &buffers, cut));
}

strew_status strew_plan_run(const strew_plan *plan, strew_stream *stream,
                            const strew_buffers *buffers) {
    REQUIRE(plan);
    REQUIRE(stream);
    REQUIRE(buffers);
    return run_for_caller(plan, stream, buffers, AS_PLANNED);
}

strew_status strew_plan_run_shorter(const strew_plan *plan, strew_stream *stream,
                                    const strew_buffers *buffers, int64_t length) {
    REQUIRE(plan);
    REQUIRE(stream);
    REQUIRE(buffers);
    if (length < 0)
        return REFUSE("%s: length %" PRId64 " is negative", __func__, length);
    return run_for_caller(plan, stream, buffers, (struct cut){length, -1});
}

strew_status strew_plan_run_fewer(const strew_plan *plan, strew_stream *stream,
                                  const strew_buffers *buffers, int64_t length,
                                  int64_t destinations) {
    REQUIRE(plan);
    REQUIRE(stream);
    REQUIRE(buffers);
    if (length < 0 || destinations < 0)
        return REFUSE("%s: length %" PRId64 " or destinations %" PRId64 " is negative", __func__,
                      length, destinations);
    return run_for_caller(plan, stream, buffers, (struct cut){length, destinations});
}
