#include "api/lower/planner.h"

struct array caller_array(const struct planner *planner, int tensor) {
    const struct view *view = &planner->call->views[tensor];
    return view->dtype ? (struct array){view,
                                        view->dtype,
                                        call_layout(planner->call, tensor),
                                        {IN_TENSOR, tensor, 0}}
                       : (struct array){0};
}

void planner_start(struct planner *planner, const struct checked_call *call,
                   struct passes *passes) {
    const strew_options *options = &call->options;
    planner->call = call;
    planner->passes = passes;
    planner->status = STREW_OK;
    planner->view_count = 0;
    planner->places = planner->sources = planner->rows = (struct array){0};
    planner->route = (struct draft){
        DIRECTION_SCATTER,
        call_geometry(call),
        {[OPERAND_INDEX] = caller_array(planner, OPERAND_INDEX),
         [OPERAND_OFFSETS] = caller_array(planner, OPERAND_OFFSETS)},
        {.index = options->index,
         .source = options->source,
         .unique = options->unique,
         .sorted = options->sorted,
         .deterministic = options->deterministic},
        .has_groups = options->groups,
        .op = call->op,
    };
    planner->real = STREW_F32;
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++)
        if (call->views[tensor].dtype == STREW_F64)
            planner->real = STREW_F64;
    struct shape entries = call->views[OPERAND_INDEX].shape;
    entries.rank -= call->addressing.form == FORM_ND; /* whose entries may have no coordinates */
    bool is_wide = planner->real == STREW_F64 || shape_size(&entries) >= INT32_MAX;
    planner->integer = is_wide ? STREW_I64 : STREW_I32;
}

static void add(struct planner *planner, const struct draft *draft) {
    if (planner->status == STREW_OK)
        planner->status = lower(draft, planner->passes);
}

struct view *keep_view(struct planner *planner, const struct view *view) {
    if (planner->view_count == MOST_TEMPORARIES)
        planner->status = FAIL(STREW_ERROR_UNSUPPORTED, "it needs too many temporary arrays");
    else
        planner->views[planner->view_count++] = *view;
    return &planner->views[planner->view_count - 1];
}

static const struct view *packed_view(struct planner *planner, strew_dtype dtype,
                                      const struct shape *shape) {
    struct view view = {0};
    strew_tensor tensor = {.dtype = dtype, .rank = shape->rank, .shape = shape->extent};
    if (planner->status == STREW_OK)
        planner->status = view_check("a temporary array", &tensor, &view);
    return keep_view(planner, &view);
}

static struct array new_array(struct planner *planner, strew_dtype dtype, const struct shape *shape,
                              enum layout layout) {
    const struct view *view = packed_view(planner, dtype, shape);
    struct spot at = {IN_SCRATCH, 0, (int64_t)planner->passes->scratch_size};
    planner->passes->scratch_size += workspace_padded((size_t)view->high);
    return (struct array){view, dtype, layout, at};
}

struct array new_table(struct planner *planner, strew_dtype dtype) {
    return new_array(planner, dtype, &planner->call->table, LIKE_TABLE);
}

struct array new_tally(struct planner *planner, strew_dtype dtype) {
    struct shape shape = planner->call->table;
    struct link links[MAX_LINKS];
    for (int i = 0, count = geometry_links(&planner->route.geometry, links); i < count; i++)
        if (links[i].index == NO_AXIS && links[i].gathered != NO_AXIS)
            shape.extent[links[i].table] = shape.extent[links[i].table] > 0;
    return new_array(planner, dtype, &shape, LIKE_TABLE);
}

static bool can_hold(struct array array, strew_dtype dtype) {
    return array.layout == LIKE_GATHERED &&
           strew_dtype_size(array.dtype) == strew_dtype_size(dtype);
}

struct array take_rows(struct planner *planner, strew_dtype dtype, struct array spare) {
    if (!can_hold(spare, dtype) && !can_hold(planner->rows, dtype))
        planner->rows = new_array(planner, dtype, &planner->call->gathered, LIKE_GATHERED);
    struct array rows = can_hold(spare, dtype) ? spare : planner->rows;
    rows.dtype = dtype;
    return rows;
}

struct array new_constant(struct planner *planner, strew_dtype dtype, strew_scalar value) {
    struct array constant = new_array(planner, dtype, &(struct shape){0}, LIKE_GATHERED);
    fill_array(planner, constant, value);
    return constant;
}

void fill_array(struct planner *planner, struct array out, strew_scalar value) {
    struct draft draft = {
        .geometry = planner->route.geometry, .operands = {out}, .options.fill = value};
    if (planner->status == STREW_OK && out.view && !view_is_empty(out.view))
        planner->status = lower_start(&draft, planner->passes);
}

static bool has_entries(const struct planner *planner) {
    return shape_size(&planner->call->gathered) > 0;
}

