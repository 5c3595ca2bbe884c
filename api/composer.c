#include "api/composer.h"

#include "api/lower.h"
#include "runtime/error.h"

/* A gather or a scatter in the making. */
struct draft {
    struct checked_call call;
    struct location operands[VIEW_COUNT];
};

static const strew_index_rules RESOLVED = {.padding = {STREW_SCALAR_INT, UINT64_MAX, 0, 0}};

static bool is_sound(const struct composer *composer) {
    return composer->status == STREW_OK;
}

static const struct shape *table_shape(const struct composer *composer) {
    return &composer->scatter.views[OPERAND_OUT].shape;
}

void composer_start(struct composer *composer, const struct checked_call *call,
                    struct sequence *sequence) {
    const strew_options *options = &call->options;
    *composer = (struct composer){.call = call, .sequence = sequence, .real = STREW_F32};
    composer->scatter = (struct checked_call){
        .op = call->op,
        .form = call->form,
        .direction = DIRECTION_SCATTER,
        .options = {.index = options->index,
                    .source = options->source,
                    .unique = options->unique,
                    .sorted = options->sorted,
                    .deterministic = options->deterministic},
        .has_groups = call->has_groups,
        .views = {[OPERAND_OUT] = {.dtype = STREW_U8, .shape = call->views[call->table].shape},
                  [OPERAND_INDEX] = call->views[OPERAND_INDEX],
                  [OPERAND_OFFSETS] = call->views[OPERAND_OFFSETS]},
        .table = OPERAND_OUT,
        .gathered = OPERAND_UPDATES,
        .first_axis = call->first_axis,
        .axis_count = call->axis_count,
    };
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++)
        if (call->views[tensor].dtype == STREW_F64)
            composer->real = STREW_F64;
    struct shape entries = call->views[OPERAND_INDEX].shape;
    entries.rank -= call->form == FORM_ND; /* whose entries may have no coordinates */
    bool counts_are_wide = shape_size(&entries) >= INT32_MAX;
    composer->integer = composer->real == STREW_F64 || counts_are_wide ? STREW_I64 : STREW_I32;
}

struct array caller_array(const struct composer *composer, int tensor) {
    const struct checked_call *call = composer->call;
    enum layout out = call->table == OPERAND_OUT ? LIKE_TABLE : LIKE_GATHERED;
    enum layout updates = call_has(call, OPERAND_SOURCE) ? LIKE_SOURCED : LIKE_GATHERED;
    const enum layout layouts[TENSOR_COUNT] = {
        [OPERAND_OUT] = out,
        [GRAD_OUT] = out,
        [OPERAND_DATA] = LIKE_TABLE,
        [GRAD_DATA] = LIKE_TABLE,
        [OPERAND_UPDATES] = updates,
        [GRAD_UPDATES] = updates,
        [OPERAND_WEIGHTS] = LIKE_WEIGHTS,
        [GRAD_WEIGHTS] = LIKE_WEIGHTS,
    };
    if (!call_has(call, tensor))
        return (struct array){0};
    return (struct array){call->views[tensor], layouts[tensor], {.base = tensor}};
}

static struct array new_array(struct composer *composer, strew_dtype dtype,
                              const struct shape *shape, enum layout layout) {
    size_t *size = &composer->sequence->temporary_size;
    struct array array = {.layout = layout, .at = {IN_WORKSPACE, *size}};
    strew_tensor tensor = {.dtype = dtype, .rank = shape->rank, .shape = shape->extent};
    if (is_sound(composer))
        composer->status = view_check("a temporary array", &tensor, &array.view);
    *size += workspace_padded((size_t)array.view.high);
    return array;
}

struct array new_table(struct composer *composer, strew_dtype dtype) {
    return new_array(composer, dtype, table_shape(composer), LIKE_TABLE);
}

struct array new_tally(struct composer *composer, strew_dtype dtype) {
    struct shape shape = *table_shape(composer);
    struct link links[MAX_LINKS];
    for (int i = 0, count = call_links(&composer->scatter, links); i < count; i++)
        if (links[i].index == NO_AXIS && links[i].gathered != NO_AXIS)
            shape.extent[links[i].table] = shape.extent[links[i].table] > 0;
    return new_array(composer, dtype, &shape, LIKE_TABLE);
}

static bool can_hold(const struct array *array, strew_dtype dtype) {
    return array->layout == LIKE_GATHERED &&
           strew_dtype_size(array->view.dtype) == strew_dtype_size(dtype);
}

struct array take_rows(struct composer *composer, strew_dtype dtype, struct array spare) {
    if (!can_hold(&spare, dtype) && !can_hold(&composer->rows, dtype))
        composer->rows = new_array(composer, dtype, &composer->call->gathered_shape, LIKE_GATHERED);
    struct array rows = can_hold(&spare, dtype) ? spare : composer->rows;
    rows.view.dtype = dtype;
    return rows;
}

