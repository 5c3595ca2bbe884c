/* The ways to put entries into groups. */
#include "runtime/base/bad_index.h"
#include "runtime/formula/check/checker.h"
#include "runtime/problem/problem.h"

static struct grouping_nodes grouping_of(struct graph *graph, struct grouping_nodes by) {
    by.partition = graph_add(graph, &(struct node){NODE_PARTITION,
                                                   STREW_I64,
                                                   {by.offsets, by.order, by.keys},
                                                   .number = extents_size(&by.entries, 0)});
    return by;
}

static int keys_node(struct graph *graph, enum keys_origin origin, int offsets,
                     const struct extents *entries) {
    return graph_add(graph, &(struct node){NODE_KEYS,
                                           STREW_I64,
                                           {offsets},
                                           origin,
                                           .shape = *entries,
                                           .site = graph->nodes[offsets].site});
}

/* Without offsets, its time and memory do not grow with `size`. */
static int sort_node(struct graph *graph, int keys, int64_t size, bool has_offsets) {
    int64_t offsets = !has_offsets ? 0 : size < INT64_MAX ? size + 1 : size;
    return graph_add(graph, &(struct node){NODE_SORT,
                                           STREW_I64,
                                           {keys},
                                           .number = size,
                                           .shape = {1, 0, {offsets}},
                                           .is_stored = true});
}

static int sorted_node(struct graph *graph, int sort, enum home part) {
    int64_t entries = extents_size(shape_of(graph, graph->nodes[sort].args[0]), 0);
    return graph_add(
        graph,
        &(struct node){
            NODE_SORTED, STREW_I64, {sort}, part, .shape = {1, 0, {entries}}, .is_stored = true});
}

/* Such keys may still differ in when they report a bad index. */
static bool have_same_places(const struct node *a, const struct node *b) {
    return a == b || (a->kind == NODE_PLACE && b->kind == NODE_PLACE && a->args[0] == b->args[0] &&
                      a->args[1] == b->args[1]);
}

static bool is_silent(const struct node *keys) {
    return keys->kind == NODE_PLACE && keys->detail != REPORTS_ALWAYS;
}

int keys_sorted_already(const struct graph *graph, int keys) {
    int found = keys;
    for (int number = 1; number < graph->node_count && is_silent(&graph->nodes[keys]); number++) {
        const struct node *sort = &graph->nodes[number], *other = &graph->nodes[sort->args[0]];
        if (sort->kind != NODE_SORT || !have_same_places(&graph->nodes[keys], other))
            continue;
        if (is_silent(other))
            return sort->args[0];
        found = sort->args[0];
    }
    return found;
}

/* The latest partition of those keys that needs no sort, or 0. */
static int find_given(const struct graph *graph, int keys, int64_t size) {
    for (int number = graph->node_count - 1; number > 0; number--) {
        const struct node *other = &graph->nodes[number], *offsets = &graph->nodes[other->args[0]];
        if (other->kind == NODE_PARTITION && other->args[1] && offsets->kind != NODE_SORT &&
            offsets->shape.of[0] - 1 == size &&
            have_same_places(&graph->nodes[keys], &graph->nodes[other->args[2]]))
            return number;
    }
    return 0;
}

void give_groups(struct graph *graph, int keys, int offsets, int order) {
    grouping_of(
        graph, (struct grouping_nodes){0, offsets, order, keys, .entries = *shape_of(graph, keys)});
}

struct grouping_nodes group_by_keys(struct graph *graph, int keys, int64_t size) {
    int given = find_given(graph, keys, size);
    int offsets = given ? graph->nodes[given].args[0] : sort_node(graph, keys, size, true),
        order = given ? graph->nodes[given].args[1] : sorted_node(graph, offsets, IN_ORDER);
    struct grouping_nodes by = grouping_of(
        graph,
        (struct grouping_nodes){0, offsets, order, keys, *shape_of(graph, keys), {1, 0, {size}}});
    /* No bare scatter should sort them again. */
    graph->nodes[by.partition].reductions += given ? 2 : 0;
    return by;
}

