#include "api/check_fused.h"

#include <inttypes.h>

#include "api/handles.h"
#include "api/overlap.h"
#include "runtime/dtype.h"
#include "runtime/error.h"

strew_status check_integers(const char *name, const strew_tensor *tensor, struct view *view) {
    TRY(view_check(name, tensor, view));
    if (!dtype_is_integer(view->dtype))
        return REFUSE("%s has type %s; it must be an integer type", name,
                      strew_dtype_name(view->dtype));
    return STREW_OK;
}

strew_status check_computable(const struct view *view) {
    if (dtype_kind_of(view->dtype) != KIND_FLOAT)
        return REFUSE("%s has type %s; it must be f16, bf16, f32 or f64", view->name,
                      strew_dtype_name(view->dtype));
    return STREW_OK;
}

strew_status check_shape(const char *name, const strew_tensor *tensor, const struct shape *shape,
                         struct view *view) {
    TRY(view_check(name, tensor, view));
    if (!shape_equal(&view->shape, shape))
        return REFUSE("%s has shape %s; it must be %s", name, shape_format(&view->shape).chars,
                      shape_format(shape).chars);
    return STREW_OK;
}

strew_status check_rules(const strew_index_rules *rules) {
    if (!strew_bounds_name(rules->bounds))
        return REFUSE("bounds is %d, which is not a strew_bounds", (int)rules->bounds);
    if ((unsigned)rules->padding.kind > STREW_SCALAR_UINT)
        return REFUSE("padding must be an integer: use strew_int or strew_uint");
    return STREW_OK;
}

strew_status check_destination_count(int64_t destinations) {
    if (destinations < 0 || destinations > INT64_C(1) << 56)
        return REFUSE("destinations is %" PRId64 "; it must be 0 to 2^56", destinations);
    return STREW_OK;
}

static bool are_set(const strew_index_rules *rules) {
    return rules->padding.kind || rules->base || rules->no_negative || rules->bounds;
}

strew_status check_fused_options(const struct checked_call *call) {
    const strew_options *options = &call->options;
    bool picks_one = options->reduce == STREW_ASSIGN || options->reduce == STREW_MIN ||
                     options->reduce == STREW_MAX;
    if (call->op != STREW_SCATTER &&
        (options->groups || options->offsets || options->source_index || options->weights))
        return REFUSE("groups, offsets, source_index and weights are for strew_scatter only");
    if (call->direction == DIRECTION_GATHER && (options->arg || options->count))
        return REFUSE("arg and count are for scatters");
    if (options->arg && !picks_one)
        return REFUSE("arg needs a winner, so it is for assign, min and max, not %s",
                      strew_reduce_name(options->reduce));
    if (!options->source_index && are_set(&options->source))
        return REFUSE("source rules are set, and there is no source_index");
    return check_rules(&options->source);
}

/* Offsets count positions in source_index if there is one, and else along the updates' axis. */
static strew_status check_offsets(const strew_call *given, struct checked_call *call) {
    const strew_options *options = &call->options;
    const struct view *out = &call->views[OPERAND_OUT];
    struct view *offsets = &call->views[OPERAND_OFFSETS];
    int64_t places = out->shape.extent[call->first_axis];
    TRY(check_integers("offsets", options->offsets, offsets));
    if (offsets->shape.rank != 1 || offsets->shape.extent[0] - 1 != places)
        return REFUSE("offsets has shape %s; for the %" PRId64 " places of out it must be [%" PRId64
                      "]",
                      shape_format(&offsets->shape).chars, places, places + 1);

    struct view counted;
    int rank = options->source_index ? 1 : out->shape.rank;
    TRY(options->source_index ? view_check("source_index", options->source_index, &counted)
                              : view_check("updates", given->updates, &counted));
    if (counted.shape.rank != rank)
        return REFUSE("%s has rank %d; with offsets it must be %d", counted.name,
                      counted.shape.rank, rank);
    int64_t entries = counted.shape.extent[options->source_index ? 0 : call->first_axis];
    call->views[OPERAND_INDEX] =
        (struct view){.name = "index", .dtype = offsets->dtype, .shape = {1, {entries}}};
    return STREW_OK;
}