struct array new_constant(struct composer *composer, strew_dtype dtype, strew_scalar value) {
    struct array constant = new_array(composer, dtype, &(struct shape){0}, LIKE_GATHERED);
    fill_array(composer, constant, value);
    return constant;
}

/* Starts with the call's destinations, or with none. */
static void draft_start(struct draft *draft, const struct composer *composer, bool is_indexed) {
    draft->call = composer->scatter;
    for (int operand = 0; operand < VIEW_COUNT; operand++) {
        bool is_used = is_indexed && !view_is_empty(&draft->call.views[operand]);
        draft->operands[operand] = (struct location){.base = is_used ? operand : NOWHERE};
    }
}

static void draft_bind(struct draft *draft, enum operand operand, const struct array *array) {
    draft->call.views[operand] = array->view;
    draft->operands[operand] = array_exists(array) ? array->at : (struct location){.base = NOWHERE};
}

static void draft_bind_source(struct draft *draft, const struct composer *composer) {
    struct array source = caller_array(composer, OPERAND_SOURCE);
    draft_bind(draft, OPERAND_SOURCE, &source);
}

static void draft_index_by(struct draft *draft, const struct array *resolved) {
    draft_bind(draft, OPERAND_INDEX, resolved);
    draft_bind(draft, OPERAND_OFFSETS, &(struct array){0});
    draft->call.has_groups = false;
    draft->call.options.index = RESOLVED;
}

/* `lowered` is how making the problems went. */
static void add_stages(struct composer *composer, const struct draft *draft, strew_status lowered,
                       const struct problem *problems, int count) {
    composer->status = lowered;
    if (is_sound(composer))
        composer->status = sequence_add(composer->sequence, problems, count, draft->operands);
}

static void draft_finish(const struct draft *draft, struct composer *composer) {
    struct problem problems[MAX_PROBLEMS];
    int count = 0;
    if (!is_sound(composer))
        return;
    strew_status lowered = call_lower(&draft->call, problems, &count);
    add_stages(composer, draft, lowered, problems, count);
}

void fill_array(struct composer *composer, struct array out, strew_scalar value) {
    if (!is_sound(composer) || view_is_empty(&out.view))
        return;
    struct draft draft;
    struct problem problem;
    draft_start(&draft, composer, false);
    draft_bind(&draft, OPERAND_OUT, &out);
    draft.call.options.fill = value;
    add_stages(composer, &draft, call_lower_start(&draft.call, &problem), &problem, 1);
}

static bool has_entries(const struct composer *composer) {
    return shape_size(&composer->call->gathered_shape) > 0;
}

/* One for each entry: not for each coordinate, nor along axes where the index is broadcast. */
static struct array new_places(struct composer *composer) {
    const struct checked_call *call = composer->call;
    struct shape shape = call->views[OPERAND_INDEX].shape;
    struct link links[MAX_LINKS];
    if (call->form == FORM_ND)
        shape.rank--;
    for (int i = 0, count = call_links(call, links); i < count; i++)
        if (links[i].index != NO_AXIS && link_is_slice(call, links[i]))
            shape.extent[links[i].index] = 1;

    int64_t places = 1;
    for (int i = 0; i < call->axis_count; i++)
        places *= table_shape(composer)->extent[call->first_axis + i];
    int64_t sources = call->views[OPERAND_UPDATES].shape.extent[call->first_axis];
    bool is_wide = places >= INT32_MAX || (call_has(call, OPERAND_SOURCE) && sources >= INT32_MAX);
    return new_array(composer, is_wide ? STREW_I64 : STREW_I32, &shape, LIKE_INDEX);
}

static void need_places(struct composer *composer) {
    if (array_exists(&composer->places))
        return;
    composer->places = new_places(composer);
    if (call_has(composer->call, OPERAND_SOURCE))
        composer->sources = new_places(composer);
    if (composer->scatter.has_groups) {
        fill_array(composer, composer->places, RESOLVED.padding);
        fill_array(composer, composer->sources, RESOLVED.padding);
    }
    if (!is_sound(composer) || !has_entries(composer))
        return;
    struct draft draft;
    struct problem problem;
    draft_start(&draft, composer, true);
    draft_bind_source(&draft, composer);
    draft.call.views[OPERAND_UPDATES] = composer->call->views[OPERAND_UPDATES];
    draft.operands[OPERAND_OUT] = composer->places.at;
    if (array_exists(&composer->sources))
        draft.operands[OPERAND_SECOND] = composer->sources.at;
    add_stages(composer, &draft, lower_resolve(&draft.call, &composer->places.view, &problem),
               &problem, 1);
}

