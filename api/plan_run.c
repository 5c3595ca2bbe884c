/* Running a plan: the checks that need addresses, then the steps. */
#include <inttypes.h>
#include <string.h>

#include "api/handles.h"
#include "api/overlap.h"
#include "api/plan.h"
#include "runtime/dtype.h"
#include "runtime/error.h"

static strew_status check_address(const strew_plan *plan, int operand, const struct view *view,
                                  const void *address) {
    size_t alignment = dtype_alignment(view->dtype);
    if (operand_is_packed(operand) && plan->alignment > alignment)
        alignment = plan->alignment;
    if (!address)
        return REFUSE("%s has elements and its address is NULL", view->name);
    if ((uintptr_t)address & (alignment - 1))
        return REFUSE("%s at %p must be aligned to %zu bytes; plan with the alignment it has",
                      view->name, address, alignment);
    return STREW_OK;
}

static strew_status check_addresses(const strew_plan *plan, const struct view views[VIEW_COUNT],
                                    const strew_buffers *given) {
    static const enum operand outputs[] = {OPERAND_OUT, OPERAND_ARG, OPERAND_ARRIVALS};
    const void *addresses[VIEW_COUNT] = {
        [OPERAND_OUT] = given->out,         [OPERAND_DATA] = given->data,
        [OPERAND_INDEX] = given->index,     [OPERAND_UPDATES] = given->updates,
        [OPERAND_OFFSETS] = given->offsets, [OPERAND_SOURCE] = given->source_index,
        [OPERAND_WEIGHTS] = given->weights, [OPERAND_ARG] = given->arg,
        [OPERAND_ARRIVALS] = given->count,
    };
    if (plan->call.in_place && given->data && given->data != given->out)
        return REFUSE("the plan is in place, so data must be NULL or out");

    for (int operand = 0; operand < VIEW_COUNT; operand++) {
        const struct view *view = &views[operand];
        if (view->dtype == STREW_DTYPE_NONE && addresses[operand])
            return REFUSE("the plan was made without %s, so it must be NULL",
                          operand_name(operand));
        if (view_is_empty(view) || (operand == OPERAND_DATA && plan->call.in_place))
            continue;
        TRY(check_address(plan, operand, view, addresses[operand]));
        for (const enum operand *output = outputs;
             output < outputs + sizeof outputs / sizeof *outputs; output++)
            if ((int)*output != operand && addresses[*output] &&
                views_overlap(&views[*output], addresses[*output], view, addresses[operand]))
                return REFUSE(
                    "%s overlaps %s; only out and a scatter's data, in place, may share memory",
                    views[*output].name, view->name);
    }
    return STREW_OK;
}

static strew_status check_groups(const strew_plan *plan, const struct view views[VIEW_COUNT],
                                 const strew_groups *groups) {
    const struct view *index = &views[OPERAND_INDEX];
    if (plan->call.direction == DIRECTION_GROUP)
        return STREW_OK;
    if (!plan->call.options.groups != !groups)
        return REFUSE("the plan was made %s groups", groups ? "without" : "with");
    if (!groups)
        return STREW_OK;
    if (groups->build->runtime != plan->runtime)
        return REFUSE("the groups belong to another runtime");
    int64_t destinations = views[OPERAND_OUT].shape.extent[plan->call.first_axis];
    if (groups->destinations != destinations || groups->order.dtype != index->dtype ||
        !shape_equal(&groups->index_shape, &index->shape))
        return REFUSE("the groups sort an index %s into %" PRId64 " destinations, and this run "
                      "needs %s into %" PRId64,
                      shape_format(&groups->index_shape).chars, groups->destinations,
                      shape_format(&index->shape).chars, destinations);
    return STREW_OK;
}

static strew_status check_workspace(const strew_plan *plan, const strew_buffers *given) {
    if (!given->workspace)
        return STREW_OK;
    if (given->workspace_size < plan->workspace_size)
        return REFUSE("the workspace has %zu bytes, and %zu are needed", given->workspace_size,
                      plan->workspace_size);
    if ((uintptr_t)given->workspace % 16)
        return REFUSE("the workspace at %p must be aligned to 16 bytes", given->workspace);
    return STREW_OK;
}

