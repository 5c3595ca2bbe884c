/* Subscripts: indices on the leading axes, and then slices, new axes and constant positions. */
#include <inttypes.h>
#include <string.h>

#include "runtime/formula/check/checker.h"

/* A view as it grows, key by key. */
struct viewing {
    const struct extents *source;
    int axis; /* the next of the source's */
    struct extents shape;
    int from[MOST_AXES];
    int64_t start[MOST_AXES];
};

static void add_axis(struct graph *graph, struct viewing *view, int64_t extent) {
    if (view->shape.rank == MOST_AXES)
        GRAPH_MISTAKE(graph, "a value may have %d axes", MOST_AXES);
    else
        view->shape.of[view->shape.rank++] = extent;
}

static void keep_axis(struct graph *graph, struct viewing *view, int64_t start, int64_t stop) {
    bool is_whole = start == 0 && stop == view->source->of[view->axis];
    if (view->axis == 0 && view->shape.rank == 0 && is_whole)
        view->shape.length = view->source->length;
    view->start[view->axis] = stop > start ? start : 0;
    view->from[view->axis++] = view->shape.rank;
    add_axis(graph, view, stop > start ? stop - start : 0);
}

static int64_t slice_bound(struct checker *checker, int phrase, int64_t extent, int64_t otherwise) {
    if (checker->syntax->phrases[phrase].kind == PHRASE_NONE)
        return otherwise;
    int64_t bound = check_known(checker, phrase, "the bound of a slice");
    return bound < -extent ? 0 : bound < 0 ? bound + extent : bound > extent ? extent : bound;
}

static bool is_value_key(const struct phrase *key) {
    return key->kind != PHRASE_NONE && key->kind != PHRASE_ELLIPSIS && key->kind != PHRASE_SLICE;
}

/* `spare` is the number of axes that an ellipsis stands for. */
static void view_by(struct checker *checker, struct viewing *view, int number, int value,
                    int spare) {
    const struct phrase *phrases = checker->syntax->phrases, *key = &phrases[number];
    struct graph *graph = checker->graph;
    int64_t extent = view->axis < view->source->rank ? view->source->of[view->axis] : 0;
    graph->place = key->place;
    if (key->kind == PHRASE_NONE) {
        add_axis(graph, view, 1);
    } else if (key->kind == PHRASE_ELLIPSIS) {
        for (int i = 0; i < spare; i++)
            keep_axis(graph, view, 0, view->source->of[view->axis]);
    } else if (key->kind == PHRASE_SLICE) {
        keep_axis(graph, view, slice_bound(checker, key->first, extent, 0),
                  slice_bound(checker, phrases[key->first].next, extent, extent));
    } else {
        const struct node *position = &graph->nodes[value ? value : check_value(checker, number)];
        if (!position->is_known || position->type != STREW_I64)
            GRAPH_MISTAKE(graph, "after a slice, None or ... only a constant integer can come; "
                                 "indices go on the leading axes");
        if (position->value < -extent || position->value >= extent)
            GRAPH_MISTAKE(graph, "position %" PRId64 " is outside axis %d of shape %s",
                          position->value, view->axis, extents_format(view->source).chars);
        graph->shaping |= position->numbers;
        view->start[view->axis] = position->value + (position->value < 0 ? extent : 0);
        view->from[view->axis++] = -1;
    }
}

/* The axes that the keys leave to an ellipsis. */
static int spare_axes(struct checker *checker, const struct extents *shape, int first_key) {
    const struct phrase *phrases = checker->syntax->phrases;
    int spare = shape->rank, ellipses = 0;
    for (int key = first_key; key; key = phrases[key].next) {
        ellipses += phrases[key].kind == PHRASE_ELLIPSIS;
        spare -= phrases[key].kind != PHRASE_ELLIPSIS && phrases[key].kind != PHRASE_NONE;
    }
    if (ellipses > 1)
        GRAPH_MISTAKE(checker->graph, "a subscript may have one ...");
    return spare >= 0 ? spare
                      : GRAPH_MISTAKE(checker->graph,
                                      "a value of shape %s has too few axes for this subscript",
                                      extents_format(shape).chars);
}

int check_place(struct checker *checker, int phrase, int index, int extent) {
    bool is_optional = calls(&checker->syntax->phrases[phrase], FUNCTION_optional);
    point_at(checker, phrase);
    checker->findings[phrase].is_guarded = checker->is_guarded && !is_optional;
    return graph_place(checker->graph, index, extent,
                       is_optional           ? REPORTS_NEVER
                       : checker->is_guarded ? REPORTS_IF_GUARDED
                                             : REPORTS_ALWAYS);
}

