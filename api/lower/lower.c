#include "api/lower/lower.h"

#include <string.h>

#include "runtime/base/dtype.h"

static struct dim dim_along(const struct draft *draft, struct link link) {
    const struct geometry *geometry = &draft->geometry;
    bool is_map = draft->direction == DIRECTION_MAP;
    struct dim dim = {.extent = link_extent(geometry, link)};
    for (int operand = 0; operand < OPERAND_COUNT; operand++) {
        const struct array *array = &draft->operands[operand];
        if (array->view)
            dim.stride[operand] = link_stride(geometry, link, array->view, array->layout);
    }
    if (!is_map)
        dim.stride[COLUMN_POSITION] = link_position(geometry, link);
    if (is_map ? draft->map.formula == FORMULA_IF_WINNER
               : draft->direction == DIRECTION_SCATTER && draft->operands[OPERAND_ARG].view)
        dim.stride[COLUMN_ORDINAL] = link_ordinal(geometry, link);
    return dim;
}

static void add_link(const struct draft *draft, struct link link, struct problem *problem) {
    struct dim dim = dim_along(draft, link);
    bool is_slice = link_is_slice(&draft->geometry, link);
    if (link.gathered == NO_AXIS)
        dim_set_add(&problem->place, dim);
    else if (draft->direction == DIRECTION_MAP) /* what out lacks is summed over */
        dim_set_add(dim.stride[OPERAND_OUT] ? &problem->entry : &problem->slice, dim);
    else if (link.table == NO_AXIS || (draft->direction == DIRECTION_RESOLVE && !is_slice))
        dim_set_add(&problem->entry, dim);
    else if (draft->direction != DIRECTION_RESOLVE)
        dim_set_add(is_slice ? &problem->slice : &problem->batch, dim);
}

static void merge_sets(struct problem *problem) {
    struct dim_set *unordered[] = {&problem->batch, &problem->slice};
    for (int i = 0; i < 2 && !problem_has_one_way(problem); i++) {
        /* Out decides where the updates do not, as when they are one broadcast value. */
        dim_set_sort(unordered[i], OPERAND_OUT);
        dim_set_sort(unordered[i], problem_gathered(problem));
    }
    if (problem_has_one_way(problem))
        dim_set_sort(&problem->entry, OPERAND_OUT);
    dim_set_merge(&problem->batch);
    dim_set_merge(&problem->entry);
    dim_set_merge(&problem->slice);
    dim_set_merge(&problem->place);
}

static void lower_dims(const struct draft *draft, struct problem *problem) {
    const struct geometry *geometry = &draft->geometry;
    struct link links[MAX_LINKS];
    for (int i = 0, count = draft->is_over_cells ? 0 : geometry_links(geometry, links); i < count;
         i++)
        add_link(draft, links[i], problem);
    for (int axis = 0; draft->is_over_cells && axis < geometry->table->rank; axis++)
        add_link(draft, (struct link){axis, NO_AXIS, axis}, problem);
    merge_sets(problem);

    struct components *components = &problem->components;
    components->count = problem->type.index && !problem->type.offsets;
    components->extent[0] = problem->place.size;
    if (geometry->addressing.form != FORM_ND || draft->direction == DIRECTION_MAP)
        return;
    components->count = geometry->addressing.axis_count;
    components->stride = geometry->index->stride[geometry->index->shape.rank - 1];
    for (int i = 0; i < components->count; i++)
        components->extent[i] = geometry->table->extent[geometry->addressing.first_axis + i];
}

static strew_status store_scalar(const char *name, strew_scalar scalar, strew_dtype dtype,
                                 void *to) {
    strew_status status = strew_scalar_store(scalar, dtype, to);
    return status == STREW_OK ? status : FAIL(status, "%s: %s", name, strew_last_error());
}

static strew_status lower_scalars(const struct draft *draft, struct problem *problem) {
    strew_dtype dtype = problem->type.out;
    size_t size = strew_dtype_size(dtype);
    TRY(store_scalar("fill", draft->options.fill, dtype, problem->fill));
    for (size_t at = size; at < sizeof problem->fill; at += size)
        memcpy(problem->fill + at, problem->fill, size);
    const strew_reducer *reducer = draft->reducer;
    if (draft->options.reduce != STREW_CUSTOM)
        return STREW_OK;
    problem->custom = (struct custom){reducer->source, reducer->combine, reducer->user, {0}};
    bool is_half = dtype == STREW_F16 || dtype == STREW_BF16;
    return store_scalar("identity", reducer->identity, is_half ? STREW_F32 : dtype,
                        problem->custom.identity);
}

