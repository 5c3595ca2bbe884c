#include "api/check.h"

#include <inttypes.h>
#include <string.h>

#include "api/backward.h"
#include "api/check_fused.h"
#include "api/handles.h"
#include "api/overlap.h"
#include "api/softmax.h"
#include "runtime/dtype.h"
#include "runtime/error.h"

strew_status call_fail(strew_op op, strew_status status) {
    if (status == STREW_OK)
        return status;
    const char *name = op == OP_GROUPS ? "groups" : strew_op_name(op);
    return name ? FAIL(status, "%s: %s", name, strew_last_error()) : status;
}

const char *tensor_name(int tensor) {
    static const char *const names[TENSOR_COUNT] = {
        [OPERAND_OUT] = "out",           [OPERAND_DATA] = "data",
        [OPERAND_INDEX] = "index",       [OPERAND_UPDATES] = "updates",
        [OPERAND_OFFSETS] = "offsets",   [OPERAND_SOURCE] = "source_index",
        [OPERAND_WEIGHTS] = "weights",   [OPERAND_ARG] = "arg",
        [OPERAND_ARRIVALS] = "count",    [GRAD_OUT] = "grad_out",
        [GRAD_DATA] = "grad_data",       [GRAD_UPDATES] = "grad_updates",
        [GRAD_WEIGHTS] = "grad_weights",
    };
    return names[tensor];
}

static strew_status check_reducer(struct checked_call *call) {
    const strew_reducer *reducer = call->options.reducer;
    if (!reducer != (call->options.reduce != STREW_CUSTOM))
        return REFUSE("a custom reduction takes both reduce = STREW_CUSTOM and a reducer");
    if (!reducer)
        return STREW_OK;
    if (reducer->identity.kind == STREW_SCALAR_NONE)
        return REFUSE("the reducer has no identity");
    call->reducer = *reducer;
    return STREW_OK;
}

static strew_status check_options(const strew_options *given, struct checked_call *call) {
    const strew_options *options = &call->options;
    call->options = *given;
    if (!strew_reduce_name(options->reduce))
        return REFUSE("reduce is %d, which is not a strew_reduce", (int)options->reduce);
    if (call->direction == DIRECTION_GATHER && (options->reduce || options->exclude_self))
        return REFUSE("reduce and exclude_self are for scatters");
    if (call->form == FORM_ND && options->axis)
        return REFUSE("the N-d forms take no axis; the index's last dimension names the axes");
    if (call->form != FORM_ND && options->batch_dims)
        return REFUSE("batch_dims is for the N-d forms");
    if (options->axis_count < 0 || (call->form != FORM_ELEMENTS && options->axis_count > 1))
        return REFUSE("axis_count is %d; it must be 1, or more in the element forms",
                      options->axis_count);
    if (options->destinations)
        return REFUSE(
            "destinations is for softmax; here the table's shape says how many there are");
    call->has_groups = options->groups != NULL;
    TRY(check_reducer(call));
    TRY(check_fused_options(call));
    return check_rules(&options->index);
}

static strew_status find_nd_axes(struct checked_call *call) {
    const struct view *table = &call->views[call->table];
    const struct shape *index = &call->views[OPERAND_INDEX].shape;
    int batch_dims = call->options.batch_dims;
    if (index->rank == 0)
        return REFUSE("index has rank 0; its last dimension must hold the coordinates");
    if (batch_dims < 0 || batch_dims >= index->rank || batch_dims > table->shape.rank)
        return REFUSE("batch_dims is %d, and index has rank %d and %s rank %d", batch_dims,
                      index->rank, table->name, table->shape.rank);
    if (memcmp(index->extent, table->shape.extent, batch_dims * sizeof *index->extent) != 0)
        return REFUSE("index %s and %s %s must agree in their %d batch dimensions",
                      shape_format(index).chars, table->name, shape_format(&table->shape).chars,
                      batch_dims);
    int64_t coordinates = index->extent[index->rank - 1];
    if (coordinates > table->shape.rank - batch_dims)
        return REFUSE("index holds %" PRId64 " coordinates, and %s has only %d axes to address",
                      coordinates, table->name, table->shape.rank - batch_dims);
    call->first_axis = batch_dims;
    call->axis_count = (int)coordinates;
    return STREW_OK;
}