static int prepared_array(struct graph *graph, int name, strew_dtype dtype, enum home part,
                          struct extents shape) {
    struct node array = {NODE_ARRAY, STREW_I64, .shape = shape,
                         .storage = {{part, name, 0}, dtype, 16, {0}}};
    for (int axis = 0; axis < shape.rank; axis++)
        array.storage.stride[axis] = extents_size(&shape, axis + 1);
    return graph_add(graph, &array);
}

struct grouping_nodes group_as_prepared(struct graph *graph, const struct bound *groups) {
    int name = groups->storage.spot.name;
    strew_dtype dtype = groups->storage.dtype;
    int offsets =
        prepared_array(graph, name, dtype, IN_OFFSETS, (struct extents){1, 0, {groups->count + 1}});
    int order = prepared_array(graph, name, dtype, IN_ORDER,
                               (struct extents){1, 0, {extents_size(&groups->shape, 0)}});
    int keys = prepared_array(graph, name, dtype, IN_ENTRY_PLACES, groups->shape);
    return grouping_of(graph, (struct grouping_nodes){
                                  0, offsets, order, keys, groups->shape, {1, 0, {groups->count}}});
}

/* The element before each of a list, and 0 for the first. */
static int previous(struct graph *graph, int list) {
    int position = graph_range(graph, shape_of(graph, list)->of[0], 0);
    return graph_gather_flat(graph, list, 1,
                             OPERATE(graph, subtract, position, graph_integer(graph, 1)));
}

int checked_offsets(struct graph *graph, int given, int64_t entries) {
    /* A bad offset becomes 0, so that whatever follows stays inside the tensors. */
    int zero = graph_integer(graph, 0), most = graph_size(graph, entries);
    int is_bad =
        OPERATE(graph, either,
                OPERATE(graph, below, given, OPERATE(graph, maximum, previous(graph, given), zero)),
                OPERATE(graph, above, given, most));
    int report = graph_report(graph, SELECT(graph, is_bad, graph_integer(graph, BAD_PLACE), given),
                              given, most, SITE_OFFSETS);
    int offsets = OPERATE(graph, maximum, report, zero);
    graph->nodes[offsets].is_stored = true;
    graph->nodes[offsets].site = graph->nodes[report].site;
    return offsets;
}

struct grouping_nodes group_by_offsets(struct graph *graph, int given, int64_t entries) {
    const struct extents *shape = shape_of(graph, given);
    if (graph->nodes[given].type != STREW_I64 || shape->rank != 1 || shape->of[0] == 0 ||
        shape->length)
        GRAPH_MISTAKE(graph,
                      "offsets must be a list of integers, one longer than the groups, and these "
                      "have shape %s",
                      extents_format(shape).chars);
    int offsets = checked_offsets(graph, given, entries);
    struct extents all = {1, 0, {entries}};
    return grouping_of(graph,
                       (struct grouping_nodes){0,
                                               offsets,
                                               0,
                                               keys_node(graph, KEYS_OF_OFFSETS, offsets, &all),
                                               all,
                                               {1, 0, {shape->of[0] - 1}}});
}

int repeat_by_offsets(struct graph *graph, int values, int offsets, int64_t entries) {
    struct grouping_nodes by = group_by_offsets(graph, offsets, entries < 0 ? 0 : entries);
    const struct extents *shape = shape_of(graph, values);
    if (shape->rank == 0 || shape->length || shape->of[0] != by.groups.of[0])
        return GRAPH_MISTAKE(
            graph, "offsets of shape %s need a row for each group, and the values have shape %s",
            extents_format(shape_of(graph, offsets)).chars, extents_format(shape).chars);
    return graph_gather(graph, values, &by.keys, 1);
}

/* Sorts the keys plus 1, with 0 for those that are skipped. A second, trivial sort then lists the
 * positions at which the key changes, and the end. Those are the groups' offsets. */
