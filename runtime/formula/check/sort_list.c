/* A sort as a list of integers, in which one formula hands it to another: the groups' offsets, and
 * then the entries in their order. */
#include <inttypes.h>

#include "runtime/formula/check/checker.h"

int sort_as_list(struct graph *graph, const struct grouping_nodes *by) {
    int64_t entries = extents_size(&by->entries, 0), groups = by->groups.of[0];
    if (entries >= MOST_ELEMENTS || groups >= MOST_ELEMENTS)
        return GRAPH_MISTAKE(graph, "this sort has over 2^38 elements");
    int position = graph_range(graph, groups + 1 + entries, 0),
        in_order = OPERATE(graph, subtract, position, graph_size(graph, groups + 1)),
        is_offset = OPERATE(graph, below, in_order, graph_integer(graph, 0));
    /* Beyond the offsets it is the last, which counts the entries that arrive. */
    int offset = graph_gather_flat(graph, by->offsets, 1,
                                   OPERATE(graph, minimum, position, graph_size(graph, groups)));
    int entry = SELECT(graph, OPERATE(graph, below, in_order, offset),
                       graph_gather_flat(graph, by->order, 1, in_order), graph_integer(graph, -1));
    int list = SELECT(graph, is_offset, offset, entry);
    graph->nodes[by->partition].reductions += 2;
    return graph_cast(graph, list, entries <= INT32_MAX ? STREW_I32 : STREW_I64);
}

/* Whatever the list holds, no pass may leave its tensors. */
static int checked_order(struct graph *graph, int given, int64_t entries) {
    int order = graph_operate(graph, OPERATION_clip, given, graph_integer(graph, 0),
                              graph_size(graph, entries - 1));
    graph->nodes[order].is_stored = true;
    graph->nodes[order].places = entries;
    return order;
}

void check_given_sort(struct checker *checker, int call, int list) {
    struct graph *graph = checker->graph;
    int by = phrase_argument(checker->syntax, call, KEYWORD_by),
        size = phrase_argument(checker->syntax, call, KEYWORD_size);
    int index = bound_by(checker, by)->kind == BOUND_GROUPS ? 0 : check_value(checker, by);
    const struct extents *shape = shape_of(graph, index), *given = shape_of(graph, list);
    if (shape->rank == 0 || shape->length)
        GRAPH_MISTAKE(graph, "a sort can be given only to an index with axes of known lengths");
    int64_t entries = extents_size(shape, 0);
    if (graph->nodes[list].type != STREW_I64 || given->rank != 1 || given->length ||
        given->of[0] <= entries)
        GRAPH_MISTAKE(graph,
                      "the sort of %" PRId64 " entries is a longer list of integers, and this is "
                      "%s of shape %s",
                      entries, strew_dtype_name(graph->nodes[list].type),
                      extents_format(given).chars);
    if (graph->status != STREW_OK)
        return;
    int64_t groups = given->of[0] - 1 - entries;
    if (size && check_known(checker, size, "size=") != groups)
        GRAPH_MISTAKE(graph, "size= must be the %" PRId64 " groups that this sort has", groups);
    point_at(checker, call);
    give_groups(graph, check_place(checker, by, index, graph_size(graph, groups)),
                checked_offsets(graph, graph_slice(graph, list, 0, groups + 1, 0), entries),
                checked_order(graph, graph_slice(graph, list, groups + 1, entries, 0), entries));
}