/* One for each entry: not for each coordinate, nor along axes where the index is broadcast. */
static struct array new_places(struct planner *planner) {
    const struct checked_call *call = planner->call;
    struct geometry geometry = call_geometry(call);
    struct shape shape = geometry.index->shape;
    shape.rank -= call->addressing.form == FORM_ND;
    int64_t places = 1;
    struct link links[MAX_LINKS];
    for (int i = 0, count = geometry_links(&geometry, links); i < count; i++) {
        if (links[i].index != NO_AXIS && link_is_slice(&geometry, links[i]))
            shape.extent[links[i].index] = 1;
        if (links[i].gathered == NO_AXIS)
            places *= link_extent(&geometry, links[i]);
    }
    int64_t sources = call->views[OPERAND_UPDATES].shape.extent[call->addressing.first_axis];
    bool is_wide = places >= INT32_MAX || (call_has(call, OPERAND_SOURCE) && sources >= INT32_MAX);
    return new_array(planner, is_wide ? STREW_I64 : STREW_I32, &shape, LIKE_INDEX);
}

static void route_by(struct draft *draft, struct array resolved) {
    draft->operands[OPERAND_INDEX] = resolved;
    draft->operands[OPERAND_OFFSETS] = (struct array){0};
    draft->geometry.index = resolved.view;
    draft->has_groups = false;
    draft->options.index = RESOLVED_RULES;
}

static struct array places_of_groups(struct planner *planner) {
    const struct view *index = &planner->call->views[OPERAND_INDEX];
    return (struct array){packed_view(planner, index->dtype, &index->shape),
                          index->dtype,
                          LIKE_INDEX,
                          {IN_ENTRY_PLACES, NAME_OF_GROUPS, 0}};
}

void need_places(struct planner *planner) {
    if (planner->places.view)
        return;
    struct draft draft = planner->route;
    bool has_source = call_has(planner->call, OPERAND_SOURCE);
    if (draft.has_groups) {
        planner->places = places_of_groups(planner);
        if (!has_source)
            return;
        route_by(&draft, planner->places);
    }
    draft.direction = DIRECTION_RESOLVE;
    draft.operands[OPERAND_OUT] = planner->places = new_places(planner);
    if (has_source) {
        draft.operands[OPERAND_SECOND] = planner->sources = new_places(planner);
        draft.operands[OPERAND_SOURCE] = caller_array(planner, OPERAND_SOURCE);
        draft.operands[OPERAND_UPDATES] = caller_array(planner, OPERAND_UPDATES);
        draft.operands[OPERAND_UPDATES].at.home = NO_HOME; /* only its length matters */
    }
    if (has_entries(planner))
        add(planner, &draft);
}

static void add_map(struct planner *planner, struct array out, const struct mapping *mapping,
                    bool is_over_cells) {
    struct draft draft = {
        DIRECTION_MAP,
        call_geometry(planner->call),
        {[OPERAND_OUT] = out,
         [OPERAND_UPDATES] = mapping->x,
         [OPERAND_WEIGHTS] = mapping->y,
         [OPERAND_DATA] = mapping->a,
         [OPERAND_SECOND] = mapping->b},
        .options.fill = mapping->fill,
        .map = {mapping->formula, mapping->factor, mapping->adds, planner->real},
        .is_over_cells = is_over_cells,
    };
    if (!is_over_cells)
        draft.operands[OPERAND_INDEX] = planner->places;
    if (mapping->x.layout == LIKE_SOURCED)
        draft.operands[OPERAND_SOURCE] = planner->sources;
    if (!view_is_empty(out.view))
        add(planner, &draft);
}

void map_entries(struct planner *planner, struct array out, struct mapping mapping) {
    need_places(planner);
    if (has_entries(planner) && shape_size(&planner->call->table) > 0 &&
        !(mapping.x.view && view_is_empty(mapping.x.view)))
        add_map(planner, out, &mapping, false);
    else if (!mapping.adds)
        fill_array(planner, out, mapping.fill);
}

void map_cells(struct planner *planner, struct array out, struct mapping mapping) {
    add_map(planner, out, &mapping, true);
}

void gather_from(struct planner *planner, struct array out, struct array table) {
    struct draft draft = planner->route;
    if (draft.has_groups || draft.operands[OPERAND_OFFSETS].view) {
        need_places(planner);
        route_by(&draft, planner->places);
    }
    draft.direction = DIRECTION_GATHER;
    draft.operands[OPERAND_OUT] = out;
    draft.operands[OPERAND_DATA] = table;
    add(planner, &draft);
}

void scatter_into(struct planner *planner, struct array out, struct reduction reduction) {
    struct draft draft = planner->route;
    struct array source = caller_array(planner, OPERAND_SOURCE);
    if (source.view && reduction.route != ROUTE_DESTINATIONS) {
        need_places(planner);
        route_by(&draft, reduction.route == ROUTE_BACK ? planner->sources : planner->places);
    }
    if (reduction.route == ROUTE_BACK) {
        source = planner->places;
        draft.options.source = RESOLVED_RULES;
        draft.options.unique = draft.options.sorted = false;
    }
    if (reduction.updates.layout == LIKE_SOURCED)
        draft.operands[OPERAND_SOURCE] = source;
    if (reduction.in_place)
        draft.operands[OPERAND_DATA] = out;
    draft.geometry.table = &out.view->shape;
    draft.operands[OPERAND_OUT] = out;
    draft.operands[OPERAND_OUT].layout = draft.operands[OPERAND_DATA].layout = LIKE_TABLE;
    draft.operands[OPERAND_UPDATES] = reduction.updates;
    draft.operands[OPERAND_WEIGHTS] = reduction.weights;
    draft.operands[OPERAND_ARG] = reduction.arg;
    draft.options.reduce = reduction.reduce;
    draft.options.fill = reduction.fill;
    add(planner, &draft);
}
