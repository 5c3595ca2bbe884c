#include "api/call/check.h"

#include <string.h>

#include "api/call/options.h"
#include "api/call/overlap.h"
#include "api/call/shapes.h"
#include "runtime/base/dtype.h"

strew_status call_fail(strew_op op, strew_status status) {
    if (status == STREW_OK)
        return status;
    const char *name = op == OP_GROUPS ? "groups" : strew_op_name(op);
    return name ? FAIL(status, "%s: %s", name, strew_last_error()) : status;
}

/* In the element form, updates that are larger than the index lend their leading corner. */
static bool lends_corner(const struct checked_call *call, int tensor) {
    const struct shape *shape = &call->views[tensor].shape;
    bool covers = call->op == STREW_SCATTER_ELEMENTS && tensor == OPERAND_UPDATES &&
                  shape->rank == call->gathered.rank;
    for (int axis = 0; covers && axis < shape->rank; axis++)
        covers = shape->extent[axis] >= call->gathered.extent[axis];
    return covers;
}

static strew_status check_shape(const struct checked_call *call, int tensor) {
    static const char *const hints[] = {
        [LIKE_INDEX] = ", the index's",
        [LIKE_WEIGHTS] = ": the index's, then any of out's axes that follow `axis`",
        [LIKE_OFFSETS] = ", one more than out has places",
    };
    const struct view *view = &call->views[tensor];
    enum operand operand = TENSORS[tensor].operand;
    struct shape wanted = tensor < OPERAND_COUNT ? call_shape(call, tensor, &view->shape)
                                                 : call->views[operand].shape;
    if (shape_equal(&view->shape, &wanted) || lends_corner(call, tensor))
        return STREW_OK;
    const char *hint = hints[call_layout(call, tensor)];
    return REFUSE("%s has shape %s; it must be %s%s", view->name, shape_format(&view->shape).chars,
                  shape_format(&wanted).chars, hint ? hint : "");
}

static strew_status check_tensor(const struct whole_call *given, int tensor,
                                 struct checked_call *call) {
    const strew_tensor *descriptor = call_tensor(given, tensor);
    struct view *view = &call->views[tensor];
    bool is_needed = tensor == OPERAND_OUT ||
                     (tensor == OPERAND_UPDATES && !op_is_gather(call->op)) ||
                     (tensor == GRAD_OUT && given->options.gradients);
    if (!descriptor && !is_needed)
        return STREW_OK;
    if (tensor >= OPERAND_COUNT && !call_has(call, TENSORS[tensor].operand))
        return REFUSE("%s is given, and the forward call has no %s", TENSORS[tensor].name,
                      TENSORS[TENSORS[tensor].operand].name);
    if (!call_has(call, tensor))
        TRY(check_view(tensor, descriptor, view));
    TRY(check_shape(call, tensor));
    bool is_written =
        tensor < OPERAND_COUNT ? operand_traits(tensor) & WRITTEN : tensor != GRAD_OUT;
    if (is_written && view_overlaps_itself(view))
        return REFUSE("%s overlaps itself: its strides give two elements one address", view->name);
    return STREW_OK;
}

static strew_status check_same_type(const struct view *view, const struct view *table,
                                    bool may_convert) {
    if (view->dtype == table->dtype ||
        (may_convert && dtype_is_real_float(view->dtype) && dtype_is_real_float(table->dtype)))
        return STREW_OK;
    return REFUSE("%s has type %s and %s has type %s; they must be the same%s", view->name,
                  strew_dtype_name(view->dtype), table->name, strew_dtype_name(table->dtype),
                  may_convert ? ", or both floats" : "");
}

static strew_status check_softmax(const struct checked_call *call) {
    const struct view *view = &call->views[OPERAND_UPDATES];
    if (dtype_kind_of(view->dtype) == KIND_FLOAT)
        view = &call->views[OPERAND_OUT];
    if (dtype_kind_of(view->dtype) == KIND_FLOAT)
        return STREW_OK;
    return REFUSE("%s has type %s; it must be f16, bf16, f32 or f64", view->name,
                  strew_dtype_name(view->dtype));
}