static void lower_operands(const struct draft *draft, struct pass *pass) {
    struct problem *problem = pass->problem;
    for (int operand = 0; operand < OPERAND_COUNT; operand++) {
        const struct array *array = &draft->operands[operand];
        problem->types[operand] = array->dtype;
        pass->operands[operand] = array->at;
        bool is_packed = operand_is_packed(operand) || draft->direction == DIRECTION_MAP;
        if (is_packed && array->view && array->view->alignment < problem->alignment)
            problem->alignment = array->view->alignment;
    }
    const struct array *offsets = &draft->operands[OPERAND_OFFSETS],
                       *updates = &draft->operands[OPERAND_UPDATES];
    int axis = draft->geometry.addressing.first_axis;
    if (offsets->view)
        problem->offsets_stride = offsets->view->stride[0];
    if (problem->type.source_index)
        problem->source =
            (struct sourcing){updates->view->shape.extent[axis], updates->view->stride[axis],
                              index_rules_of(&draft->options.source, problem->type.source_index)};
    /* So that a pass without values has no conversion and no empty type to allow for. */
    if (!problem->type.out)
        problem->type.out = STREW_U8;
    if (draft->direction == DIRECTION_RESOLVE ||
        (!updates->view && draft->direction != DIRECTION_MAP))
        problem->type.updates = problem->type.out;
}

static bool is_in_place(const struct draft *draft) {
    const struct array *out = &draft->operands[OPERAND_OUT], *data = &draft->operands[OPERAND_DATA];
    return data->view && data->at.home == out->at.home && data->at.name == out->at.name &&
           data->at.offset == out->at.offset;
}

/* Fills in all of the next pass but its dimensions. */
static strew_status begin_pass(const struct draft *draft, struct passes *passes,
                               struct problem **begun) {
    struct pass *pass = NULL;
    TRY(passes_add(passes, true, &pass));
    if (draft->has_groups || draft->direction == DIRECTION_GROUP)
        pass->offsets = (struct spot){IN_OFFSETS, NAME_OF_GROUPS, 0};
    const strew_options *options = &draft->options;
    bool has_data = draft->operands[OPERAND_DATA].view;
    *pass->problem = (struct problem){
        .direction = draft->direction,
        .start = is_in_place(draft) ? START_IN_PLACE
                 : has_data         ? START_DATA
                                    : START_FILL,
        .exclude_self = options->exclude_self || !has_data,
        .unique = options->unique,
        .sorted = options->sorted,
        .has_groups = draft->has_groups,
        .alignment = 16,
        .rules = index_rules_of(&options->index, draft->operands[OPERAND_INDEX].dtype),
        .map = draft->map,
        .routing = draft->routing,
        .op = draft->op,
        .first_axis = draft->geometry.addressing.first_axis,
    };
    *begun = pass->problem;
    lower_operands(draft, pass);
    TRY(lower_scalars(draft, *begun));
    if (!problem_has_one_way(*begun))
        problem_set_arithmetic(*begun, options->reduce, options->deterministic);
    return STREW_OK;
}

static uint64_t name_bit(struct spot spot) {
    return (uint64_t)(spot.home == IN_TENSOR) << spot.name;
}

static void end_pass(struct passes *passes) {
    const struct spot *operands = passes->list[passes->count - 1].operands;
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        passes->uses |= name_bit(operands[operand]);
    passes->writes |= name_bit(operands[OPERAND_OUT]);
}

strew_status lower_start(const struct draft *draft, struct passes *passes) {
    struct draft start = {DIRECTION_SCATTER, draft->geometry, .options.fill = draft->options.fill,
                          .op = draft->op};
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        if (operand == OPERAND_DATA || operand_traits(operand) & WRITTEN)
            start.operands[operand] = draft->operands[operand];
    start.geometry.table = &start.operands[OPERAND_OUT].view->shape;
    start.operands[OPERAND_OUT].layout = LIKE_TABLE;
    struct problem *problem = NULL;
    TRY(begin_pass(&start, passes, &problem));
    problem->type.index = STREW_I64;
    for (int axis = 0; axis < start.geometry.table->rank; axis++)
        dim_set_add(&problem->slice, dim_along(&start, (struct link){axis, NO_AXIS, NO_AXIS}));
    dim_set_add(&problem->entry, (struct dim){0});
    merge_sets(problem);
    end_pass(passes);
    return STREW_OK;
}

static strew_status begin_main(const struct draft *draft, struct passes *passes,
                               struct problem **problem) {
    TRY(begin_pass(draft, passes, problem));
    lower_dims(draft, *problem);
    return STREW_OK;
}

strew_status lower(const struct draft *draft, struct passes *passes) {
    struct problem *problem = NULL;
    TRY(begin_main(draft, passes, &problem));
    bool has_work = draft->direction == DIRECTION_GROUP ||
                    (problem->batch.size && problem->entry.size && problem->slice.size);
    bool writes_every_cell = draft->direction == DIRECTION_SCATTER &&
                             (problem->start != START_IN_PLACE || problem_has_tallies(problem));
    int64_t covered =
        has_work ? problem->batch.size * problem->place.size * problem->slice.size : 0;
    if (writes_every_cell && covered < shape_size(draft->geometry.table)) {
        struct draft in_place = *draft;
        in_place.operands[OPERAND_DATA] = draft->operands[OPERAND_OUT];
        in_place.options.exclude_self = problem->exclude_self;
        passes_drop_last(passes);
        TRY(lower_start(draft, passes));
        TRY(begin_main(&in_place, passes, &problem));
    }
    (has_work ? end_pass : passes_drop_last)(passes);
    return STREW_OK;
}
