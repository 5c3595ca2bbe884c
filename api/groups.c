/* Groups: a plan that sorts an index, and the memory that it sorts into. */
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "api/plan.h"
#include "runtime/error.h"

static strew_status allocate_arrays(strew_groups *groups) {
    int64_t capacity = shape_size(&groups->build->call.views[OPERAND_INDEX].shape);
    strew_dtype dtype = problem_groups_dtype(capacity, groups->destinations);
    size_t offsets_bytes = workspace_padded((size_t)groups->offset_count * strew_dtype_size(dtype));
    size_t order_bytes = workspace_padded((size_t)capacity * strew_dtype_size(dtype));
    size_t bytes = offsets_bytes + 2 * order_bytes + groups->build->workspace_size;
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
        return FAIL(STREW_ERROR_ARGUMENT,
                    "index %s%s must have the type, strides and shape of the first, %s%s, or a "
                    "shorter first axis; make new groups for it",
                    strew_dtype_name(view.dtype), shape_format(&view.shape).chars,
                    strew_dtype_name(first->dtype), shape_format(&first->shape).chars);
    strew_buffers buffers = {
        .index = index->data,
        .groups = groups,
        .workspace = groups->arrays.workspace,
        .workspace_size = groups->build->workspace_size,
    };
    TRY(plan_run(groups->build, stream, &buffers,
                 (struct cut){view.shape.rank ? view.shape.extent[0] : -1, -1}));
    groups->index_shape = view.shape;
    groups->entries = shape_size(&view.shape);
    return STREW_OK;
}

static strew_status build_first(strew_stream *stream, strew_groups *groups,
                                const strew_tensor *index) {
    groups->offset_count = groups->destinations + 1;
    TRY(allocate_arrays(groups));
    return rebuild(stream, groups, index);
}

strew_status strew_groups_create(strew_stream *stream, const strew_tensor *index,
                                 int64_t destinations, const strew_index_rules *rules,
                                 strew_groups **groups) {
    REQUIRE(groups);
    *groups = NULL;
    REQUIRE(stream);
    strew_groups *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    made->destinations = destinations;
    strew_status status =
        plan_create_for_groups(stream->runtime, index, destinations, rules, &made->build);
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