/* `last` stands in for the last step's problem. */
static strew_status run_steps(const strew_plan *plan, struct queue *queue,
                              const struct problem *last, struct buffers *buffers) {
    const void *data = buffers->data;
    queue->call++;
    for (int i = 0; i < plan->step_count; i++) {
        const struct problem *problem = i + 1 == plan->step_count ? last : &plan->problems[i];
        bool in_place = problem->direction == DIRECTION_SCATTER && problem->start == START_IN_PLACE;
        buffers->data = in_place ? buffers->out : data;
        TRY(queue->device->backend->step_run(plan->steps[i], queue, problem, buffers));
    }
    return STREW_OK;
}

static strew_status run_checked(const strew_plan *plan, strew_stream *stream,
                                const struct view views[VIEW_COUNT], const struct problem *last,
                                const strew_buffers *given) {
    if (stream->runtime != plan->runtime)
        return REFUSE("the stream belongs to another runtime");
    TRY(check_addresses(plan, views, given));
    TRY(check_groups(plan, views, given->groups));
    TRY(check_workspace(plan, given));

    struct buffers buffers = {given->out,     given->data,
                              given->index,   given->updates,
                              given->offsets, given->source_index,
                              given->weights, given->arg,
                              given->count,   .workspace = given->workspace};
    if (given->groups)
        buffers.groups = given->groups->arrays;
    const struct hooks *hooks = &plan->runtime->hooks;
    if (buffers.workspace || plan->workspace_size == 0 || !hooks->acquire)
        return run_steps(plan, stream->queue, last, &buffers);

    void *native = stream->queue->native;
    buffers.workspace = hooks->acquire(hooks->allocator_user, plan->workspace_size, native);
    if (!buffers.workspace)
        return FAIL(STREW_ERROR_MEMORY, "the host's allocator has no %zu bytes of scratch",
                    plan->workspace_size);
    strew_status status = (uintptr_t)buffers.workspace % 16
                              ? REFUSE("the host's allocator must align scratch to 16 bytes")
                              : run_steps(plan, stream->queue, last, &buffers);
    if (hooks->release)
        hooks->release(hooks->allocator_user, buffers.workspace, plan->workspace_size, native);
    return status;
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

static strew_status run_shorter(const strew_plan *plan, strew_stream *stream,
                                const strew_buffers *given, int64_t length) {
    const struct checked_call *call = &plan->call;
    int axis = call_leading_index_axis(call);
    if (axis < 0)
        return REFUSE("the index has no axis of entries to shorten");
    int64_t planned = call->views[OPERAND_INDEX].shape.extent[axis];
    if (length > planned)
        return REFUSE("length %" PRId64 " is more than the %" PRId64 " planned", length, planned);

    struct view views[VIEW_COUNT];
    memcpy(views, call->views, sizeof views);
    view_crop(&views[OPERAND_INDEX], axis, length);
    view_crop(&views[OPERAND_SOURCE], axis, length);
    view_crop(&views[OPERAND_WEIGHTS], axis, length);
    if (call->direction != DIRECTION_GROUP && !call->options.source_index)
        view_crop(&views[call->gathered], call->first_axis, length);
    if (plan->step_count == 0)
        return run_checked(plan, stream, views, NULL, given);
    struct problem last = plan->problems[plan->step_count - 1];
    shorten_entries(&last.entry, planned, length);
    return run_checked(plan, stream, views, &last, given);
}

strew_status plan_run(const strew_plan *plan, strew_stream *stream, const strew_buffers *given,
                      int64_t length) {
    if (length != FULL_LENGTH)
        return run_shorter(plan, stream, given, length);
    const struct problem *last = plan->step_count ? &plan->problems[plan->step_count - 1] : NULL;
    return run_checked(plan, stream, plan->call.views, last, given);
}

static strew_status run_for_caller(const strew_plan *plan, strew_stream *stream,
                                   const strew_buffers *buffers, int64_t length) {
    TRY(struct_size_check("strew_buffers", &buffers->size, sizeof *buffers));
    return call_fail(plan->call.op, plan_run(plan, stream, buffers, length));
}

strew_status strew_plan_run(const strew_plan *plan, strew_stream *stream,
                            const strew_buffers *buffers) {
    REQUIRE(plan);
    REQUIRE(stream);
    REQUIRE(buffers);
    return run_for_caller(plan, stream, buffers, FULL_LENGTH);
}

strew_status strew_plan_run_shorter(const strew_plan *plan, strew_stream *stream,
                                    const strew_buffers *buffers, int64_t length) {
    REQUIRE(plan);
    REQUIRE(stream);
    REQUIRE(buffers);
    if (length < 0)
        return REFUSE("%s: length %" PRId64 " is negative", __func__, length);
    return run_for_caller(plan, stream, buffers, length);
}
