#include "api/call/shapes.h"

#include <inttypes.h>
#include <string.h>

#include "api/call/options.h"
#include "runtime/base/dtype.h"

strew_status check_view(int tensor, const strew_tensor *given, struct view *view) {
    TRY(view_check(TENSORS[tensor].name, given, view));
    const struct {
        bool holds;
        const char *words;
    } rules[] =
        {
            [ANY_TYPE] = {true, ""},
            [INTEGER_TYPES] = {dtype_is_integer(view->dtype), "an integer type"},
            [FLOAT_TYPES] = {dtype_is_real_float(view->dtype), "one of the real float types"},
            [COMPUTABLE_TYPES] = {dtype_kind_of(view->dtype) == KIND_FLOAT,
                                  "f16, bf16, f32 or f64"},
            [ONLY_I64] = {view->dtype == STREW_I64, "i64"},
        },
      *rule = &rules[TENSORS[tensor].types];
    return rule->holds ? STREW_OK
                       : REFUSE("%s has type %s; it must be %s", view->name,
                                strew_dtype_name(view->dtype), rule->words);
}

static const char *table_name(const struct checked_call *call) {
    return op_is_gather(call->op) ? "data" : "out";
}

/* With offsets, only its rank is known so far. */
static strew_status find_index(const struct whole_call *given, struct checked_call *call) {
    struct view *index = &call->views[OPERAND_INDEX], *offsets = &call->views[OPERAND_OFFSETS];
    if (given->options.groups) {
        const struct groups_shape *groups = groups_shape(given->options.groups);
        *index = (struct view){.name = "index", .dtype = groups->dtype, .shape = groups->index};
    } else if (given->options.offsets) {
        TRY(check_view(OPERAND_OFFSETS, given->options.offsets, offsets));
        *index = (struct view){.name = "index", .dtype = offsets->dtype, .shape.rank = 1};
    } else {
        TRY(check_view(OPERAND_INDEX, given->call.index, index));
    }
    return STREW_OK;
}

/* A softmax has the table that a scatter of its updates would have. */
static strew_status find_hidden_table(struct checked_call *call) {
    const strew_options *options = &call->options;
    const struct shape *updates = &call->views[OPERAND_UPDATES].shape;
    const struct view *index = &call->views[OPERAND_INDEX];
    int64_t bounds = call->views[OPERAND_OFFSETS].shape.extent[0];
    int64_t places = options->groups    ? groups_shape(options->groups)->destinations
                     : options->offsets ? bounds - (bounds > 0)
                                        : options->destinations;
    if (places == 0 && !view_is_empty(index))
        return REFUSE("destinations is not set; it is the number of groups that index names");
    struct shape *table = &call->table;
    table->rank = updates->rank - index->shape.rank + 1;
    int axis = options->axis < 0 ? options->axis + table->rank : options->axis;
    if (axis < 0 || axis >= table->rank || table->rank > STREW_MAX_RANK)
        return REFUSE("updates %s has no room at axis %d for an index of rank %d",
                      shape_format(updates).chars, options->axis, index->shape.rank);
    for (int i = 0; i < table->rank; i++)
        table->extent[i] =
            i == axis ? places : updates->extent[i < axis ? i : i + index->shape.rank - 1];
    return shape_check("the table of groups", table);
}

static strew_status find_nd_axes(struct checked_call *call) {
    const struct shape *table = &call->table, *index = &call->views[OPERAND_INDEX].shape;
    int batch_dims = call->options.batch_dims;
    if (index->rank == 0)
        return REFUSE("index has rank 0; its last dimension must hold the coordinates");
    if (batch_dims < 0 || batch_dims >= index->rank || batch_dims > table->rank)
        return REFUSE("batch_dims is %d, and index has rank %d and %s rank %d", batch_dims,
                      index->rank, table_name(call), table->rank);
    if (memcmp(index->extent, table->extent, batch_dims * sizeof *index->extent) != 0)
        return REFUSE("index %s and %s %s must agree in their %d batch dimensions",
                      shape_format(index).chars, table_name(call), shape_format(table).chars,
                      batch_dims);
    int64_t coordinates = index->extent[index->rank - 1];
    if (coordinates > table->rank - batch_dims)
        return REFUSE("index holds %" PRId64 " coordinates, and %s has only %d axes to address",
                      coordinates, table_name(call), table->rank - batch_dims);
    call->addressing = (struct addressing){FORM_ND, batch_dims, (int)coordinates};
    return STREW_OK;
}

