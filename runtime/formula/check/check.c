/* Names, expressions and the order of statements. */
#include <stdlib.h>
#include <string.h>

#include "runtime/base/error.h"
#include "runtime/formula/check/checker.h"
#include "runtime/spelling/nearest.h"

void note_add(struct checker *checker, const struct provenance_note *note) {
    if (checker->note_count == MOST_NOTES)
        GRAPH_MISTAKE(checker->graph, "a formula may have %d reductions", MOST_NOTES);
    else
        checker->notes[checker->note_count++] = *note;
}

const struct provenance_note *note_find(const struct checker *checker, int node, int kind) {
    for (int i = 0; i < checker->note_count && node; i++)
        if (checker->notes[i].node == node && (int)checker->notes[i].kind == kind)
            return &checker->notes[i];
    return NULL;
}

const struct bound *bound_by(const struct checker *checker, int phrase) {
    static const struct bound nothing = {.kind = UNBOUND};
    const struct phrase *name = &checker->syntax->phrases[phrase];
    return name->kind == PHRASE_NAME && name->code < MOST_NAMES ? &checker->task->bound[name->code]
                                                                : &nothing;
}

int bound_array(struct checker *checker, int name) {
    const struct bound *bound = &checker->task->bound[name];
    struct node node = {NODE_ARRAY,
                        working_type(bound->storage.dtype),
                        .detail = checker->writes[name],
                        .number = bound->count,
                        .shape = bound->shape,
                        .storage = bound->storage,
                        .dtype = bound->storage.dtype};
    return graph_add(checker->graph, &node);
}

__attribute__((noinline)) static int unbound(struct checker *checker, int name,
                                             const char *complaint) {
    const struct syntax *syntax = checker->syntax;
    if (name >= MOST_NAMES)
        return GRAPH_MISTAKE(checker->graph, "_%d is read before it is assigned",
                             name - MOST_NAMES);
    struct nearest nearest = {.word = syntax->names[name]};
    for (const char *const *other = checker->task->other_names; *other; other++)
        nearest_matches(&nearest, *other);
    for (int other = 0; other < syntax->name_count; other++)
        if (other != name)
            nearest_matches(&nearest, syntax->names[other]);
    return GRAPH_MISTAKE(checker->graph, "\"%s\" %s%s", syntax->names[name], complaint,
                         nearest_hint(&nearest));
}

__attribute__((noinline)) static int check_name(struct checker *checker, int phrase) {
    const struct bound *bound = bound_by(checker, phrase);
    int name = checker->syntax->phrases[phrase].code;
    struct graph *graph = checker->graph;
    bool is_real = bound->number.kind == STREW_SCALAR_FLOAT;
    switch (bound->kind) {
    case BOUND_TENSOR:
        return bound_array(checker, name);
    case BOUND_NUMBER:
        return graph_add(graph,
                         &(struct node){NODE_ARGUMENT, is_real ? STREW_F64 : STREW_I64,
                                        .detail = name, .is_weak = true, .is_known = !is_real,
                                        .value = (int64_t)bound->number.integer,
                                        .numbers = UINT64_C(1) << name});
    case BOUND_GROUPS:
        return GRAPH_MISTAKE(graph, "%s is bound to groups, which only by= or a subscript takes",
                             checker->syntax->names[name]);
    case BOUND_TABLES:
        return GRAPH_MISTAKE(graph, "%s is a list of tables, which needs a subscript [table, row]",
                             checker->syntax->names[name]);
    default:
        graph->nodes[checker->values[name]].is_shared |= checker->reads[name]++ > 0;
        return checker->values[name] ? checker->values[name]
                                     : unbound(checker, name, "is not bound");
    }
}

static int64_t known_value(struct graph *graph, int value, const char *what) {
    const struct node *node = &graph->nodes[value];
    graph->shaping |= node->numbers;
    return node->is_known
               ? node->value
               : GRAPH_MISTAKE(graph, "%s must be an integer that numbers and lengths alone decide",
                               what);
}

int64_t check_known(struct checker *checker, int phrase, const char *what) {
    point_at(checker, phrase);
    return known_value(checker->graph, check_value(checker, phrase), what);
}

static int check_length(struct checker *checker, int phrase) {
    const struct bound *bound = bound_by(checker, phrase);
    if (bound->kind == BOUND_TABLES)
        return graph_size(checker->graph, bound->count);
    const struct extents *shape = bound->kind == BOUND_GROUPS
                                      ? &bound->shape
                                      : shape_of(checker->graph, check_value(checker, phrase));
    return shape->rank ? graph_leading_extent(checker->graph, shape)
                       : GRAPH_MISTAKE(checker->graph, "len needs a value with an axis");
}

static int check_zeros(struct checker *checker, int phrase) {
    const struct bound *bound = bound_by(checker, phrase);
    if (bound->kind == BOUND_GROUPS)
        return graph_zeros(checker->graph, STREW_I64, &bound->shape);
    const struct node *like = &checker->graph->nodes[check_value(checker, phrase)];
    return graph_zeros(checker->graph, like->type, &like->shape);
}