static strew_status check_elements_index(const struct checked_call *call) {
    const struct view *table = &call->views[call->table];
    const struct shape *index = &call->views[OPERAND_INDEX].shape;
    int rank = table->shape.rank - (call->axis_count - 1);
    if (index->rank != rank)
        return REFUSE("index has rank %d; for %s %s it must be %d", index->rank, table->name,
                      shape_format(&table->shape).chars, rank);
    for (int axis = 0; axis < rank; axis++) {
        int table_axis = axis < call->first_axis ? axis : axis + call->axis_count - 1;
        if (axis != call->first_axis && index->extent[axis] > table->shape.extent[table_axis])
            return REFUSE("index %s is larger than %s %s on axis %d, which it does not address",
                          shape_format(index).chars, table->name, shape_format(&table->shape).chars,
                          axis);
    }
    return STREW_OK;
}

static strew_status find_axes(struct checked_call *call) {
    const struct view *table = &call->views[call->table];
    int rank = table->shape.rank;
    int axis = call->options.axis;
    if (axis < -rank || axis >= rank)
        return REFUSE("axis %d is outside %s, which has rank %d", axis, table->name, rank);
    call->first_axis = axis < 0 ? axis + rank : axis;
    call->axis_count = call->options.axis_count ? call->options.axis_count : 1;
    if (call->axis_count > rank - call->first_axis)
        return REFUSE("axis_count %d from axis %d runs past %s, which has rank %d",
                      call->axis_count, axis, table->name, rank);
    return STREW_OK;
}

/* All that the gathered shape depends on: the operation, options, table and index. */
static strew_status check_addressing(const strew_call *given, struct checked_call *call) {
    if (op_is_softmax(given->op))
        return REFUSE("its out and its updates have the gathered shape themselves");
    if (!strew_op_name(given->op))
        return REFUSE("op is %d, which is not a strew_op", (int)given->op);
    bool is_gather = given->op < STREW_SCATTER;
    *call = (struct checked_call){
        .op = given->op,
        .form = (enum form)(given->op - (is_gather ? STREW_GATHER : STREW_SCATTER)),
        .direction = is_gather ? DIRECTION_GATHER : DIRECTION_SCATTER,
        .table = is_gather ? OPERAND_DATA : OPERAND_OUT,
        .gathered = is_gather ? OPERAND_OUT : OPERAND_UPDATES,
    };
    TRY(check_options(given->options, call));
    TRY(view_check(is_gather ? "data" : "out", is_gather ? given->data : given->out,
                   &call->views[call->table]));
    if (call->form != FORM_ND)
        TRY(find_axes(call));
    TRY(check_destinations(given, call));
    if (call->form == FORM_ELEMENTS)
        return check_elements_index(call);
    return call->form == FORM_ND ? find_nd_axes(call) : STREW_OK;
}

static void append_extents(struct shape *to, const struct shape *from, int first, int end) {
    for (int axis = first; axis < end; axis++)
        to->extent[to->rank++] = from->extent[axis];
}

static strew_status find_gathered_shape(const struct checked_call *call, struct shape *shape) {
    const struct shape *table = &call->views[call->table].shape;
    const struct shape *index = &call->views[OPERAND_INDEX].shape;
    if (call->form == FORM_ELEMENTS) {
        *shape = *index;
        return STREW_OK;
    }
    int before = call->form == FORM_ND ? 0 : call->first_axis;
    int index_rank = call->form == FORM_ND ? index->rank - 1 : index->rank;
    int after = call->first_axis + call->axis_count;
    int rank = before + index_rank + table->rank - after;
    if (rank > STREW_MAX_RANK)
        return REFUSE("the gathered tensor would have rank %d; the most is %d", rank,
                      STREW_MAX_RANK);
    shape->rank = 0;
    append_extents(shape, table, 0, before);
    append_extents(shape, index, 0, index_rank);
    append_extents(shape, table, after, table->rank);
    return STREW_OK;
}

static strew_status check_matches(const struct view *view, const struct view *table,
                                  const struct shape *shape, bool may_convert) {
    bool converts =
        may_convert && dtype_is_real_float(view->dtype) && dtype_is_real_float(table->dtype);
    if (view->dtype != table->dtype && !converts)
        return REFUSE("%s has type %s and %s has type %s; they must be the same%s", view->name,
                      strew_dtype_name(view->dtype), table->name, strew_dtype_name(table->dtype),
                      may_convert ? ", or both floats" : "");
    if (!shape_equal(&view->shape, shape))
        return REFUSE("%s has shape %s; it must be %s", view->name,
                      shape_format(&view->shape).chars, shape_format(shape).chars);
    return STREW_OK;
}

/* Updates that are larger than the index lend their leading corner. */
static void crop_to_corner(struct view *updates, const struct shape *corner) {
    if (updates->shape.rank != corner->rank)
        return;
    for (int axis = 0; axis < corner->rank; axis++)
        if (updates->shape.extent[axis] < corner->extent[axis])
            return;
    for (int axis = 0; axis < corner->rank; axis++)
        view_crop(updates, axis, corner->extent[axis]);
}

