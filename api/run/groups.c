/* Groups: a plan that sorts an index, and the memory that it sorts into. */
#include <stdlib.h>

#include "api/call/routing.h"
#include "api/run/labelled.h"

static bool has_routes(const strew_groups *groups) {
    return groups && groups->build->call.routing.block_size > 0;
}

/* Hands out the parts of one allocation. With no base, it only adds up their size. */
struct parts {
    char *base;
    size_t size;
    strew_dtype dtype;
};

static void *take_bytes(struct parts *parts, size_t bytes) {
    void *start = parts->base ? parts->base + parts->size : NULL;
    parts->size += workspace_padded(bytes);
    return start;
}

static void *take_numbers(struct parts *parts, int64_t count) {
    return take_bytes(parts, (size_t)count * strew_dtype_size(parts->dtype));
}

/* `length` lives as long as the tensor. */
static void *take_vector(struct parts *parts, const int64_t *length, strew_tensor *tensor) {
    *tensor = (strew_tensor){
        .data = take_numbers(parts, *length), .dtype = parts->dtype, .rank = 1, .shape = length};
    return tensor->data;
}

static void lay_out_routes(strew_groups *groups, struct parts *parts) {
    const struct routing *routing = &groups->build->call.routing;
    struct routes *routes = &groups->arrays.routes;
    groups->slots = routing->blocks * routing->block_size;
    routes->offsets = take_vector(parts, &groups->offset_count, &groups->padded_offsets);
    routes->order = take_vector(parts, &groups->slots, &groups->padded_order);
    routes->block_places = take_vector(parts, &routing->blocks, &groups->block_destinations);
    routes->inverse = take_vector(parts, &groups->entries, &groups->inverse);
    groups->inverse.rank = groups->shape.index.rank;
    groups->inverse.shape = groups->shape.index.extent;
}

/* Returns the bytes that the arrays take. */
static size_t lay_out(strew_groups *groups) {
    struct parts parts = {.base = groups->memory, .dtype = groups->shape.dtype};
    groups->arrays.offsets = take_vector(&parts, &groups->offset_count, &groups->offsets);
    groups->arrays.order = take_vector(&parts, &groups->entries, &groups->order);
    groups->arrays.places = take_numbers(&parts, groups->entries);
    groups->arrays.entry_places = take_numbers(&parts, groups->entries);
    if (has_routes(groups))
        lay_out_routes(groups, &parts);
    groups->arrays.workspace = take_bytes(&parts, groups->build->passes.workspace_size);
    return parts.size;
}

static strew_status allocate_arrays(strew_groups *groups) {
    const struct checked_call *call = &groups->build->call;
    const struct shape *index = &call->views[OPERAND_INDEX].shape;
    groups->entries = shape_size(index);
    groups->offset_count = call_places(call) + 1;
    groups->shape = (struct groups_shape){*index, call_places(call),
                                          problem_groups_dtype(groups->entries, call_places(call))};
    TRY(strew_alloc(groups->build->runtime, lay_out(groups), &groups->memory));
    lay_out(groups);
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

static strew_status create(strew_stream *stream, const strew_tensor *index, int64_t destinations,
                           const strew_groups_options *options, strew_groups **groups) {
    struct checked_call checked;
    TRY(call_fail(OP_GROUPS, call_check_groups(index, destinations, &options->index, &checked)));
    TRY(call_fail(OP_GROUPS, call_add_routing(&checked, options->block_size, options->capacity)));
    strew_groups *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    strew_status status = plan_create_within(stream->runtime, &checked, ANY_ROOM, &made->build);
    if (status == STREW_OK) {
        made->build->label = label_from(options->label);
        status = call_fail(OP_GROUPS, build_first(stream, made, index));
    }
    if (status == STREW_OK)
        *groups = made;
    else
        strew_groups_destroy(made);
    return status;
}

strew_status strew_groups_create_with(strew_stream *stream, const strew_tensor *index,
                                      int64_t destinations, const strew_groups_options *options,
                                      strew_groups **groups) {
    REQUIRE(groups);
    *groups = NULL;
    REQUIRE(stream);
    strew_groups_options given = {0};
    if (options)
        TRY(call_fail(OP_GROUPS, SIZED_COPY(strew_groups_options, options, &given)));
    struct labelled span = labelled_begin(stream, given.label);
    return labelled_end(span, create(stream, index, destinations, &given, groups));
}

strew_status strew_groups_create(strew_stream *stream, const strew_tensor *index,
                                 int64_t destinations, const strew_index_rules *rules,
                                 strew_groups **groups) {
    strew_groups_options options = STREW_GROUPS_OPTIONS();
    if (rules)
        options.index = *rules;
    return strew_groups_create_with(stream, index, destinations, &options, groups);
}

strew_status strew_groups_rebuild(strew_stream *stream, strew_groups *groups,
                                  const strew_tensor *index) {
    REQUIRE(stream);
    REQUIRE(groups);
    struct labelled span = labelled_begin(stream, groups->build->label.chars);
    return labelled_end(span, call_fail(OP_GROUPS, rebuild(stream, groups, index)));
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

const strew_tensor *strew_groups_padded_offsets(const strew_groups *groups) {
    return has_routes(groups) ? &groups->padded_offsets : NULL;
}

const strew_tensor *strew_groups_padded_order(const strew_groups *groups) {
    return has_routes(groups) ? &groups->padded_order : NULL;
}

const strew_tensor *strew_groups_block_destinations(const strew_groups *groups) {
    return has_routes(groups) ? &groups->block_destinations : NULL;
}

const strew_tensor *strew_groups_inverse(const strew_groups *groups) {
    return has_routes(groups) ? &groups->inverse : NULL;
}