static int check_range(struct graph *graph, int extent) {
    int range = graph_range_to(graph, extent);
    if (range)
        return range;
    int64_t known = known_value(graph, extent, "the length of an arange");
    return graph_range(graph, known < 0 ? 0 : known, 0);
}

static int call_on(struct checker *checker, const struct phrase *call, const int *args) {
    struct graph *graph = checker->graph;
    switch (call->code) {
    case FUNCTION_where:
        return SELECT(graph, args[0], args[1], args[2]);
    case FUNCTION_arange:
        return check_range(graph, args[0]);
    case FUNCTION_per_entry:
        return repeat_by_offsets(graph, args[0], args[1],
                                 known_value(graph, args[2], "the number of entries"));
    case FUNCTION_optional: /* which check_place sees */
        return args[0];
    default:
        return check_unique(checker, call->first, args[0]);
    }
}

/* Of an operation or a function whose arguments are all values. */
__attribute__((noinline)) static int apply(struct checker *checker, const struct phrase *phrase,
                                           const int *args) {
    struct graph *graph = checker->graph;
    switch (phrase->kind) {
    case PHRASE_TRUTH:
        return OPERATE(graph, equal, graph_integer(graph, phrase->code), graph_integer(graph, 1));
    case PHRASE_INTEGER:
        return graph_integer(graph, phrase->integer);
    case PHRASE_REAL:
        return graph_real(graph, phrase->real);
    case PHRASE_OPERATION:
        return graph_operate(graph, phrase->code, args[0], args[1], args[2]);
    case PHRASE_INVERT:
        return graph->nodes[args[0]].type == STREW_BOOL
                   ? OPERATE(graph, equal, args[0], graph_integer(graph, 0))
                   : OPERATE(graph, differ, args[0], graph_integer(graph, -1));
    case PHRASE_CAST:
        return graph_cast(graph, args[0], phrase->code);
    case PHRASE_CALL:
        return call_on(checker, phrase, args);
    default:
        return GRAPH_MISTAKE(graph, "None belongs in a subscript");
    }
}

int check_value(struct checker *checker, int number) {
    const struct phrase *phrases = checker->syntax->phrases, *phrase = &phrases[number];
    struct graph *graph = checker->graph;
    if (graph->status != STREW_OK)
        return 0;
    struct text_place outer = graph->place;
    int args[3] = {0}, value = 0;
    graph->place = phrase->place;
    if (phrase->kind == PHRASE_NAME) {
        value = check_name(checker, number);
    } else if (phrase->kind == PHRASE_SUBSCRIPT) {
        value = check_subscript(checker, number);
    } else if (phrase->kind == PHRASE_CALL && phrase->code >= FUNCTION_sum) {
        value = check_reduction(checker, number);
    } else if (calls(phrase, FUNCTION_len)) {
        value = check_length(checker, phrase->first);
    } else if (calls(phrase, FUNCTION_zeros_like)) {
        value = check_zeros(checker, phrase->first);
    } else if (calls(phrase, FUNCTION_stacked_row)) {
        value = check_stacked_row(checker, phrase->first);
    } else {
        for (int part = phrase->first, i = 0; part; part = phrases[part].next)
            args[i++] = check_value(checker, part);
        value = apply(checker, phrase, args);
    }
    graph->place = outer;
    return checker->findings[number].node = value;
}

strew_status checker_start(struct checker *checker, const struct formula_task *task,
                           struct graph *graph, int values[MOST_VARIABLES]) {
    const struct syntax *syntax = task->syntax;
    *checker = (struct checker){
        task,
        syntax,
        graph,
        values,
        .notes = malloc(MOST_NOTES * sizeof *checker->notes),
        .findings = calloc((size_t)syntax->phrase_count, sizeof *checker->findings)};
    TRY(graph_start(graph));
    if (!checker->notes || !checker->findings)
        return FAIL_NO_MEMORY();
    graph->keeps_order = task->options.deterministic;
    memset(values, 0, MOST_VARIABLES * sizeof *values);
    for (int name = 0; name < syntax->name_count && !task->only_describes; name++) {
        graph->place = syntax->places[name];
        if (syntax->uses[name] & STREW_NAME_UNREAD && task->bound[name].kind == UNBOUND)
            unbound(checker, name, "is assigned and never read; if it is an output, bind it");
    }
    return graph->status;
}

void checker_release(struct checker *checker) {
    free(checker->notes);
    free(checker->findings);
}

strew_status formula_check(const struct formula_task *task, struct graph *graph,
                           int values[MOST_VARIABLES]) {
    struct checker checker;
    strew_status status = checker_start(&checker, task, graph, values);
    for (int statement = task->syntax->first_statement; statement && status == STREW_OK;
         statement = task->syntax->phrases[statement].next) {
        check_write(&checker, statement);
        status = graph->status;
    }
    checker_release(&checker);
    return status;
}
