/* Statements: temporaries, whole tensors, and writes through an index. */
#include "runtime/base/bad_index.h"
#include "runtime/base/dtype.h"
#include "runtime/formula/check/checker.h"
#include "runtime/formula/check/narrow.h"

void store_cells(struct graph *graph, int target, int operation, int value, int condition) {
    const struct node *cells = &graph->nodes[target];
    if (operation != ASSIGNS)
        value = graph_operate(graph, operation, target, value, 0);
    value = graph_broadcast(graph, graph_storable(graph, value, cells->dtype), &cells->shape);
    graph_add_effect(
        graph, (struct effect){EFFECT_STORE, target, value,
                               condition ? graph_broadcast(graph, condition, &cells->shape) : 0,
                               .reduce = STREW_ASSIGN});
}

/* A length from `unique` fills the leading rows, and zeroes the rest. */
static void write_whole(struct checker *checker, int array, int operation, int value) {
    struct graph *graph = checker->graph;
    const struct extents *room = shape_of(graph, array), *shape = shape_of(graph, value);
    if (shape->length && shape->rank == room->rank) {
        int rows = graph_size(graph, room->of[0]),
            overflows = OPERATE(graph, above, shape->length, rows);
        int verdict =
            SELECT(graph, overflows, graph_integer(graph, BAD_PLACE), graph_integer(graph, 0));
        if (room->of[0] < shape->of[0])
            graph_add_effect(graph, (struct effect){EFFECT_CHECK, .value = graph_report(
                                                                      graph, verdict, shape->length,
                                                                      rows, SITE_ROOM)});
        value = graph_pad(graph, value, room->of[0], 0);
    }
    if (operation != ASSIGNS ||
        !(store_group_by_group(graph, array, value) || store_while_reducing(checker, array, value)))
        store_cells(graph, array, operation, value, 0);
}

/* Groups the entries, and writes each cell that they reach once. It serves every type and size. */
static void write_by_group(struct graph *graph, const struct node *target, int operation,
                           int value) {
    int64_t size = 0;
    int table = target->args[0], keys = flatten_places(graph, target, &size), rows = 0,
        is_reached = 0;
    struct reducing reducing = {.value = value, .axis = -1};
    if (size / 4 <= extents_size(shape_of(graph, keys), 0)) {
        reducing.by = group_by_keys(graph, keys, size);
        rows = graph_range(graph, size, 0);
        is_reached =
            OPERATE(graph, above, group_sizes(graph, &reducing.by), graph_integer(graph, 0));
    } else {
        rows = group_by_rank(graph, keys, size, &reducing.by);
    }
    int cells = graph_gather_flat(graph, table, target->detail, rows);
    value = combine_writes(graph, reducing, &operation);
    store_cells(graph, cells, operation, value,
                is_reached ? graph_trailing(graph, is_reached, shape_of(graph, cells)->rank) : 0);
}

/* Whether one of the six operations would compute the same. */
static bool can_scatter(const struct node *target, const struct node *value, int operation) {
    if (target->detail != 1 || target->shape.length || extents_size(&target->shape, 0) == 0)
        return false;
    if (operation == ASSIGNS)
        return true;
    return dtype_is_integer(target->dtype) ? !is_float_type(value->type)
                                           : dtype_kind_of(target->dtype) == KIND_FLOAT;
}

/* A sum of f32 values needs the care that the six operations take, or a busy cell would drift. */
static bool can_add_atomically(const struct node *target, const struct node *value) {
    return dtype_is_integer(target->dtype)
               ? strew_dtype_size(target->dtype) == 8 && !is_float_type(value->type)
               : target->dtype == STREW_F64;
}

