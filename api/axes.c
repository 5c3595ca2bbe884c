#include "api/axes.h"

int call_links(const struct checked_call *call, struct link links[MAX_LINKS]) {
    int first = call->first_axis, after = first + call->axis_count;
    int index_rank = call->views[OPERAND_INDEX].shape.rank;
    bool shares = call->form != FORM_SLICES;
    int entry_axes = call->form == FORM_SLICES     ? index_rank
                     : call->form == FORM_ELEMENTS ? 1
                                                   : index_rank - 1 - first;
    int count = 0;
    for (int axis = 0; axis < first; axis++)
        links[count++] = (struct link){axis, shares ? axis : NO_AXIS, axis};
    for (int axis = first; axis < after; axis++)
        links[count++] = (struct link){axis, NO_AXIS, NO_AXIS};
    for (int i = 0; i < entry_axes; i++)
        links[count++] = (struct link){NO_AXIS, shares ? first + i : i, first + i};
    for (int axis = after; axis < call->views[call->table].shape.rank; axis++) {
        int gathered = axis - call->axis_count + entry_axes;
        links[count++] =
            (struct link){axis, call->form == FORM_ELEMENTS ? gathered : NO_AXIS, gathered};
    }
    return count;
}

int64_t link_extent(const struct checked_call *call, struct link link) {
    return link.index != NO_AXIS ? call->views[OPERAND_INDEX].shape.extent[link.index]
                                 : call->views[call->table].shape.extent[link.table];
}

int64_t link_stride(const struct checked_call *call, struct link link, const struct view *view,
                    enum layout layout) {
    const int axes[] = {
        [LIKE_TABLE] = link.table,
        [LIKE_INDEX] = link.index,
        [LIKE_GATHERED] = link.gathered,
        [LIKE_WEIGHTS] = link.gathered - call->first_axis,
        [LIKE_SOURCED] = link.gathered == NO_AXIS ? NO_AXIS : link.table,
    };
    return axes[layout] < 0 ? 0 : view->stride[axes[layout]];
}

static int64_t size_of_axes(const struct shape *shape, int first, int end) {
    int64_t size = 1;
    for (int axis = first; axis < end; axis++)
        size *= shape->extent[axis];
    return size;
}

int64_t link_position(const struct checked_call *call, struct link link) {
    const struct shape *index = &call->views[OPERAND_INDEX].shape;
    if (link.index == NO_AXIS || link_is_slice(call, link))
        return 0;
    return size_of_axes(index, link.index + 1, index->rank);
}

int64_t link_ordinal(const struct checked_call *call, struct link link) {
    const struct shape *index = &call->views[OPERAND_INDEX].shape;
    if (link.index == NO_AXIS)
        return 0;
    if (call->form == FORM_ELEMENTS)
        return link.index == call->first_axis;
    return size_of_axes(index, link.index + 1, index->rank - (call->form == FORM_ND));
}

bool link_is_slice(const struct checked_call *call, struct link link) {
    return link.table != NO_AXIS && link.gathered != NO_AXIS &&
           link_stride(call, link, &call->views[OPERAND_INDEX], LIKE_INDEX) == 0;
}

int call_leading_index_axis(const struct checked_call *call) {
    int rank = call->views[OPERAND_INDEX].shape.rank;
    if (call->form == FORM_SLICES)
        return rank > 0 ? 0 : NO_AXIS;
    return call->form == FORM_ELEMENTS || call->first_axis < rank - 1 ? call->first_axis : NO_AXIS;
}