int group_by_rank(struct graph *graph, int keys, int64_t size, struct grouping_nodes *by) {
    const struct extents entries = *shape_of(graph, keys);
    int64_t count = extents_size(&entries, 0);
    if (count >= MOST_ELEMENTS)
        count = GRAPH_MISTAKE(graph, "an index of shape %s has too many elements",
                              extents_format(&entries).chars);
    int zero = graph_integer(graph, 0), one = graph_integer(graph, 1),
        none = graph_integer(graph, NO_PLACE);
    int sort = sort_node(graph, OPERATE(graph, add, OPERATE(graph, maximum, keys, none), one),
                         size + 1, false);
    int sorted = sorted_node(graph, sort, IN_PLACES), position = graph_range(graph, count + 1, 0);
    int is_end = OPERATE(graph, equal, position, graph_size(graph, count));
    int key = graph_gather_flat(graph, sorted, 1, SELECT(graph, is_end, none, position));
    int before = graph_gather_flat(graph, sorted, 1, OPERATE(graph, subtract, position, one));
    int begins = OPERATE(graph, either, is_end, OPERATE(graph, unequal, key, before));
    int listing = sort_node(graph, SELECT(graph, begins, zero, none), 1, true),
        offsets = sorted_node(graph, listing, IN_ORDER);
    int listed = graph_view(graph, listing, &(struct extents){0}, (int[MOST_AXES]){-1},
                            (int64_t[MOST_AXES]){1});
    struct node length = graph->nodes[OPERATE(graph, subtract, listed, one)];
    length.is_weak = length.is_stored = true;
    struct extents groups = {1, graph_add(graph, &length), {count}};
    *by = grouping_of(graph,
                      (struct grouping_nodes){0, offsets, sorted_node(graph, sort, IN_ORDER),
                                              keys_node(graph, KEYS_OF_UNIQUE, offsets, &entries),
                                              entries, groups});
    return OPERATE(
        graph, subtract,
        graph_gather_flat(graph, sorted, 1, graph_slice(graph, offsets, 0, count, groups.length)),
        one);
}

static int group_bounds(struct graph *graph, const struct grouping_nodes *by, bool is_end) {
    return graph_slice(graph, by->offsets, is_end, by->groups.of[0], by->groups.length);
}

int group_sizes(struct graph *graph, const struct grouping_nodes *by) {
    return OPERATE(graph, subtract, group_bounds(graph, by, true), group_bounds(graph, by, false));
}

int group_end_value(struct graph *graph, const struct grouping_nodes *by, int value, bool is_last) {
    int position =
        OPERATE(graph, subtract, group_bounds(graph, by, is_last), graph_integer(graph, is_last));
    int is_reached = OPERATE(graph, above, group_sizes(graph, by), graph_integer(graph, 0)),
        none = graph_integer(graph, NO_PLACE);
    int entry = SELECT(graph, is_reached, position, none);
    if (by->order)
        entry = SELECT(graph, is_reached, graph_gather_flat(graph, by->order, 1, entry), none);
    return graph_gather_flat(graph, value, by->entries.rank, entry);
}

/* The least number that the index's values are all below. Fewer bits make a shorter sort. */
static int64_t key_bound(strew_dtype dtype) {
    return dtype && strew_dtype_size(dtype) < 8 ? INT64_C(1) << 8 * strew_dtype_size(dtype)
                                                : INT64_MAX - 1;
}

int check_unique(struct checker *checker, int phrase, int index) {
    struct graph *graph = checker->graph;
    point_at(checker, phrase);
    const strew_index_rules *rules = &checker->task->options.index;
    if (graph->nodes[index].type != STREW_I64 || shape_of(graph, index)->rank == 0)
        return GRAPH_MISTAKE(graph, "unique needs integers with at least one axis");
    int64_t bound = key_bound(graph->nodes[index].dtype);
    int extent = graph_size(graph, bound), none = graph_integer(graph, NO_PLACE);
    int is_bad = OPERATE(graph, either, OPERATE(graph, below, index, graph_integer(graph, 0)),
                         OPERATE(graph, at_least, index, extent));
    int keys =
        SELECT(graph, is_bad,
               rules->bounds == STREW_BOUNDS_SKIP ? none : graph_integer(graph, BAD_PLACE), index);
    if (rules->padding.kind)
        keys = SELECT(
            graph, OPERATE(graph, equal, index, graph_size(graph, (int64_t)rules->padding.integer)),
            none, keys);
    keys = graph_pad(
        graph, graph_report(graph, keys, index, graph_integer(graph, EXTENT_OF_UNIQUE), SITE_INDEX),
        shape_of(graph, index)->of[0], none);
    struct provenance_note note = {.kind = NOTE_UNIQUE, .reducing.index = index};
    note.node = group_by_rank(graph, keys, bound, &note.reducing.by);
    note_add(checker, &note);
    return note.node;
}
