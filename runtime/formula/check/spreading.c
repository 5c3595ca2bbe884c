/* A write that gives each entry several rows of its group's, as the gradient of a reduction does.
 * In the entries' own order each of those rows would come from memory. In that of a sort, they are
 * in the cache for all but a group's first entry. */
#include <stdlib.h>

#include "runtime/formula/check/checker.h"

enum { FEWEST_TABLES = 3, NARROWEST_ROW = 16, CACHED_ELEMENTS = 1 << 23 };

/* The tables that the value reads at those keys. It is 0 if they fit in the cache, if the value is
 * more than elementwise in them, or if another order would need a copy of what it replaces. */
static int64_t count_tables(const struct graph *graph, int array, int value, int keys) {
    bool *is_part = calloc((size_t)value + 1, sizeof *is_part);
    int64_t tables = 0, elements = 0;
    bool can_reorder = is_part;
    for (int number = value; number > 0 && can_reorder; number--) {
        const struct node *node = &graph->nodes[number];
        if (number < value && !is_part[number])
            continue;
        if (node->kind == NODE_GATHER && node->args[1] == keys &&
            extents_size(&node->shape, 1) >= NARROWEST_ROW &&
            extents_size(shape_of(graph, node->args[0]), 0) < MOST_ELEMENTS) {
            tables++;
            elements += extents_size(shape_of(graph, node->args[0]), 0);
        }
        can_reorder = node->kind != NODE_FOLD && node->kind != NODE_SCATTER &&
                      (node->kind != NODE_ARRAY ||
                       node->storage.spot.name != graph->nodes[array].storage.spot.name);
        for (int i = 0; i < NODE_ARGS && node->kind != NODE_GATHER; i++)
            is_part[node->args[i]] = true;
    }
    free(is_part);
    return can_reorder && elements > CACHED_ELEMENTS ? tables : 0;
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

static bool are_entries_of(const struct graph *graph, int keys, int array) {
    const struct extents *entries = shape_of(graph, keys);
    return entries->rank == 1 && entries->of[0] == shape_of(graph, array)->of[0];
}

/* A partition that the formula has anyway, or 0. */
static int find_partition(const struct graph *graph, int array, int value) {
    for (int number = 1; number < value; number++) {
        const struct node *partition = &graph->nodes[number];
        if (partition->kind == NODE_PARTITION && partition->args[1] &&
            graph->nodes[partition->args[0]].kind != NODE_SORTED &&
            are_entries_of(graph, partition->args[2], array) &&
            count_tables(graph, array, value, partition->args[2]) >= FEWEST_TABLES)
            return number;
    }
    return 0;
}

/* A sort of its own costs about as much as one more table, and only pays if rows recur. */
static int add_partition(struct graph *graph, int array, int value) {
    enum { OFTEN = 4 };
    for (int keys = 1; keys < value; keys++) {
        const struct node *place = &graph->nodes[keys], *rows = &graph->nodes[place->args[1]];
        if (place->kind == NODE_PLACE && rows->is_known && are_entries_of(graph, keys, array) &&
            rows->value <= place->shape.of[0] / OFTEN &&
            count_tables(graph, array, value, keys) > FEWEST_TABLES)
            return group_by_keys(graph, keys, rows->value).partition;
    }
    return 0;
}

bool store_group_by_group(struct graph *graph, int array, int value) {
    const struct extents *shape = shape_of(graph, array);
    if (shape->rank < 2 || !extents_equal(shape, shape_of(graph, value)))
        return false;
    int partition = find_partition(graph, array, value);
    partition = partition ? partition : add_partition(graph, array, value);
    if (partition)
        store_in_order(graph, array, value, &graph->nodes[partition]);
    return partition;
}
