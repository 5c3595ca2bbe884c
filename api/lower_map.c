#include "api/lower_map.h"

#include "api/lower.h"
#include "runtime/error.h"

static void finish_sets(struct problem *problem) {
    dim_set_sort(&problem->entry, OPERAND_OUT);
    dim_set_merge(&problem->batch);
    dim_set_merge(&problem->entry);
    dim_set_merge(&problem->slice);
    dim_set_merge(&problem->place);
}

strew_status lower_resolve(const struct checked_call *scatter, const struct view *places,
                           struct problem *problem) {
    TRY(call_lower_main(scatter, problem));
    problem->direction = DIRECTION_RESOLVE;
    problem->dtype = places->dtype;
    problem->fused.input_dtype = STREW_DTYPE_NONE;
    problem->batch.rank = problem->entry.rank = problem->slice.rank = 0;

    struct link links[MAX_LINKS];
    for (const struct link *link = links, *end = links + call_links(scatter, links); link < end;
         link++) {
        if (link->index == NO_AXIS || link_is_slice(scatter, *link))
            continue;
        dim_set_add(
            &problem->entry,
            (struct dim){link_extent(scatter, *link),
                         {
                             [OPERAND_OUT] = places->stride[link->index],
                             [OPERAND_INDEX] = scatter->views[OPERAND_INDEX].stride[link->index],
                             [OPERAND_SOURCE] = scatter->views[OPERAND_SOURCE].stride[link->index],
                             [OPERAND_POSITION] = link_position(scatter, *link),
                         }});
    }
    finish_sets(problem);
    return STREW_OK;
}

static int cell_links(const struct checked_call *scatter, struct link links[MAX_LINKS]) {
    int rank = scatter->views[scatter->table].shape.rank;
    for (int axis = 0; axis < rank; axis++)
        links[axis] = (struct link){axis, NO_AXIS, axis};
    return rank;
}

strew_status lower_map(const struct checked_call *scatter, const struct view *places,
                       const struct array *out, const struct mapping *mapping,
                       strew_dtype float_dtype, struct problem *problem) {
    const struct array *arrays[VIEW_COUNT] = {
        [OPERAND_OUT] = out,
        [OPERAND_UPDATES] = &mapping->x,
        [OPERAND_WEIGHTS] = &mapping->y,
        [OPERAND_DATA] = &mapping->a,
        [OPERAND_SECOND] = &mapping->b,
        [OPERAND_INDEX] =
            &(struct array){places ? *places : (struct view){0}, .layout = LIKE_INDEX},
    };
    *problem = (struct problem){
        .direction = DIRECTION_MAP,
        .dtype = out->view.dtype,
        .index_dtype = arrays[OPERAND_INDEX]->view.dtype,
        .alignment = 16,
        .components.count = places != NULL,
        .map = {mapping->formula, mapping->factor, mapping->adds, float_dtype,
                mapping->x.view.dtype, mapping->y.view.dtype, mapping->a.view.dtype,
                mapping->b.view.dtype},
    };
    if (mapping->x.layout == LIKE_SOURCED)
        problem->fused = (struct fused){
            .source_dtype = problem->index_dtype,
            .source_extent = mapping->x.view.shape.extent[scatter->first_axis],
            .source_stride = mapping->x.view.stride[scatter->first_axis],
        };
    for (int operand = 0; operand < VIEW_COUNT; operand++)
        if (arrays[operand] && array_exists(arrays[operand]) &&
            arrays[operand]->view.alignment < problem->alignment)
            problem->alignment = arrays[operand]->view.alignment;

    struct link links[MAX_LINKS];
    for (int i = 0, count = (places ? call_links : cell_links)(scatter, links); i < count; i++) {
        struct dim dim = {.extent = link_extent(scatter, links[i])};
        for (int operand = 0; operand < VIEW_COUNT; operand++)
            if (arrays[operand])
                dim.stride[operand] =
                    link_stride(scatter, links[i], &arrays[operand]->view, arrays[operand]->layout);
        if (mapping->formula == FORMULA_IF_WINNER)
            dim.stride[OPERAND_ORDINAL] = link_ordinal(scatter, links[i]);
        dim_set_add(links[i].gathered == NO_AXIS ? &problem->place
                    : dim.stride[OPERAND_OUT]    ? &problem->entry
                                                 : &problem->slice,
                    dim);
    }
    finish_sets(problem);
    return lower_fill(mapping->fill, problem->dtype, problem);
}