static strew_status find_axes(struct checked_call *call, enum form form) {
    int rank = call->table.rank, axis = call->options.axis;
    if (axis < -rank || axis >= rank)
        return REFUSE("axis %d is outside %s, which has rank %d", axis, table_name(call), rank);
    int first = axis < 0 ? axis + rank : axis;
    int count = call->options.axis_count ? call->options.axis_count : 1;
    if (count > rank - first)
        return REFUSE("axis_count %d from axis %d runs past %s, which has rank %d", count, axis,
                      table_name(call), rank);
    call->addressing = (struct addressing){form, first, count};
    return STREW_OK;
}

static strew_status check_elements_index(const struct checked_call *call) {
    const struct shape *table = &call->table, *index = &call->views[OPERAND_INDEX].shape;
    int first = call->addressing.first_axis, folded = call->addressing.axis_count - 1;
    if (index->rank != table->rank - folded)
        return REFUSE("index has rank %d; for %s %s it must be %d", index->rank, table_name(call),
                      shape_format(table).chars, table->rank - folded);
    for (int axis = 0; axis < index->rank; axis++)
        if (axis != first &&
            index->extent[axis] > table->extent[axis < first ? axis : axis + folded])
            return REFUSE("index %s is larger than %s %s on axis %d, which it does not address",
                          shape_format(index).chars, table_name(call), shape_format(table).chars,
                          axis);
    return STREW_OK;
}

/* Offsets count positions in source_index if there is one, and else along the updates' axis. */
static strew_status count_entries(const struct whole_call *given, struct checked_call *call) {
    bool is_sourced = given->options.source_index != NULL;
    enum operand operand = is_sourced ? OPERAND_SOURCE : OPERAND_UPDATES;
    struct view *counted = &call->views[operand];
    TRY(check_view(operand, call_tensor(given, operand), counted));
    int rank = is_sourced ? 1 : call->table.rank;
    if (counted->shape.rank != rank)
        return REFUSE("%s has rank %d; with offsets it must be %d", counted->name,
                      counted->shape.rank, rank);
    call->views[OPERAND_INDEX].shape.extent[0] =
        counted->shape.extent[is_sourced ? 0 : call->addressing.first_axis];
    return STREW_OK;
}

static strew_status check_places(const struct checked_call *call) {
    const strew_options *options = &call->options;
    int64_t places = call_places(call);
    if (options->groups && groups_shape(options->groups)->destinations != places)
        return REFUSE(
            "the groups have %" PRId64 " destinations, and out has %" PRId64 " on axis %d",
            groups_shape(options->groups)->destinations, places, call->addressing.first_axis);
    if (options->destinations && options->destinations != places)
        return REFUSE("destinations is %" PRId64 ", and the other operands have %" PRId64,
                      options->destinations, places);
    return STREW_OK;
}

static void append_extents(struct shape *to, const struct shape *from, int first, int end) {
    for (int axis = first; axis < end; axis++)
        to->extent[to->rank++] = from->extent[axis];
}

strew_status find_gathered(struct checked_call *call) {
    const struct shape *table = &call->table, *index = &call->views[OPERAND_INDEX].shape;
    struct addressing addressing = call->addressing;
    if (addressing.form == FORM_ELEMENTS) {
        call->gathered = *index;
        return check_elements_index(call);
    }
    int before = addressing.form == FORM_ND ? 0 : addressing.first_axis;
    int index_rank = index->rank - (addressing.form == FORM_ND);
    int after = addressing.first_axis + addressing.axis_count;
    int rank = before + index_rank + table->rank - after;
    if (rank > STREW_MAX_RANK)
        return REFUSE("the gathered tensor would have rank %d; the most is %d", rank,
                      STREW_MAX_RANK);
    call->gathered.rank = 0;
    append_extents(&call->gathered, table, 0, before);
    append_extents(&call->gathered, index, 0, index_rank);
    append_extents(&call->gathered, table, after, table->rank);
    return STREW_OK;
}

