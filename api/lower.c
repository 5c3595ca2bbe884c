#include "api/lower.h"

#include <string.h>

#include "api/axes.h"
#include "runtime/dtype.h"
#include "runtime/error.h"

/* A count has one axis in the slices form, and otherwise the table's first ones. */
static int64_t count_stride(const struct checked_call *call, struct link link) {
    const struct view *count = &call->views[OPERAND_ARRIVALS];
    if (call->form != FORM_SLICES)
        return link_stride(call, link, count, LIKE_TABLE);
    return link.table == call->first_axis ? count->stride[0] : 0;
}

static struct dim dim_along(const struct checked_call *call, struct link link) {
    enum layout layouts[VIEW_COUNT] = {
        [OPERAND_OUT] = call->direction == DIRECTION_GATHER ? LIKE_GATHERED : LIKE_TABLE,
        [OPERAND_DATA] = LIKE_TABLE,
        [OPERAND_INDEX] = LIKE_INDEX,
        [OPERAND_UPDATES] = call_has(call, OPERAND_SOURCE) ? LIKE_SOURCED : LIKE_GATHERED,
        [OPERAND_SOURCE] = LIKE_INDEX,
        [OPERAND_WEIGHTS] = LIKE_WEIGHTS,
        [OPERAND_ARG] = LIKE_TABLE,
    };
    struct dim dim = {.extent = link_extent(call, link)};
    for (int operand = 0; operand < VIEW_COUNT; operand++)
        dim.stride[operand] = link_stride(call, link, &call->views[operand], layouts[operand]);
    dim.stride[OPERAND_OFFSETS] = 0;
    dim.stride[OPERAND_ARRIVALS] = count_stride(call, link);
    dim.stride[OPERAND_POSITION] = link_position(call, link);
    dim.stride[OPERAND_ORDINAL] = call_has(call, OPERAND_ARG) ? link_ordinal(call, link) : 0;
    return dim;
}

static struct dim_set *set_for(const struct checked_call *call, struct link link,
                               struct problem *problem) {
    if (link.gathered == NO_AXIS)
        return &problem->place;
    if (link.table == NO_AXIS)
        return &problem->entry;
    return link_is_slice(call, link) ? &problem->slice : &problem->batch;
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
    struct link links[MAX_LINKS];
    for (int i = 0, count = call_links(call, links); i < count; i++)
        dim_set_add(set_for(call, links[i], problem), dim_along(call, links[i]));
    merge_sets(problem);

    struct components *components = &problem->components;
    if (call->form != FORM_ND) {
        *components = (struct components){.count = !call_has(call, OPERAND_OFFSETS),
                                          .extent = {problem->place.size}};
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

strew_status lower_fill(strew_scalar fill, strew_dtype dtype, struct problem *problem) {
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
        .has_arg = call_has(call, OPERAND_ARG),
        .has_arrivals = call_has(call, OPERAND_ARRIVALS),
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
    bool has_data = call_has(call, OPERAND_DATA);
    *problem = (struct problem){
        .direction = call->direction,
        .start = call->in_place ? START_IN_PLACE
                 : has_data     ? START_DATA
                                : START_FILL,
        .index_dtype = index_dtype,
        .exclude_self = options->exclude_self || !has_data,
        .unique = options->unique,
        .sorted = options->sorted,
        .has_groups = call->has_groups,
        .alignment = common_alignment(call),
        .rules = lower_rules(&options->index, index_dtype),
        .fused = lower_fused(call),
        .op = call->op,
        .first_axis = call->first_axis,
    };
    lower_arithmetic(dtype, options->reduce, options->deterministic, problem);
    return lower_fill(options->fill, dtype, problem);
}

strew_status call_lower_start(const struct checked_call *call, struct problem *problem) {
    TRY(lower_options(call, problem));
    problem->fused = (struct fused){.has_arg = problem->fused.has_arg,
                                    .has_arrivals = problem->fused.has_arrivals};
    lower_arithmetic(call->views[OPERAND_OUT].dtype, STREW_ASSIGN, false, problem);
    problem->has_groups = false;
    problem->index_dtype = STREW_I64;
    for (int axis = 0; axis < call->views[OPERAND_OUT].shape.rank; axis++)
        dim_set_add(&problem->slice, dim_along(call, (struct link){axis, NO_AXIS, NO_AXIS}));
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

strew_status call_lower_main(const struct checked_call *call, struct problem *problem) {
    TRY(lower_options(call, problem));
    lower_dims(call, problem);
    return problem->reduce == STREW_CUSTOM ? lower_reducer(&call->reducer, problem) : STREW_OK;
}

strew_status call_lower(const struct checked_call *call, struct problem problems[MAX_PROBLEMS],
                        int *count) {
    struct problem main;
    TRY(call_lower_main(call, &main));
    bool has_work = call->direction == DIRECTION_GROUP ||
                    (main.batch.size && main.entry.size && main.slice.size);

    *count = 0;
    const struct view *out = &call->views[OPERAND_OUT];
    bool writes_every_cell = !call->in_place || main.fused.has_arg || main.fused.has_arrivals;
    if (call->direction == DIRECTION_SCATTER && writes_every_cell && !view_is_empty(out)) {
        int64_t covered = main.batch.size * main.place.size * main.slice.size;
        if (!has_work || covered < shape_size(&out->shape)) {
            TRY(call_lower_start(call, &problems[(*count)++]));
            start_in_place(&main);
        }
    }
    if (has_work)
        problems[(*count)++] = main;
    return STREW_OK;
}
