/* Writes of a row for each entry, in the order of a sort.
 *
 * One kind gives each entry several rows of its group's, as the gradient of a reduction does. In
 * the entries' own order each of those rows would come from memory, and in that of a sort they are
 * in the cache for all but a group's first entry. The other kind is reduced by the next statement,
 * whose pass can store the rows and so need not read them back. */
#include <stdlib.h>
#include <string.h>

#include "runtime/base/error.h"
#include "runtime/formula/check/checker.h"

enum { FEWEST_TABLES = 3, NARROWEST_ROW = 16, OFTEN = 4, CACHED_ELEMENTS = 1 << 23 };

/* A search among the nodes that a value is computed from. */
struct node_search {
    bool (*matches)(const struct graph *graph, const struct node *node, int key);
    int key;
    bool enters_gathers;
};

struct node_matches {
    int64_t count;
    int64_t elements; /* of the tables of those that are gathers */
};

static struct node_matches find_in(struct graph *graph, int value, struct node_search search) {
    bool *is_part = calloc((size_t)value + 1, sizeof *is_part);
    struct node_matches found = {0};
    if (!is_part)
        graph->status = FAIL_NO_MEMORY();
    for (int number = value; number > 0 && is_part; number--) {
        const struct node *node = &graph->nodes[number];
        if (number < value && !is_part[number])
            continue;
        bool is_gather = node->kind == NODE_GATHER,
             matches = search.matches(graph, node, search.key);
        found.count += matches;
        found.elements +=
            matches && is_gather ? extents_size(shape_of(graph, node->args[0]), 0) : 0;
        for (int i = 0; i < NODE_ARGS && (search.enters_gathers || !is_gather); i++)
            is_part[node->args[i]] = true;
    }
    free(is_part);
    return found;
}

static bool is_version_of(const struct graph *graph, const struct node *node, int array) {
    return node->kind == NODE_ARRAY &&
           node->storage.spot.name == graph->nodes[array].storage.spot.name;
}

static bool hinders_order(const struct graph *graph, const struct node *node, int array) {
    return node->kind == NODE_FOLD || node->kind == NODE_SCATTER ||
           is_version_of(graph, node, array);
}

static bool reads_wide_rows_at(const struct graph *graph, const struct node *node, int keys) {
    return node->kind == NODE_GATHER && node->args[1] == keys &&
           extents_size(&node->shape, 1) >= NARROWEST_ROW &&
           extents_size(shape_of(graph, node->args[0]), 0) < MOST_ELEMENTS;
}

/* It cannot if the value is more than elementwise in what it gathers, or if another order would
 * need a copy of what it replaces. */
static bool can_reorder(struct graph *graph, int array, int value) {
    return find_in(graph, value, (struct node_search){hinders_order, array, false}).count == 0;
}

static bool reads_tensor(struct graph *graph, int value, int array) {
    return find_in(graph, value, (struct node_search){is_version_of, array, true}).count > 0;
}

/* The tables that the value reads at those keys, or 0 if they fit in the cache. */
static int64_t count_tables(struct graph *graph, int array, int value, int keys) {
    struct node_matches tables =
        find_in(graph, value, (struct node_search){reads_wide_rows_at, keys, false});
    return tables.elements > CACHED_ELEMENTS && can_reorder(graph, array, value) ? tables.count : 0;
}

/* Entries that are skipped are in no group. Unless there are any, their pass has no rows. */
static void store_skipped(struct graph *graph, int array, int value, const struct node *partition) {
    int64_t entries = shape_of(graph, array)->of[0];
    int offsets = partition->args[0], zero = graph_integer(graph, 0),
        all = graph_size(graph, entries);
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

static void store_in_order(struct graph *graph, int array, int value,
                           const struct node *partition) {
    int order = partition->args[1];
    store_cells(graph, graph_gather(graph, array, &order, 1), ASSIGNS,
                graph_gather(graph, value, &order, 1), 0);
    store_skipped(graph, array, value, partition);
}

static bool are_entries_of(const struct graph *graph, int keys, int array) {
    const struct extents *entries = shape_of(graph, keys);
    return entries->rank == 1 && entries->of[0] == shape_of(graph, array)->of[0];
}

/* A partition that the formula has anyway, or 0. */
static int find_partition(struct graph *graph, int array, int value) {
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

/* Whether it has one fold, over all of a float tensor. That gains only for long groups of rows that
 * move as vectors, and only if they far outgrow the cache. */
static bool reduces_large_tensor(const struct graph *graph, const struct reducing *reducing) {
    enum { VECTOR = 4, FEWEST_COLUMNS = 32, FEWEST_ELEMENTS = 4 * CACHED_ELEMENTS };
    const struct node *rows = &graph->nodes[reducing->value];
    int64_t groups = reducing->by.groups.of[0];
    return reducing->function <= FUNCTION_max && !reducing->kept && reducing->by.order &&
           reducing->by.entries.rank == 1 && rows->kind == NODE_ARRAY &&
           is_float_type(rows->type) && groups > 0 && groups <= rows->shape.of[0] / OFTEN &&
           rows->shape.of[rows->shape.rank - 1] % VECTOR == 0 &&
           extents_size(&rows->shape, 1) >= FEWEST_COLUMNS &&
           extents_size(&rows->shape, 0) >= FEWEST_ELEMENTS;
}

/* Whether that effect wrote just those cells. */
static bool has_filled(const struct graph *graph, const struct effect *effect, int array) {
    const struct node *target = &graph->nodes[effect->target], *rows = &graph->nodes[array];
    return effect->kind == EFFECT_STORE && !effect->condition && target->kind == NODE_ARRAY &&
           target->detail + 1 == rows->detail && extents_equal(&target->shape, &rows->shape) &&
           memcmp(&target->storage, &rows->storage, sizeof rows->storage) == 0;
}

/* Nothing may read the rows until the pass that reduces them is over. A temporary that was assigned
 * since they were written might, if it had to be saved. */
static bool can_postpone(struct checker *checker, const struct effect *write,
                         const struct reducing *reducing) {
    struct graph *graph = checker->graph;
    int rows = reducing->value;
    for (int name = 0; name < MOST_VARIABLES; name++)
        if (checker->values[name] >= rows)
            return false;
    return can_reorder(graph, rows, write->value) && !reads_tensor(graph, write->value, rows) &&
           !reads_tensor(graph, reducing->by.partition, rows);
}

bool store_while_reducing(struct checker *checker, int array, int value) {
    struct graph *graph = checker->graph;
    const struct provenance_note *note = note_find(checker, value, NOTE_REDUCTION);
    if (!checker->task->stores_entries || !note || graph->effect_count == 0 ||
        !reduces_large_tensor(graph, &note->reducing) ||
        !extents_equal(shape_of(graph, array), shape_of(graph, value)))
        return false;
    struct reducing reducing = note->reducing;
    struct effect *write = &graph->effects[graph->effect_count - 1];
    const struct node *rows = &graph->nodes[reducing.value];
    if (is_version_of(graph, rows, array) || !has_filled(graph, write, reducing.value) ||
        !can_postpone(checker, write, &reducing))
        return false;
    reducing.value = graph_cast(graph, write->value, rows->dtype);
    reducing.stores_in = write->target;
    store_skipped(graph, write->target, write->value, &graph->nodes[reducing.by.partition]);
    *write = graph->effects[--graph->effect_count]; /* all that is left of it */
    store_cells(graph, array, ASSIGNS, reduce_nodes(checker, &reducing), 0);
    if (graph->status == STREW_OK)
        write[1].also_writes = UINT64_C(1) << rows->storage.spot.name;
    return true;
}
