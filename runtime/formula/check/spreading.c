/* A write that gives each entry several rows of its group's, as the gradient of a reduction does.
 * In the entries' own order each of those rows would come from memory. In that of a sort which the
 * formula has anyway, they are in the cache for all but a group's first entry. */
#include <stdlib.h>

#include "runtime/formula/check/checker.h"

enum { FEWEST_TABLES = 3, NARROWEST_ROW = 16, CACHED_ELEMENTS = 1 << 23 };

/* Whether the value is elementwise in tables that are read at those keys, and in enough of them. */
static bool is_spread(const struct graph *graph, int value, int keys) {
    bool *is_part = calloc((size_t)value + 1, sizeof *is_part);
    int64_t tables = 0, elements = 0;
    bool is_elementwise = is_part;
    for (int number = value; number > 0 && is_elementwise; number--) {
        const struct node *node = &graph->nodes[number];
        if (number < value && !is_part[number])
            continue;
        if (node->kind == NODE_GATHER && node->args[1] == keys &&
            extents_size(&node->shape, 1) >= NARROWEST_ROW &&
            extents_size(shape_of(graph, node->args[0]), 0) < MOST_ELEMENTS) {
            tables++;
            elements += extents_size(shape_of(graph, node->args[0]), 0);
        }
        is_elementwise = node->kind != NODE_FOLD && node->kind != NODE_SCATTER;
        for (int i = 0; i < NODE_ARGS && node->kind != NODE_GATHER; i++)
            is_part[node->args[i]] = true;
    }
    free(is_part);
    return is_elementwise && tables >= FEWEST_TABLES && elements > CACHED_ELEMENTS;
}

static void store_in_order(struct graph *graph, int array, int value,
                           const struct node *partition) {
    int64_t entries = shape_of(graph, array)->of[0];
    int offsets = partition->args[0], order = partition->args[1], zero = graph_integer(graph, 0),
        all = graph_size(graph, entries);
    store_cells(graph, graph_gather(graph, array, &order, 1), ASSIGNS,
                graph_gather(graph, value, &order, 1), 0);

    /* Entries that are skipped are in no group. Unless there are any, their pass has no rows. */
    int listed = graph_view(graph, offsets, &(struct extents){0}, (int[MOST_AXES]){-1},
                            (int64_t[MOST_AXES]){shape_of(graph, offsets)->of[0] - 1});
    int length = SELECT(graph, OPERATE(graph, below, listed, all), all, zero);
    graph->nodes[length].is_stored = true;
    int rows = graph_range(graph, entries, length),
        is_skipped = OPERATE(graph, below, graph_gather(graph, partition->args[2], &rows, 1), zero);
    store_cells(graph, graph_gather(graph, array, &rows, 1), ASSIGNS,
                graph_gather(graph, value, &rows, 1),
                graph_trailing(graph, is_skipped, shape_of(graph, array)->rank));
}

bool store_group_by_group(struct graph *graph, int array, int value) {
    const struct extents *shape = shape_of(graph, array);
    for (int number = 1; number < value && extents_equal(shape, shape_of(graph, value)); number++) {
        const struct node *partition = &graph->nodes[number];
        const struct extents *entries = shape_of(graph, partition->args[2]);
        if (partition->kind == NODE_PARTITION && partition->args[1] &&
            graph->nodes[partition->args[0]].kind != NODE_SORTED && entries->rank == 1 &&
            shape->rank > 1 && entries->of[0] == shape->of[0] &&
            is_spread(graph, value, partition->args[2])) {
            store_in_order(graph, array, value, partition);
            return true;
        }
    }
    return false;
}
