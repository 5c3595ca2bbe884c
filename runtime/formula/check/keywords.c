/* A reduction's arguments: what it is over, its size, and what it leaves out. */
#include <inttypes.h>

#include "runtime/formula/check/checker.h"

static bool is_reduction(const struct phrase *phrase) {
    return phrase->kind == PHRASE_CALL && phrase->code >= FUNCTION_sum;
}

static int bare_index(const struct syntax *syntax, int call) {
    int by = phrase_argument(syntax, call, KEYWORD_by);
    return calls(&syntax->phrases[by], FUNCTION_optional) ? syntax->phrases[by].first : by;
}

/* Whether the phrase reduces by the index of that call. A sort is the same for an optional one. */
static bool is_by(const struct syntax *syntax, int phrase, int call) {
    int own =
        is_reduction(&syntax->phrases[phrase]) ? phrase_argument(syntax, phrase, KEYWORD_by) : 0;
    if (own && calls(&syntax->phrases[call], FUNCTION_sort))
        return phrases_match(syntax, bare_index(syntax, phrase), bare_index(syntax, call));
    return own && phrases_match(syntax, own, phrase_argument(syntax, call, KEYWORD_by));
}

/* Whether a reduction by that call's index makes up the phrase through elementwise arithmetic
 * alone. */
static bool reaches(const struct syntax *syntax, int number, int call) {
    const struct phrase *phrase = &syntax->phrases[number];
    if (phrase->kind == PHRASE_SUBSCRIPT ||
        (phrase->kind == PHRASE_CALL && phrase->code != FUNCTION_where))
        return !normalises(phrase->code) && !calls(phrase, FUNCTION_sort) &&
               is_by(syntax, number, call);
    for (int part = phrase->first; part; part = syntax->phrases[part].next)
        if (reaches(syntax, part, call))
            return true;
    return false;
}

static int64_t given_size(struct checker *checker, int phrase) {
    int64_t size = check_known(checker, phrase, "size=");
    return size >= 0 ? size : GRAPH_MISTAKE(checker->graph, "size= is %" PRId64, size);
}

/* That of another reduction, which might in turn need this one's. */
static int64_t borrowed_size(struct checker *checker, int phrase) {
    if (checker->seeks_size)
        return GRAPH_MISTAKE(checker->graph,
                             "a size may not depend on a reduction that has no size=");
    checker->seeks_size = true;
    int64_t size = given_size(checker, phrase);
    checker->seeks_size = false;
    return size;
}

static int64_t size_of(struct checker *checker, int call) {
    const struct syntax *syntax = checker->syntax;
    int own = phrase_argument(syntax, call, KEYWORD_size), size = own;
    for (int other = 1; other < syntax->phrase_count && !size; other++)
        size = is_by(syntax, other, call) ? phrase_argument(syntax, other, KEYWORD_size) : 0;
    checker->findings[call].size = size;
    if (size)
        return own ? given_size(checker, own) : borrowed_size(checker, size);
    for (int statement = syntax->first_statement; statement;
         statement = syntax->phrases[statement].next) {
        int target = checker->findings[call].size = syntax->phrases[statement].first;
        const struct bound *bound = bound_by(checker, target);
        if (bound->kind == BOUND_TENSOR && bound->shape.rank > 0 &&
            reaches(syntax, syntax->phrases[target].next, call))
            return bound->shape.of[0];
    }
    return GRAPH_MISTAKE(
        checker->graph,
        "this reduction needs size=, since its result does not go to a whole bound tensor");
}