/* Finds the place that a key names on the view's next axis. A constant one needs none. */
static void index_by(struct checker *checker, struct viewing *view, int key,
                     struct subscript *subscript) {
    struct graph *graph = checker->graph;
    const struct bound *bound = bound_by(checker, key);
    int64_t extent = view->source->of[view->axis];
    int index = bound->kind == BOUND_GROUPS ? 0 : check_value(checker, key);
    const struct node *node = &graph->nodes[index];
    point_at(checker, key);
    bool is_cut = view->axis == 0 && view->source->length;
    if (node->is_known && !node->numbers && node->type == STREW_I64 && !is_cut) {
        view_by(checker, view, key, index, 0);
        return;
    }
    int *place = &subscript->places[subscript->count];
    subscript->indices[subscript->count++] = index;
    if (bound->kind != BOUND_GROUPS)
        *place = check_place(checker, key, index,
                             is_cut ? view->source->length : graph_size(graph, extent));
    else if (bound->count == extent && !is_cut)
        *place = group_as_prepared(graph, bound).keys;
    else
        GRAPH_MISTAKE(graph,
                      "these groups have %" PRId64 " destinations, and the axis has %" PRId64,
                      bound->count, extent);
    keep_axis(graph, view, 0, extent);
}

/* [:length] for a length from `unique` takes places, since only the device knows where it ends.
 * Rows that the table lacks are skipped. */
static bool index_up_to(struct checker *checker, struct viewing *view, int key,
                        struct subscript *subscript) {
    const struct phrase *phrases = checker->syntax->phrases, *start = &phrases[phrases[key].first];
    struct graph *graph = checker->graph;
    if (phrases[key].kind != PHRASE_SLICE || start->kind != PHRASE_NONE ||
        phrases[start->next].kind == PHRASE_NONE || graph->status != STREW_OK)
        return false;
    int rows = graph_range_to(graph, check_value(checker, start->next));
    if (!rows)
        return false;
    subscript->indices[0] = rows;
    subscript->places[subscript->count++] =
        SELECT(graph, OPERATE(graph, below, rows, graph_leading_extent(graph, view->source)), rows,
               graph_integer(graph, NO_PLACE));
    keep_axis(graph, view, 0, view->source->of[0]);
    return true;
}

/* From `key` on, after any axes that the view has kept already. */
static int finish_view(struct checker *checker, struct viewing *view, int table, int key,
                       int spare) {
    struct graph *graph = checker->graph;
    for (; key && graph->status == STREW_OK; key = checker->syntax->phrases[key].next)
        view_by(checker, view, key, 0, spare);
    while (view->axis < view->source->rank)
        keep_axis(graph, view, 0, view->source->of[view->axis]);
    return graph_view(graph, table, &view->shape, view->from, view->start);
}

void check_keys(struct checker *checker, int table, int key, struct subscript *subscript) {
    const struct phrase *phrases = checker->syntax->phrases;
    struct graph *graph = checker->graph;
    struct text_place place = graph->place;
    struct viewing view = {.source = shape_of(graph, table)};
    int spare = spare_axes(checker, view.source, key);
    subscript->count = 0;
    for (; key && is_value_key(&phrases[key]) && graph->status == STREW_OK; key = phrases[key].next)
        index_by(checker, &view, key, subscript);
    if (view.axis == 0 && index_up_to(checker, &view, key, subscript))
        key = phrases[key].next;
    subscript->table = finish_view(checker, &view, table, key, spare);
    memcpy(subscript->from, view.from, sizeof view.from);
    memcpy(subscript->start, view.start, sizeof view.start);
    graph->place = place;
}

static int fact_of_table(struct graph *graph, int name, int table, enum table_fact fact) {
    return graph_add(graph, &(struct node){NODE_TABLE,
                                           STREW_I64,
                                           {table},
                                           fact,
                                           .number = name,
                                           .shape = *shape_of(graph, table)});
}

/* The place that the next key names in the table that this key names, and that fact of the table.
 */
static int row_of_table(struct checker *checker, int name, int table_key, enum table_fact fact,
                        int *value) {
    struct graph *graph = checker->graph;
    int row_key = checker->syntax->phrases[table_key].next;
    int table = check_value(checker, table_key), row = check_value(checker, row_key);
    table =
        check_place(checker, table_key, table, graph_size(graph, checker->task->bound[name].count));
    *value = fact_of_table(graph, name, table, fact);
    row = check_place(checker, row_key, row, fact_of_table(graph, name, table, TABLE_LENGTH));
    return SELECT(graph, OPERATE(graph, at_least, table, graph_integer(graph, 0)), row,
                  graph_integer(graph, NO_PLACE));
}

