#include "api/lower/axes.h"

int geometry_links(const struct geometry *geometry, struct link links[MAX_LINKS]) {
    enum form form = geometry->addressing.form;
    int first = geometry->addressing.first_axis, after = first + geometry->addressing.axis_count;
    int index_rank = geometry->index->shape.rank;
    bool shares = form != FORM_SLICES;
    int entry_axes = form == FORM_SLICES     ? index_rank
                     : form == FORM_ELEMENTS ? 1
                                             : index_rank - 1 - first;
    int count = 0;
    for (int axis = 0; axis < first; axis++)
        links[count++] = (struct link){axis, shares ? axis : NO_AXIS, axis};
    for (int axis = first; axis < after; axis++)
        links[count++] = (struct link){axis, NO_AXIS, NO_AXIS};
    for (int i = 0; i < entry_axes; i++)
        links[count++] = (struct link){NO_AXIS, shares ? first + i : i, first + i};
    for (int axis = after; axis < geometry->table->rank; axis++) {
        int gathered = axis - after + first + entry_axes;
        links[count++] = (struct link){axis, form == FORM_ELEMENTS ? gathered : NO_AXIS, gathered};
    }
    return count;
}

int64_t link_extent(const struct geometry *geometry, struct link link) {
    return link.index != NO_AXIS ? geometry->index->shape.extent[link.index]
                                 : geometry->table->extent[link.table];
}

int64_t link_stride(const struct geometry *geometry, struct link link, const struct view *view,
                    enum layout layout) {
    int first = geometry->addressing.first_axis;
    const int axes[] = {
        [LIKE_TABLE] = link.table,
        [LIKE_INDEX] = link.index,
        [LIKE_GATHERED] = link.gathered,
        [LIKE_SOURCED] = link.gathered == NO_AXIS ? NO_AXIS : link.table,
        [LIKE_WEIGHTS] = link.gathered - first,
        [LIKE_COUNT] = link.table - (geometry->addressing.form == FORM_SLICES ? first : 0),
        [LIKE_OFFSETS] = NO_AXIS,
    };
    return axes[layout] < 0 ? 0 : view->stride[axes[layout]];
}

static int64_t size_of_axes(const struct shape *shape, int first, int end) {
    int64_t size = 1;
    for (int axis = first; axis < end; axis++)
        size *= shape->extent[axis];
    return size;
}

int64_t link_position(const struct geometry *geometry, struct link link) {
    const struct shape *index = &geometry->index->shape;
    if (link.index == NO_AXIS || link_is_slice(geometry, link))
        return 0;
    return size_of_axes(index, link.index + 1, index->rank);
}

int64_t link_ordinal(const struct geometry *geometry, struct link link) {
    const struct shape *index = &geometry->index->shape;
    enum form form = geometry->addressing.form;
    if (link.index == NO_AXIS)
        return 0;
    if (form == FORM_ELEMENTS)
        return link.index == geometry->addressing.first_axis;
    return size_of_axes(index, link.index + 1, index->rank - (form == FORM_ND));
}

bool link_is_slice(const struct geometry *geometry, struct link link) {
    return link.table != NO_AXIS && link.gathered != NO_AXIS &&
           link_stride(geometry, link, geometry->index, LIKE_INDEX) == 0;
}