static void write_indexed(struct checker *checker, const struct subscript *subscript, int cells,
                          int operation, int value) {
    struct graph *graph = checker->graph;
    const strew_formula_options *options = &checker->task->options;
    const struct node *target = &graph->nodes[cells];
    if (operation != ASSIGNS &&
        (target->type == STREW_F64 ||
         (!is_float_type(target->type) && is_float_type(graph->nodes[value].type))))
        value = graph_convert(graph, value, STREW_F64);
    else if (operation != ASSIGNS && is_float_type(target->type) &&
             (graph->nodes[value].is_weak || !is_float_type(graph->nodes[value].type)))
        value = graph_convert(graph, value, STREW_F32);
    value = graph_broadcast(graph, value, &target->shape);
    if (graph->status != STREW_OK)
        return;
    const struct extents *entries = shape_of(graph, target->args[1]);
    bool keeps_apart =
        options->index.bounds == STREW_BOUNDS_ERROR || options->index.bounds == STREW_BOUNDS_SKIP;
    if (options->unique || extents_size(entries, 0) <= 1 ||
        (subscript->count == 1 && keeps_apart &&
         note_find(checker, subscript->indices[0], NOTE_UNIQUE))) {
        store_cells(graph, cells, operation, value, 0);
        return;
    }
    bool is_plain = graph->nodes[value].kind == NODE_ARRAY && operation != OPERATION_subtract;
    bool is_narrow = has_narrow_rows(graph, value, entries->rank) &&
                     (!options->deterministic || operation == ASSIGNS);
    int signed_value = operation == OPERATION_subtract ? OPERATE(graph, negate, value, 0) : value;
    bool adds = operation == OPERATION_add || operation == OPERATION_subtract;
    if (adds && !is_plain && is_narrow && checker->task->adds_atomically &&
        can_add_atomically(target, &graph->nodes[value]))
        graph_add_effect(graph,
                         (struct effect){EFFECT_ADD, cells, signed_value, .reduce = STREW_SUM});
    else if ((is_plain || is_narrow) && can_scatter(target, &graph->nodes[value], operation))
        graph_add_effect(graph, (struct effect){EFFECT_SCATTER, cells,
                                                graph_storable(graph, signed_value, target->dtype),
                                                .reduce = adds                   ? STREW_SUM
                                                          : operation == ASSIGNS ? STREW_ASSIGN
                                                                                 : STREW_PROD});
    else
        write_by_group(graph, target, operation, value);
}

/* Whether a tensor that is made for the new value would have held the old one, or there was none.
 */
static bool could_share_tensor(const struct graph *graph, int old_value, int new_value) {
    const struct node *old = &graph->nodes[old_value], *own = &graph->nodes[new_value];
    if (old->is_weak) /* as node 0 is */
        return (old->kind == NODE_LITERAL && old->number == 0) ||
               (is_float_type(own->type) && !own->dtype);
    return extents_equal(&old->shape, &own->shape) && old->type == own->type &&
           (!own->dtype || own->dtype == old->dtype || own->dtype == own->type);
}

void check_write(struct checker *checker, int statement) {
    const struct phrase *phrases = checker->syntax->phrases;
    struct graph *graph = checker->graph;
    int operation = phrases[statement].code, target = phrases[statement].first;
    bool is_indexed = phrases[target].kind == PHRASE_SUBSCRIPT;
    int name_phrase = is_indexed ? phrases[target].first : target, name = phrases[name_phrase].code;
    point_at(checker, statement);
    int value = check_value(checker, phrases[target].next);
    if (calls(&phrases[target], FUNCTION_sort)) {
        check_given_sort(checker, target, value);
        return;
    }
    const struct bound *bound = bound_by(checker, name_phrase);
    if (bound->kind == UNBOUND && (!is_indexed || checker->values[name] || name >= MOST_NAMES)) {
        if (is_indexed)
            value = updated(checker, check_value(checker, name_phrase), target, operation, value);
        else if (operation != ASSIGNS)
            value = graph_operate(graph, operation, check_value(checker, target), value, 0);
        if (name < MOST_NAMES && !could_share_tensor(graph, checker->values[name], value))
            graph->unsteady |= UINT64_C(1) << name;
        checker->values[name] = value;
        checker->reads[name] = 0;
        return;
    }
    if (bound->kind != BOUND_TENSOR) {
        GRAPH_MISTAKE(graph, "\"%s\" is written%s, so it must be bound to a tensor",
                      checker->syntax->names[name], is_indexed ? " through a subscript" : "");
        return;
    }
    struct subscript subscript = {.table = bound_array(checker, name)};
    if (is_indexed)
        check_keys(checker, subscript.table, phrases[name_phrase].next, &subscript);
    int cells = checker->findings[target].node = subscript_cells(graph, &subscript);
    if (subscript.count > 0)
        write_indexed(checker, &subscript, cells, operation, value);
    else
        write_whole(checker, subscript.table, operation, value);
    checker->writes[name]++;
}