/* tables[which, row] is a gather from the first table, plus the offset of the one that is named. */
__attribute__((noinline)) static int read_tables(struct checker *checker, int name, int table_key) {
    const struct phrase *phrases = checker->syntax->phrases;
    struct graph *graph = checker->graph;
    int row_key = phrases[table_key].next, tables = bound_array(checker, name), offset = 0;
    if (!row_key || !is_value_key(&phrases[table_key]) || !is_value_key(&phrases[row_key]))
        return GRAPH_MISTAKE(graph,
                             "a list of tables needs a subscript that starts with [table, row]");
    int row = row_of_table(checker, name, table_key, TABLE_OFFSET, &offset);
    struct viewing view = {.source = shape_of(graph, tables)};
    int spare = spare_axes(checker, view.source, row_key);
    keep_axis(graph, &view, 0, view.source->of[0]);
    struct node gather = graph->nodes[graph_gather(
        graph, finish_view(checker, &view, tables, phrases[row_key].next, spare), &row, 1)];
    gather.args[2] = graph_broadcast(graph, offset, shape_of(graph, row));
    return graph_add(graph, &gather);
}

int check_stacked_row(struct checker *checker, int list_phrase) {
    const struct phrase *name = &checker->syntax->phrases[list_phrase];
    const struct bound *list = bound_by(checker, list_phrase);
    struct graph *graph = checker->graph;
    if (list->kind != BOUND_TABLES)
        return GRAPH_MISTAKE(graph, "stacked_row needs a list of tables, a table and a row");
    int start = 0, row = row_of_table(checker, name->code, name->next, TABLE_START, &start);
    row = SELECT(graph, OPERATE(graph, at_least, row, graph_integer(graph, 0)),
                 OPERATE(graph, add, start, row), graph_integer(graph, NO_PLACE));
    graph->nodes[row].places = 0;
    for (int64_t i = 0; i < list->count; i++)
        graph->nodes[row].places += list->lengths[i];
    return row;
}

/* Reduces only the groups that have entries, and finds each place among those by a binary search.
 * Returns 0 if all the groups cost no more. */
static int reduce_sparsely(struct checker *checker, struct reducing reducing, int place) {
    struct graph *graph = checker->graph;
    int64_t size = reducing.by.groups.of[0], entries = extents_size(&reducing.by.entries, 0);
    if (size / 4 <= entries || size == INT64_MAX)
        return 0;
    int zero = graph_integer(graph, 0),
        found = group_by_rank(graph, reducing.by.keys, size, &reducing.by),
        rank = graph_broadcast(graph, zero, shape_of(graph, place));
    reducing.index = 0;
    int rows = reduce_nodes(checker, &reducing);
    for (int64_t step = entries > 1 ? INT64_C(1) << (63 - __builtin_clzll((uint64_t)entries - 1))
                                    : 0;
         step > 0; step /= 2) {
        int probe =
            OPERATE(graph, minimum, OPERATE(graph, add, rank, graph_size(graph, step)),
                    OPERATE(graph, subtract, reducing.by.groups.length, graph_integer(graph, 1)));
        rank =
            SELECT(graph, OPERATE(graph, at_most, graph_gather_flat(graph, found, 1, probe), place),
                   probe, rank);
    }
    return graph_gather_flat(
        graph, rows, 1,
        SELECT(graph, OPERATE(graph, at_least, place, zero), rank, graph_integer(graph, NO_PLACE)));
}

/* A reduction by i that is read at unique(i) needs a group only for each value that occurs. Under
 * other index rules, a value may also reach a row that `unique` does not give it. */
__attribute__((noinline)) static int reduce_at_unique(struct checker *checker,
                                                      const struct subscript *subscript) {
    const strew_index_rules *rules = &checker->task->options.index;
    const struct provenance_note *whole = note_find(checker, subscript->table, NOTE_REDUCTION);
    const struct provenance_note *unique = note_find(checker, subscript->indices[0], NOTE_UNIQUE);
    bool is_plain =
        rules->base == 0 && (rules->bounds == STREW_BOUNDS_ERROR ||
                             (rules->bounds == STREW_BOUNDS_SKIP && rules->no_negative));
    if (subscript->count != 1 || !whole || !unique ||
        whole->reducing.index != unique->reducing.index)
        return 0;
    if (!is_plain)
        return reduce_sparsely(checker, whole->reducing, subscript->places[0]);
    struct graph *graph = checker->graph;
    struct reducing reducing = whole->reducing;
    reducing.by = unique->reducing.by;
    reducing.index = 0;
    int rows = reduce_nodes(checker, &reducing), zero = graph_integer(graph, 0);
    int exists = OPERATE(graph, at_least, subscript->places[0], zero);
    return SELECT(graph, graph_trailing(graph, exists, shape_of(graph, rows)->rank), rows, zero);
}

int check_subscript(struct checker *checker, int phrase) {
    const struct phrase *phrases = checker->syntax->phrases;
    int table = phrases[phrase].first;
    if (bound_by(checker, table)->kind == BOUND_TABLES)
        return read_tables(checker, phrases[table].code, phrases[table].next);
    struct subscript subscript = {0};
    check_keys(checker, check_value(checker, table), phrases[table].next, &subscript);
    int rows = reduce_at_unique(checker, &subscript);
    return rows ? rows : subscript_cells(checker->graph, &subscript);
}