static strew_status check_groups(struct checked_call *call) {
    const strew_groups *groups = call->options.groups;
    int64_t places = call->views[OPERAND_OUT].shape.extent[call->first_axis];
    if (groups->destinations != places)
        return REFUSE("the groups have %" PRId64 " destinations, and out has %" PRId64
                      " on axis %d",
                      groups->destinations, places, call->first_axis);
    call->views[OPERAND_INDEX] =
        (struct view){.name = "index", .dtype = groups->order.dtype, .shape = groups->index_shape};
    return STREW_OK;
}

strew_status check_destinations(const strew_call *given, struct checked_call *call) {
    const strew_options *options = &call->options;
    if (!options->groups && !options->offsets)
        return check_integers("index", given->index, &call->views[OPERAND_INDEX]);
    const char *name = options->groups ? "groups" : "offsets";
    if (given->index || (options->groups && options->offsets))
        return REFUSE("%s stand in for the index; give only one of index, groups and offsets",
                      name);
    if (are_set(&options->index))
        return REFUSE("index rules cannot apply to %s%s", name,
                      options->groups ? "; pass them to strew_groups_create" : "");
    return options->groups ? check_groups(call) : check_offsets(given, call);
}

static strew_status check_source_index(struct checked_call *call) {
    const struct shape *index = &call->views[OPERAND_INDEX].shape;
    struct view *source = &call->views[OPERAND_SOURCE];
    TRY(check_integers("source_index", call->options.source_index, source));
    if (!shape_equal(&source->shape, index))
        return REFUSE("source_index has shape %s; it must have the index's, %s",
                      shape_format(&source->shape).chars, shape_format(index).chars);
    return STREW_OK;
}

static strew_status check_weights(struct checked_call *call) {
    const struct view *out = &call->views[OPERAND_OUT];
    struct view *weights = &call->views[OPERAND_WEIGHTS];
    TRY(view_check("weights", call->options.weights, weights));
    if (!dtype_is_real_float(weights->dtype) || !dtype_is_real_float(out->dtype))
        return REFUSE("weights has type %s and out has type %s; both must be float types",
                      strew_dtype_name(weights->dtype), strew_dtype_name(out->dtype));
    struct shape wanted = call->views[OPERAND_INDEX].shape;
    for (int axis = call->first_axis + 1;
         axis < out->shape.rank && wanted.rank < weights->shape.rank; axis++)
        wanted.extent[wanted.rank++] = out->shape.extent[axis];
    if (!shape_equal(&weights->shape, &wanted))
        return REFUSE("weights has shape %s; it must be %s: the index's, then any of out's axes "
                      "that follow `axis`",
                      shape_format(&weights->shape).chars, shape_format(&wanted).chars);
    return STREW_OK;
}

strew_status check_output(const char *name, const strew_tensor *tensor, const struct shape *shape,
                          struct view *view) {
    TRY(check_shape(name, tensor, shape, view));
    if (view_overlaps_itself(view))
        return REFUSE("%s overlaps itself: its strides give two elements one address", name);
    return STREW_OK;
}

static strew_status check_tally(const char *name, const strew_tensor *tensor,
                                const struct shape *shape, struct view *view) {
    TRY(check_output(name, tensor, shape, view));
    if (view->dtype != STREW_I64)
        return REFUSE("%s has type %s; it must be i64", name, strew_dtype_name(view->dtype));
    return STREW_OK;
}

struct shape count_shape(const struct checked_call *call, const struct shape *out) {
    struct shape shape = *out;
    if (call->form == FORM_SLICES)
        return (struct shape){1, {shape.extent[call->first_axis]}};
    if (call->form == FORM_ND)
        shape.rank = call->first_axis + call->axis_count;
    return shape;
}

strew_status check_fused_operands(struct checked_call *call) {
    const strew_options *options = &call->options;
    struct shape counted = count_shape(call, &call->views[OPERAND_OUT].shape);
    if (options->source_index)
        TRY(check_source_index(call));
    if (options->weights)
        TRY(check_weights(call));
    if (options->arg)
        TRY(check_tally("arg", options->arg, &call->views[OPERAND_OUT].shape,
                        &call->views[OPERAND_ARG]));
    if (!options->count)
        return STREW_OK;
    TRY(check_tally("count", options->count, &counted, &call->views[OPERAND_ARRIVALS]));
    if (view_is_empty(&call->views[OPERAND_OUT]) && shape_size(&counted) > 0)
        return REFUSE("count needs slices of at least one element, and out is empty");
    return STREW_OK;
}