static strew_status check_scatter(const struct whole_call *given, struct checked_call *call) {
    const struct view *views = call->views, *out = &views[OPERAND_OUT],
                      *data = &views[OPERAND_DATA];
    TRY(check_same_type(&views[OPERAND_UPDATES], out, true));
    if (!dtype_can_reduce(out->dtype, call->options.reduce))
        return REFUSE("%s is not defined for %s", strew_reduce_name(call->options.reduce),
                      strew_dtype_name(out->dtype));
    if (call_has(call, OPERAND_WEIGHTS) && !dtype_is_real_float(out->dtype))
        return REFUSE("there are weights and out has type %s; both must be float types",
                      strew_dtype_name(out->dtype));
    if (call_has(call, OPERAND_SOURCE))
        TRY(shape_check("what source_index picks", &call->gathered));
    if (view_is_empty(out) && !view_is_empty(&views[OPERAND_ARRIVALS]))
        return REFUSE("count needs slices of at least one element, and out is empty");
    if (!call_has(call, OPERAND_DATA))
        return STREW_OK;
    call->in_place = call_shares_address(&given->call) &&
                     memcmp(data->stride, out->stride, sizeof out->stride) == 0;
    return check_same_type(data, out, false);
}

static strew_status check_backward(const struct checked_call *call,
                                   const strew_gradients *gradients) {
    strew_dtype dtype = call->views[OPERAND_OUT].dtype;
    strew_reduce reduce = call->options.reduce;
    if (!dtype_is_real_float(dtype))
        return REFUSE("out has type %s, and only real floats have gradients",
                      strew_dtype_name(dtype));
    if (reduce == STREW_CUSTOM)
        return REFUSE("a custom reduction has no gradient");
    if (call->in_place && call_includes_self(call) && reduce_is_nonlinear(reduce))
        return REFUSE("the gradient of %s needs data as it was, and the forward call was in place; "
                      "pass a copy of the old values as data",
                      strew_reduce_name(reduce));
    if (gradients->out && !gradients->data && !gradients->updates && !gradients->weights)
        return REFUSE("no gradient is asked for; give grad_data, grad_updates or grad_weights");
    return STREW_OK;
}

strew_status call_check(const strew_call *call, struct checked_call *checked) {
    struct whole_call given;
    TRY(call_make_whole(call, &given));
    TRY(check_shapes(&given, checked));
    if (op_is_gather(call->op) && call->updates)
        return REFUSE("a gather takes no updates");
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        TRY(check_tensor(&given, operand, checked));
    if (op_is_gather(call->op))
        TRY(check_same_type(&checked->views[OPERAND_OUT], &checked->views[OPERAND_DATA], true));
    else
        TRY(op_is_softmax(call->op) ? check_softmax(checked) : check_scatter(&given, checked));

    if (given.options.gradients)
        TRY(check_backward(checked, &given.gradients));
    for (int gradient = GRAD_OUT; gradient < TENSOR_COUNT; gradient++)
        TRY(check_tensor(&given, gradient, checked));
    checked->accumulates = given.gradients.accumulate;
    if (given.options.reducer)
        checked->reducer = given.reducer;
    if (lends_corner(checked, OPERAND_UPDATES) && !call_has(checked, GRAD_UPDATES))
        view_crop_to(&checked->views[OPERAND_UPDATES], &checked->gathered);
    return STREW_OK;
}

strew_status call_check_groups(const strew_tensor *index, int64_t destinations,
                               const strew_index_rules *rules, struct checked_call *checked) {
    *checked = (struct checked_call){.direction = DIRECTION_GROUP,
                                     .addressing = {FORM_SLICES, 0, 1},
                                     .table = {1, {destinations}}};
    if (rules)
        checked->options.index = *rules;
    TRY(check_rules(&checked->options.index));
    TRY(check_destination_count(destinations));
    return check_view(OPERAND_INDEX, index, &checked->views[OPERAND_INDEX]);
}
