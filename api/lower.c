#include "api/lower.h"

#include <string.h>

#include "runtime/dtype.h"
#include "runtime/error.h"

enum { NO_AXIS = -1 };

static int64_t size_of_axes(const struct shape *shape, int first, int end) {
    int64_t size = 1;
    for (int axis = first; axis < end; axis++)
        size *= shape->extent[axis];
    return size;
}

static void move_along_table(const struct checked_call *call, int axis, struct dim *dim) {
    const struct view *views = call->views;
    dim->extent = views[call->table].shape.extent[axis];
    dim->stride[OPERAND_DATA] = views[OPERAND_DATA].stride[axis];
    dim->stride[call->table] = views[call->table].stride[axis];
    dim->stride[OPERAND_ARG] = views[OPERAND_ARG].stride[axis];
    if (call->form != FORM_SLICES || axis == call->first_axis)
        dim->stride[OPERAND_ARRIVALS] =
            views[OPERAND_ARRIVALS].stride[call->form == FORM_SLICES ? 0 : axis];
}

static void move_along_index(const struct checked_call *call, int axis, struct dim *dim) {
    const struct view *views = call->views;
    const struct shape *index = &views[OPERAND_INDEX].shape;
    dim->extent = index->extent[axis];
    dim->stride[OPERAND_INDEX] = views[OPERAND_INDEX].stride[axis];
    dim->stride[OPERAND_SOURCE] = views[OPERAND_SOURCE].stride[axis];
    dim->stride[OPERAND_WEIGHTS] = views[OPERAND_WEIGHTS].stride[axis];
    dim->stride[OPERAND_POSITION] = size_of_axes(index, axis + 1, index->rank);
    if (call->options.arg)
        dim->stride[OPERAND_ORDINAL] =
            call->form == FORM_ELEMENTS
                ? axis == call->first_axis
                : size_of_axes(index, axis + 1, index->rank - (call->form == FORM_ND));
}

/* The dimension that runs along these axes of the table, the index and the gathered tensor. */
static struct dim dim_along(const struct checked_call *call, int table_axis, int index_axis,
                            int gathered_axis) {
    struct dim dim = {0};
    if (table_axis != NO_AXIS)
        move_along_table(call, table_axis, &dim);
    if (index_axis != NO_AXIS)
        move_along_index(call, index_axis, &dim);
    if (gathered_axis != NO_AXIS)
        dim.stride[call->gathered] = call->views[call->gathered].stride[gathered_axis];
    return dim;
}

/* Where the index is broadcast, a shared dimension is a slice, and finds the row kernels. */
static void add_shared(struct problem *problem, struct dim dim) {
    bool is_broadcast = dim.stride[OPERAND_INDEX] == 0;
    if (is_broadcast)
        dim.stride[OPERAND_POSITION] = 0;
    dim_set_add(is_broadcast ? &problem->slice : &problem->batch, dim);
}

static void add_slices_form(const struct checked_call *call, struct problem *problem) {
    int axis = call->first_axis;
    int index_rank = call->views[OPERAND_INDEX].shape.rank;
    for (int i = 0; i < axis; i++)
        dim_set_add(&problem->slice, dim_along(call, i, NO_AXIS, i));
    bool has_source = call->options.source_index != NULL;
    for (int i = 0; i < index_rank; i++)
        dim_set_add(&problem->entry, dim_along(call, NO_AXIS, i, has_source ? NO_AXIS : axis + i));
    for (int i = 0; axis + 1 + i < call->views[call->table].shape.rank; i++) {
        struct dim dim =
            dim_along(call, axis + 1 + i, NO_AXIS, axis + (has_source ? 1 : index_rank) + i);
        dim.stride[OPERAND_WEIGHTS] = call->views[OPERAND_WEIGHTS].stride[index_rank + i];
        dim_set_add(&problem->slice, dim);
    }
}

static void add_elements_form(const struct checked_call *call, struct problem *problem) {
    int axis = call->first_axis;
    dim_set_add(&problem->entry, dim_along(call, NO_AXIS, axis, axis));
    for (int i = 0; i < call->views[OPERAND_INDEX].shape.rank; i++)
        if (i != axis)
            add_shared(problem, dim_along(call, i < axis ? i : i + call->axis_count - 1, i, i));
}

static void add_nd_form(const struct checked_call *call, struct problem *problem) {
    int last = call->views[OPERAND_INDEX].shape.rank - 1;
    int first_slice_axis = call->first_axis + call->axis_count;
    for (int i = 0; i < call->first_axis; i++)
        add_shared(problem, dim_along(call, i, i, i));
    for (int i = call->first_axis; i < last; i++)
        dim_set_add(&problem->entry, dim_along(call, NO_AXIS, i, i));
    for (int i = first_slice_axis; i < call->views[call->table].shape.rank; i++)
        dim_set_add(&problem->slice, dim_along(call, i, NO_AXIS, last + i - first_slice_axis));
}

