/* Groups: a plan that sorts an index, and the memory that it sorts into. */
#include <stdlib.h>

#include "api/run/stream.h"

static strew_status allocate_arrays(strew_groups *groups) {
    int64_t capacity = shape_size(&groups->build->call.views[OPERAND_INDEX].shape);
    strew_dtype dtype = groups->shape.dtype =
        problem_groups_dtype(capacity, groups->shape.destinations);
    groups->offset_count = groups->shape.destinations + 1;
    size_t offsets_bytes = workspace_padded((size_t)groups->offset_count * strew_dtype_size(dtype));
    size_t order_bytes = workspace_padded((size_t)capacity * strew_dtype_size(dtype));
    size_t bytes = offsets_bytes + 2 * order_bytes + groups->build->passes.workspace_size;
    TRY(strew_alloc(groups->build->runtime, bytes, &groups->memory));

    char *offsets = groups->memory;
    char *order = offsets + offsets_bytes;
    char *places = order + order_bytes;
    groups->arrays = (struct groups){offsets, order, places, places + order_bytes};
    groups->offsets =
        (strew_tensor){.data = offsets, .dtype = dtype, .rank = 1, .shape = &groups->offset_count};
    groups->order =
        (strew_tensor){.data = order, .dtype = dtype, .rank = 1, .shape = &groups->entries};
    return STREW_OK;
}

/* Whether `index` is the first one with a shorter first axis. */
static bool fits(const struct view *first, const struct view *index) {
    if (index->dtype != first->dtype || index->shape.rank != first->shape.rank)
        return false;
    for (int axis = 0; axis < first->shape.rank; axis++) {
        int64_t extent = index->shape.extent[axis];
        if (axis == 0 ? extent > first->shape.extent[0] : extent != first->shape.extent[axis])
            return false;
        if (extent > 1 && !view_is_empty(index) && index->stride[axis] != first->stride[axis])
            return false;
    }
    return true;
}

static strew_status rebuild(strew_stream *stream, strew_groups *groups, const strew_tensor *index) {
    const struct view *first = &groups->build->call.views[OPERAND_INDEX];
    struct view view;
    TRY(view_check("index", index, &view));
    if (!fits(first, &view))
        return REFUSE("index %s%s must have the type, strides and shape of the first, %s%s, or a "
                      "shorter first axis; make new groups for it",
                      strew_dtype_name(view.dtype), shape_format(&view.shape).chars,
                      strew_dtype_name(first->dtype), shape_format(&first->shape).chars);
    struct arguments arguments = {{[OPERAND_INDEX] = index->data},
                                  groups->arrays.workspace,
                                  groups->build->passes.workspace_size,
                                  groups,
                                  view.shape.rank ? view.shape.extent[0] : -1,
                                  -1};
    TRY(plan_run(groups->build, stream->queue, &arguments));
    groups->shape.index = view.shape;
    groups->entries = shape_size(&view.shape);
    return STREW_OK;
}

static strew_status build_first(strew_stream *stream, strew_groups *groups,
                                const strew_tensor *index) {
    TRY(allocate_arrays(groups));
    return rebuild(stream, groups, index);
}

strew_status strew_groups_create(strew_stream *stream, const strew_tensor *index,
                                 int64_t destinations, const strew_index_rules *rules,
                                 strew_groups **groups) {
    REQUIRE(groups);
    *groups = NULL;
    REQUIRE(stream);
    struct checked_call checked;
    TRY(call_fail(OP_GROUPS, call_check_groups(index, destinations, rules, &checked)));
    strew_groups *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    made->shape.destinations = destinations;
    strew_status status = plan_create_within(stream->runtime, &checked, ANY_ROOM, &made->build);
    if (status == STREW_OK)
        status = call_fail(OP_GROUPS, build_first(stream, made, index));
    if (status == STREW_OK)
        *groups = made;
    else
        strew_groups_destroy(made);
    return status;
}

strew_status strew_groups_rebuild(strew_stream *stream, strew_groups *groups,
                                  const strew_tensor *index) {
    REQUIRE(stream);
    REQUIRE(groups);
    return call_fail(OP_GROUPS, rebuild(stream, groups, index));
}

void strew_groups_destroy(strew_groups *groups) {
    if (!groups)
        return;
    if (groups->build)
        strew_free(groups->build->runtime, groups->memory);
    strew_plan_destroy(groups->build);
    free(groups);
}

const strew_tensor *strew_groups_offsets(const strew_groups *groups) {
    return groups ? &groups->offsets : NULL;
}

const strew_tensor *strew_groups_order(const strew_groups *groups) {
    return groups ? &groups->order : NULL;
}