strew_status check_shapes(const struct whole_call *given, struct checked_call *call) {
    strew_op op = given->call.op;
    if (!strew_op_name(op))
        return REFUSE("op is %d, which is not a strew_op", (int)op);
    enum form form = op_is_softmax(op)
                         ? FORM_SLICES
                         : (enum form)(op - (op_is_gather(op) ? STREW_GATHER : STREW_SCATTER));
    TRY(check_options(given, form));
    *call =
        (struct checked_call){.op = op,
                              .direction = op_is_gather(op) ? DIRECTION_GATHER : DIRECTION_SCATTER,
                              .options = given->options};
    struct view *table = &call->views[op_table(op)];
    TRY(check_view(op_table(op), call_tensor(given, op_table(op)), table));
    TRY(find_index(given, call));
    if (op_hides_table(op))
        TRY(find_hidden_table(call));
    else
        call->table = table->shape;
    TRY(form == FORM_ND ? find_nd_axes(call) : find_axes(call, form));
    if (op_takes_groups(op))
        TRY(check_places(call));
    if (given->options.offsets)
        TRY(count_entries(given, call));
    return find_gathered(call);
}

enum layout call_layout(const struct checked_call *call, int tensor) {
    enum operand operand = TENSORS[tensor].operand;
    if (operand == OPERAND_OUT && (op_is_gather(call->op) || op_hides_table(call->op)))
        return LIKE_GATHERED;
    return operand == OPERAND_UPDATES && call->options.source_index ? LIKE_SOURCED
                                                                    : TENSORS[operand].layout;
}

struct shape call_shape(const struct checked_call *call, int tensor, const struct shape *given) {
    struct addressing addressing = call->addressing;
    struct shape shape = call->table;
    switch (call_layout(call, tensor)) {
    case LIKE_TABLE:
        break;
    case LIKE_INDEX:
        return call->views[OPERAND_INDEX].shape;
    case LIKE_GATHERED:
        return call->gathered;
    case LIKE_SOURCED:
        shape.extent[addressing.first_axis] = given->extent[addressing.first_axis];
        break;
    case LIKE_WEIGHTS:
        shape = call->views[OPERAND_INDEX].shape;
        for (int axis = addressing.first_axis + 1;
             axis < call->table.rank && shape.rank < given->rank; axis++)
            shape.extent[shape.rank++] = call->table.extent[axis];
        break;
    case LIKE_COUNT:
        if (addressing.form == FORM_SLICES)
            return (struct shape){1, {call_places(call)}};
        if (addressing.form == FORM_ND)
            shape.rank = addressing.first_axis + addressing.axis_count;
        break;
    case LIKE_OFFSETS:
        return (struct shape){1, {call_places(call) + 1}};
    }
    return shape;
}

strew_status strew_gathered_shape(const strew_call *call, int32_t *rank,
                                  int64_t shape[STREW_MAX_RANK]) {
    REQUIRE(call);
    REQUIRE(rank);
    REQUIRE(shape);
    if (op_hides_table(call->op))
        return call_fail(call->op,
                         REFUSE("its out and its updates have the gathered shape themselves"));
    struct whole_call whole;
    struct checked_call checked;
    TRY(call_fail(call->op, call_make_whole(call, &whole)));
    strew_status status = check_shapes(&whole, &checked);
    if (status != STREW_OK)
        return call_fail(call->op, status);
    *rank = checked.gathered.rank;
    memcpy(shape, checked.gathered.extent, checked.gathered.rank * sizeof *shape);
    return STREW_OK;
}