static void group_by_index(struct checker *checker, int call, int by, struct reducing *reducing) {
    struct graph *graph = checker->graph;
    const struct bound *bound = bound_by(checker, by);
    if (bound->kind == BOUND_GROUPS) {
        int size = phrase_argument(checker->syntax, call, KEYWORD_size);
        reducing->by = group_as_prepared(graph, bound);
        if (size && given_size(checker, size) != bound->count)
            GRAPH_MISTAKE(graph, "size= must be the %" PRId64 " destinations of the groups",
                          bound->count);
        return;
    }
    reducing->index = check_value(checker, by);
    int64_t size = size_of(checker, call);
    int keys = reducing->places =
        check_place(checker, by, reducing->index, graph_size(graph, size));
    if (reducing->function == FUNCTION_sort)
        keys = keys_sorted_already(graph, keys);
    reducing->by = group_by_keys(
        graph, graph_pad(graph, keys, shape_of(graph, keys)->of[0], graph_integer(graph, NO_PLACE)),
        size);
}

/* Broadcasts the value against the entries, on its leading axes. Groups need a length that is
 * known. */
static void fit_entries(struct checker *checker, struct reducing *reducing) {
    struct graph *graph = checker->graph;
    const struct extents *entries = &reducing->by.entries;
    if (entries->rank == 0)
        GRAPH_MISTAKE(graph, "by= needs an index with at least one axis");
    int value = graph_trailing(graph, reducing->value, entries->rank);
    struct extents shape = *shape_of(graph, value),
                   leading = reducing->index ? *shape_of(graph, reducing->index) : *entries;
    graph_unite(graph, &shape, shape_of(graph, reducing->kept));
    for (; leading.rank < shape.rank; leading.rank++)
        leading.of[leading.rank] = 1;
    graph_unite(graph, &shape, &leading);
    for (int axis = 0; axis < entries->rank; axis++)
        if (shape.of[axis] != entries->of[axis])
            GRAPH_MISTAKE(graph, "a value of shape %s does not start with the index's shape, %s",
                          extents_format(&shape).chars, extents_format(entries).chars);
    check_kept(checker, value, reducing->kept, false);
    if (reducing->places && reducing->kept)
        check_kept(checker, graph_trailing(graph, reducing->places, shape.rank), reducing->kept,
                   true);
    reducing->value = graph_pad(graph, graph_broadcast(graph, value, &shape), shape.of[0], 0);
    if (reducing->kept && shape_of(graph, reducing->kept)->length)
        reducing->kept = graph_pad(graph, reducing->kept, shape.of[0], 0);
}

/* Offers the planner one of the six operations instead, where that computes the same. */
static int offer_scatter(struct graph *graph, const struct reducing *reducing, int result) {
    static const strew_reduce reductions[FUNCTION_COUNT] = {
        [FUNCTION_sum] = STREW_SUM,   [FUNCTION_count] = STREW_SUM, [FUNCTION_prod] = STREW_PROD,
        [FUNCTION_mean] = STREW_MEAN, [FUNCTION_min] = STREW_MIN,   [FUNCTION_max] = STREW_MAX};
    strew_reduce reduce = reductions[reducing->function];
    const struct node *value = &graph->nodes[reducing->value];
    bool is_same =
        reduce && reducing->index && !reducing->kept && value->type == graph->nodes[result].type;
    graph->nodes[reducing->by.partition].reductions += is_same ? 1 : 2;
    if (!is_same)
        return result;
    return graph_add(
        graph, &(struct node){NODE_SCATTER,
                              value->type,
                              {result, reducing->value, reducing->by.keys, reducing->by.partition},
                              reduce,
                              .shape = *shape_of(graph, result)});
}