static strew_status check_gathered(const strew_call *given, struct checked_call *call) {
    struct view *gathered = &call->views[call->gathered];
    TRY(find_gathered_shape(call, &call->gathered_shape));
    struct shape shape = call->gathered_shape;
    if (call->direction == DIRECTION_SCATTER)
        TRY(view_check("updates", given->updates, gathered));
    else if (given->updates)
        return REFUSE("a gather takes no updates");
    else
        TRY(view_check("out", given->out, gathered));
    if (call->op == STREW_SCATTER_ELEMENTS)
        crop_to_corner(gathered, &shape);
    if (call->options.source_index) { /* the updates are a table like out, of any length */
        strew_tensor moved = {.dtype = STREW_U8, .rank = shape.rank, .shape = shape.extent};
        TRY(view_check("what source_index picks", &moved, &(struct view){0}));
        shape = call->views[OPERAND_OUT].shape;
        shape.extent[call->first_axis] = gathered->shape.extent[call->first_axis];
    }
    return check_matches(gathered, &call->views[call->table], &shape, true);
}

static strew_status check_scatter(const strew_call *given, struct checked_call *call) {
    const struct view *out = &call->views[OPERAND_OUT];
    struct view *data = &call->views[OPERAND_DATA];
    if (!dtype_can_reduce(out->dtype, call->options.reduce))
        return REFUSE("%s is not defined for %s", strew_reduce_name(call->options.reduce),
                      strew_dtype_name(out->dtype));
    TRY(check_fused_operands(call));
    if (!given->data)
        return STREW_OK;
    TRY(view_check("data", given->data, data));
    TRY(check_matches(data, out, &out->shape, false));
    call->in_place =
        call_shares_address(given) && memcmp(data->stride, out->stride, sizeof out->stride) == 0;
    return STREW_OK;
}

strew_status call_check_plain(const strew_call *call, struct checked_call *checked) {
    TRY(check_addressing(call, checked));
    TRY(check_gathered(call, checked));
    if (checked->direction == DIRECTION_SCATTER)
        TRY(check_scatter(call, checked));
    if (view_overlaps_itself(&checked->views[OPERAND_OUT]))
        return REFUSE("out overlaps itself: its strides give two elements one address");
    return STREW_OK;
}

strew_status call_check(const strew_call *call, struct checked_call *checked) {
    struct whole_call whole;
    TRY(call_make_whole(call, &whole));
    TRY((op_is_softmax(call->op) ? softmax_check : call_check_plain)(&whole.call, checked));
    if (whole.options.gradients)
        TRY(backward_check(&whole.call, checked));
    /* The copies end here. */
    checked->options.reducer = whole.options.reducer ? call->options->reducer : NULL;
    checked->options.gradients = whole.options.gradients ? call->options->gradients : NULL;
    return STREW_OK;
}

strew_status call_check_groups(const strew_tensor *index, int64_t destinations,
                               const strew_index_rules *rules, struct checked_call *checked) {
    *checked = (struct checked_call){
        .direction = DIRECTION_GROUP,
        .table = OPERAND_OUT,
        .gathered = OPERAND_UPDATES,
        .axis_count = 1,
    };
    if (rules)
        checked->options.index = *rules;
    TRY(check_rules(&checked->options.index));
    TRY(check_destination_count(destinations));
    checked->views[OPERAND_OUT] = (struct view){.dtype = STREW_U8, .shape = {1, {destinations}}};
    return check_integers("index", index, &checked->views[OPERAND_INDEX]);
}

strew_status strew_gathered_shape(const strew_call *call, int32_t *rank,
                                  int64_t shape[STREW_MAX_RANK]) {
    REQUIRE(call);
    REQUIRE(rank);
    REQUIRE(shape);
    struct checked_call checked;
    struct shape found;
    struct whole_call whole;
    TRY(call_fail(call->op, call_make_whole(call, &whole)));
    if (call->op == STREW_LOGSUMEXP) { /* whose operands are a scatter's */
        whole.options.destinations = 0;
        whole.call =
            (strew_call){STREW_SCATTER, call->out, NULL, call->index, NULL, &whole.options};
    }
    TRY(call_fail(call->op, check_addressing(&whole.call, &checked)));
    TRY(call_fail(call->op, find_gathered_shape(&checked, &found)));
    *rank = found.rank;
    memcpy(shape, found.extent, found.rank * sizeof *shape);
    return STREW_OK;
}