static void add_map(struct composer *composer, const struct array *places, const struct array *out,
                    const struct mapping *mapping) {
    if (!is_sound(composer) || view_is_empty(&out->view))
        return;
    struct draft draft;
    struct problem problem;
    draft_start(&draft, composer, false);
    draft_bind(&draft, OPERAND_OUT, out);
    draft_bind(&draft, OPERAND_UPDATES, &mapping->x);
    draft_bind(&draft, OPERAND_WEIGHTS, &mapping->y);
    draft_bind(&draft, OPERAND_DATA, &mapping->a);
    draft_bind(&draft, OPERAND_SECOND, &mapping->b);
    if (places) {
        draft_bind(&draft, OPERAND_INDEX, places);
        draft_bind(&draft, OPERAND_SOURCE, &composer->sources);
    }
    strew_status lowered = lower_map(&composer->scatter, places ? &places->view : NULL, out,
                                     mapping, composer->real, &problem);
    add_stages(composer, &draft, lowered, &problem, 1);
}

void map_entries(struct composer *composer, struct array out, struct mapping mapping) {
    need_places(composer);
    bool may_arrive = has_entries(composer) && shape_size(table_shape(composer)) > 0 &&
                      !(array_exists(&mapping.x) && view_is_empty(&mapping.x.view));
    if (may_arrive)
        add_map(composer, &composer->places, &out, &mapping);
    else if (!mapping.adds)
        fill_array(composer, out, mapping.fill);
}

void map_cells(struct composer *composer, struct array out, struct mapping mapping) {
    add_map(composer, NULL, &out, &mapping);
}

void gather_from(struct composer *composer, struct array out, struct array table) {
    struct draft draft;
    draft_start(&draft, composer, true);
    if (draft.call.has_groups || call_has(&draft.call, OPERAND_OFFSETS)) {
        need_places(composer);
        draft_index_by(&draft, &composer->places);
    }
    draft.call.direction = DIRECTION_GATHER;
    draft.call.table = OPERAND_DATA;
    draft.call.gathered = OPERAND_OUT;
    draft_bind(&draft, OPERAND_OUT, &out);
    draft_bind(&draft, OPERAND_DATA, &table);
    draft_finish(&draft, composer);
}

static void draft_route(struct draft *draft, struct composer *composer, enum route route,
                        bool is_sourced) {
    if (route == ROUTE_BACK) {
        need_places(composer);
        draft_index_by(draft, &composer->sources);
        draft->call.options.source = RESOLVED;
        draft->call.options.unique = draft->call.options.sorted = false;
        if (is_sourced)
            draft_bind(draft, OPERAND_SOURCE, &composer->places);
    } else if (route == ROUTE_ARRIVALS && call_has(composer->call, OPERAND_SOURCE)) {
        need_places(composer);
        draft_index_by(draft, &composer->places);
    } else if (is_sourced) {
        draft_bind_source(draft, composer);
    }
}

void scatter_into(struct composer *composer, struct array out, struct reduction reduction) {
    struct draft draft;
    draft_start(&draft, composer, true);
    draft_route(&draft, composer, reduction.route, reduction.updates.layout == LIKE_SOURCED);
    draft_bind(&draft, OPERAND_OUT, &out);
    draft_bind(&draft, OPERAND_UPDATES, &reduction.updates);
    draft_bind(&draft, OPERAND_WEIGHTS, &reduction.weights);
    draft_bind(&draft, OPERAND_ARG, &reduction.arg);
    if (reduction.in_place)
        draft_bind(&draft, OPERAND_DATA, &out);
    draft.call.in_place = reduction.in_place;
    draft.call.options.reduce = reduction.reduce;
    draft.call.options.fill = reduction.fill;
    draft_finish(&draft, composer);
}

static size_t new_list(struct composer *composer, strew_dtype dtype, int64_t length) {
    return new_array(composer, dtype, &(struct shape){1, {length}}, LIKE_INDEX).at.offset;
}

void share_groups(struct composer *composer) {
    enum { FEW_ENTRIES = 1024 }; /* a scatter of these takes less than building groups does */
    struct checked_call *scatter = &composer->scatter;
    struct sequence *sequence = composer->sequence;
    const struct shape *index = &scatter->views[OPERAND_INDEX].shape;
    int64_t entries = shape_size(index),
            places = table_shape(composer)->extent[scatter->first_axis];
    if (scatter->has_groups || call_has(scatter, OPERAND_OFFSETS) || scatter->options.sorted ||
        entries <= FEW_ENTRIES || !has_entries(composer))
        return;
    need_places(composer);
    strew_dtype dtype = problem_groups_dtype(entries, places);
    sequence->has_own_groups = true;
    sequence->group_offsets = new_list(composer, dtype, places + 1);
    sequence->group_order = new_list(composer, dtype, entries);
    sequence->group_places = new_list(composer, dtype, entries);

    struct draft draft;
    strew_tensor resolved = {.dtype = composer->places.view.dtype, .rank = 1, .shape = &entries};
    draft_start(&draft, composer, false);
    draft.operands[OPERAND_INDEX] = composer->places.at;
    if (is_sound(composer))
        composer->status = call_check_groups(&resolved, places, &RESOLVED, &draft.call);
    draft_finish(&draft, composer);

    scatter->has_groups = true;
    scatter->options.index = (strew_index_rules){0};
    scatter->views[OPERAND_INDEX] = (struct view){.dtype = dtype, .shape = *index};
}