static void merge_sets(struct problem *problem) {
    enum operand gathered = problem_gathered(problem);
    /* Out decides where the updates do not, as when they are one broadcast value. */
    dim_set_sort(&problem->batch, OPERAND_OUT);
    dim_set_sort(&problem->slice, OPERAND_OUT);
    dim_set_sort(&problem->batch, gathered);
    dim_set_sort(&problem->slice, gathered);
    dim_set_merge(&problem->batch);
    dim_set_merge(&problem->entry);
    dim_set_merge(&problem->slice);
    dim_set_merge(&problem->place);
}

static void lower_dims(const struct checked_call *call, struct problem *problem) {
    for (int i = 0; i < call->axis_count; i++)
        dim_set_add(&problem->place, dim_along(call, call->first_axis + i, NO_AXIS, NO_AXIS));
    if (call->form == FORM_SLICES)
        add_slices_form(call, problem);
    else if (call->form == FORM_ELEMENTS)
        add_elements_form(call, problem);
    else
        add_nd_form(call, problem);
    merge_sets(problem);

    struct components *components = &problem->components;
    if (call->form != FORM_ND) {
        *components =
            (struct components){.count = !call->options.offsets, .extent = {problem->place.size}};
        return;
    }
    const struct view *index = &call->views[OPERAND_INDEX];
    components->count = call->axis_count;
    components->stride = index->stride[index->shape.rank - 1];
    for (int i = 0; i < call->axis_count; i++)
        components->extent[i] = call->views[call->table].shape.extent[call->first_axis + i];
}

static struct index_rules lower_rules(const strew_index_rules *rules, strew_dtype index_dtype) {
    /* Values are compared once widened, where only the sign's meaning can differ. */
    bool is_high = (int64_t)rules->padding.integer < 0;
    bool can_match =
        !is_high || (rules->padding.kind == STREW_SCALAR_UINT) == (index_dtype == STREW_U64);
    return (struct index_rules){
        .has_padding = rules->padding.kind != STREW_SCALAR_NONE && can_match,
        .padding = (int64_t)rules->padding.integer,
        .base = rules->base,
        .from_end = !rules->no_negative && rules->base == 0,
        .bounds = rules->bounds,
    };
}

/* Gives types that compute alike one name, so that they share kernels. */
static void lower_arithmetic(strew_dtype dtype, strew_reduce reduce, bool deterministic,
                             struct problem *problem) {
    enum dtype_kind kind = dtype_kind_of(dtype);
    if (kind == KIND_BOOL && reduce != STREW_ASSIGN)
        reduce = reduce == STREW_SUM || reduce == STREW_MAX ? STREW_MAX : STREW_MIN;
    bool wraps = reduce == STREW_SUM || reduce == STREW_PROD;
    bool is_bits = kind == KIND_BOOL || (kind != KIND_COMPLEX && reduce == STREW_ASSIGN) ||
                   (kind == KIND_SIGNED && wraps);
    bool has_values = problem->fused.input_dtype || problem->fused.weights_dtype;
    problem->dtype = is_bits && !has_values ? dtype_unsigned(strew_dtype_size(dtype)) : dtype;
    problem->reduce = reduce;
    problem->deterministic = deterministic && (kind == KIND_FLOAT || kind == KIND_COMPLEX) &&
                             (wraps || reduce == STREW_MEAN || reduce == STREW_CUSTOM);
}

static strew_status lower_fill(strew_scalar fill, strew_dtype dtype, struct problem *problem) {
    size_t size = strew_dtype_size(dtype);
    strew_status status = strew_scalar_store(fill, dtype, problem->fill);
    if (status != STREW_OK)
        return FAIL(status, "fill: %s", strew_last_error());
    for (size_t at = size; at < sizeof problem->fill; at += size)
        memcpy(problem->fill + at, problem->fill, size);
    return STREW_OK;
}

static strew_status lower_reducer(const strew_reducer *reducer, struct problem *problem) {
    bool is_half = problem->dtype == STREW_F16 || problem->dtype == STREW_BF16;
    problem->custom = (struct custom){reducer->source, reducer->combine, reducer->user, {0}};
    strew_status status = strew_scalar_store(
        reducer->identity, is_half ? STREW_F32 : problem->dtype, problem->custom.identity);
    return status == STREW_OK ? status : FAIL(status, "identity: %s", strew_last_error());
}

static size_t common_alignment(const struct checked_call *call) {
    size_t alignment = 16;
    for (int operand = 0; operand < VIEW_COUNT; operand++) {
        const struct view *view = &call->views[operand];
        if (operand_is_packed(operand) && !view_is_empty(view) && view->alignment < alignment)
            alignment = view->alignment;
    }
    return alignment;
}