__attribute__((noinline)) static int reduce_by_group(struct checker *checker, int call,
                                                     struct reducing *reducing) {
    struct graph *graph = checker->graph;
    int by = phrase_argument(checker->syntax, call, KEYWORD_by);
    if (by) {
        group_by_index(checker, call, by, reducing);
    } else {
        checker->is_guarded = false;
        struct extents shape = *shape_of(graph, reducing->value);
        graph_unite(graph, &shape, shape_of(graph, reducing->kept));
        if (shape.length || (shape.rank == 0 && reducing->function != FUNCTION_count))
            return GRAPH_MISTAKE(
                graph, "offsets= needs a value whose leading axis is known, and this has shape %s",
                extents_format(&shape).chars);
        int phrase = phrase_argument(checker->syntax, call, KEYWORD_offsets),
            offsets = check_value(checker, phrase);
        point_at(checker, phrase);
        reducing->by = group_by_offsets(graph, offsets, shape.rank ? shape.of[0] : INT64_MAX);
    }
    point_at(checker, call);
    fit_entries(checker, reducing);
    if (graph->status != STREW_OK)
        return 0;
    if (reducing->function == FUNCTION_sort)
        return sort_as_list(graph, &reducing->by);
    int result = offer_scatter(graph, reducing, reduce_nodes(checker, reducing));
    if (!normalises(reducing->function)) {
        note_add(checker, &(struct provenance_note){result, NOTE_REDUCTION, *reducing});
    } else if (reducing->index &&
               shape_of(graph, reducing->index)->length) { /* as long again as its index */
        struct extents shape = *shape_of(graph, result);
        shape.length = shape_of(graph, reducing->index)->length;
        result = graph_view(graph, result, &shape, (int[]){0, 1, 2, 3, 4, 5, 6, 7}, NULL);
    }
    return result;
}

__attribute__((noinline)) static int reduce_along_axis(struct checker *checker, int call,
                                                       struct reducing *reducing) {
    struct graph *graph = checker->graph;
    int keepdims = phrase_argument(checker->syntax, call, KEYWORD_keepdims);
    bool keeps_axis =
        (keepdims && check_known(checker, keepdims, "keepdims=")) || normalises(reducing->function);
    int64_t axis =
        check_known(checker, phrase_argument(checker->syntax, call, KEYWORD_axis), "axis=");
    struct extents shape = *shape_of(graph, reducing->value);
    graph_unite(graph, &shape, shape_of(graph, reducing->kept));
    if (axis < -shape.rank || axis >= shape.rank)
        return GRAPH_MISTAKE(graph, "a value of shape %s has no axis %" PRId64,
                             extents_format(&shape).chars, axis);
    reducing->axis = (int)(axis < 0 ? axis + shape.rank : axis);
    check_kept(checker, reducing->value, reducing->kept, false);
    reducing->value = graph_broadcast(graph, reducing->value, &shape);
    if (graph->status != STREW_OK)
        return 0;
    int result = reduce_nodes(checker, reducing), from[MOST_AXES];
    if (keeps_axis)
        return result;
    struct extents rest = {0, reducing->axis == 0 ? 0 : shape.length, {0}};
    for (int i = 0; i < shape.rank; i++) {
        from[i] = i == reducing->axis ? -1 : rest.rank;
        if (i != reducing->axis)
            rest.of[rest.rank++] = shape.of[i];
    }
    return graph_view(graph, result, &rest, from, NULL);
}

int check_reduction(struct checker *checker, int call) {
    const struct syntax *syntax = checker->syntax;
    struct graph *graph = checker->graph;
    int value = phrase_argument(syntax, call, POSITIONAL),
        where = phrase_argument(syntax, call, KEYWORD_where);
    int ddof = phrase_argument(syntax, call, KEYWORD_ddof);
    struct reducing reducing = {syntax->phrases[call].code, .axis = -1};
    /* The entries of groups are not those that an outer where= leaves out. */
    bool was_guarded = checker->is_guarded,
         is_along_axis = phrase_argument(syntax, call, KEYWORD_axis);
    checker->is_guarded &= is_along_axis;
    reducing.kept = where ? graph_convert(graph, check_value(checker, where), STREW_BOOL) : 0;
    reducing.ddof = ddof ? check_value(checker, ddof) : graph_integer(graph, 0);
    if (!graph->nodes[reducing.ddof].is_weak)
        GRAPH_MISTAKE(graph, "ddof= must be a number");
    checker->is_guarded |= where != 0;
    reducing.value = value ? check_value(checker, value) : graph_integer(graph, 1);
    int result = is_along_axis ? reduce_along_axis(checker, call, &reducing)
                               : reduce_by_group(checker, call, &reducing);
    checker->is_guarded = was_guarded;
    return result;
}