static struct fused lower_fused(const struct checked_call *call) {
    const struct view *views = call->views;
    const struct view *input =
        &views[call->direction == DIRECTION_GATHER ? OPERAND_DATA : OPERAND_UPDATES];
    struct fused fused = {
        .input_dtype = input->dtype == views[OPERAND_OUT].dtype ? STREW_DTYPE_NONE : input->dtype,
        .offsets_dtype = views[OPERAND_OFFSETS].dtype,
        .source_dtype = views[OPERAND_SOURCE].dtype,
        .weights_dtype = views[OPERAND_WEIGHTS].dtype,
        .has_arg = call->options.arg != NULL,
        .has_arrivals = call->options.count != NULL,
        .offsets_stride = views[OPERAND_OFFSETS].stride[0],
    };
    if (fused.source_dtype) {
        fused.source_extent = input->shape.extent[call->first_axis];
        fused.source_stride = input->stride[call->first_axis];
        fused.source_rules = lower_rules(&call->options.source, fused.source_dtype);
    }
    return fused;
}

/* Everything but the dimensions. */
static strew_status lower_options(const struct checked_call *call, struct problem *problem) {
    const strew_options *options = &call->options;
    strew_dtype dtype = call->views[OPERAND_OUT].dtype;
    strew_dtype index_dtype = call->views[OPERAND_INDEX].dtype;
    bool has_data = call->views[OPERAND_DATA].dtype != STREW_DTYPE_NONE;
    *problem = (struct problem){
        .direction = call->direction,
        .start = call->in_place ? START_IN_PLACE
                 : has_data     ? START_DATA
                                : START_FILL,
        .index_dtype = index_dtype,
        .exclude_self = options->exclude_self || !has_data,
        .unique = options->unique,
        .sorted = options->sorted,
        .has_groups = options->groups != NULL,
        .alignment = common_alignment(call),
        .rules = lower_rules(&options->index, index_dtype),
        .fused = lower_fused(call),
        .op = call->op,
        .first_axis = call->first_axis,
    };
    lower_arithmetic(dtype, options->reduce, options->deterministic, problem);
    return lower_fill(options->fill, dtype, problem);
}

/* Copies or fills all of out: a scatter of no entries into one place. */
static strew_status lower_start(const struct checked_call *call, struct problem *problem) {
    TRY(lower_options(call, problem));
    problem->fused = (struct fused){.has_arg = problem->fused.has_arg,
                                    .has_arrivals = problem->fused.has_arrivals};
    lower_arithmetic(call->views[OPERAND_OUT].dtype, STREW_ASSIGN, false, problem);
    problem->has_groups = false;
    problem->index_dtype = STREW_I64;
    for (int axis = 0; axis < call->views[OPERAND_OUT].shape.rank; axis++)
        dim_set_add(&problem->slice, dim_along(call, axis, NO_AXIS, NO_AXIS));
    dim_set_add(&problem->entry, (struct dim){0});
    merge_sets(problem);
    return STREW_OK;
}

static void start_in_place(struct problem *problem) {
    struct dim_set *sets[] = {&problem->batch, &problem->slice, &problem->place};
    problem->start = START_IN_PLACE;
    for (size_t set = 0; set < sizeof sets / sizeof sets[0]; set++)
        for (struct dim *dim = sets[set]->dims; dim < sets[set]->dims + sets[set]->rank; dim++)
            dim->stride[OPERAND_DATA] = dim->stride[OPERAND_OUT];
}

strew_status call_lower(const struct checked_call *call, struct problem problems[MAX_PROBLEMS],
                        int *count) {
    struct problem main;
    TRY(lower_options(call, &main));
    if (main.reduce == STREW_CUSTOM)
        TRY(lower_reducer(&call->reducer, &main));
    lower_dims(call, &main);
    bool has_work = call->direction == DIRECTION_GROUP ||
                    (main.batch.size && main.entry.size && main.slice.size);

    *count = 0;
    const struct view *out = &call->views[OPERAND_OUT];
    bool writes_every_cell = !call->in_place || call->options.arg || call->options.count;
    if (call->direction == DIRECTION_SCATTER && writes_every_cell && !view_is_empty(out)) {
        int64_t covered = main.batch.size * main.place.size * main.slice.size;
        if (!has_work || covered < shape_size(&out->shape)) {
            TRY(lower_start(call, &problems[(*count)++]));
            start_in_place(&main);
        }
    }
    if (has_work)
        problems[(*count)++] = main;
    return STREW_OK;
}

int call_leading_index_axis(const struct checked_call *call) {
    int rank = call->views[OPERAND_INDEX].shape.rank;
    if (call->form == FORM_SLICES)
        return rank > 0 ? 0 : NO_AXIS;
    return call->form == FORM_ELEMENTS || call->first_axis < rank - 1 ? call->first_axis : NO_AXIS;
}
