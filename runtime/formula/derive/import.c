/* Statements as expressions, with the shapes that the checker finds. What the text leaves to its
 * context is spelled out: sizes, the rounding of a write, and the silence of where=. */
#include "runtime/formula/derive/import.h"

#include <string.h>

#include "runtime/base/dtype.h"
#include "runtime/base/error.h"
#include "runtime/formula/check/checker.h"
#include "runtime/spelling/nearest.h"

struct importer {
    struct expressions *all;
    struct checker checker;
    const struct phrase *phrases;
    const int *first;
    int values[MOST_VARIABLES];
};

static const struct node *found(const struct importer *importer, int phrase) {
    return &importer->checker.graph->nodes[importer->checker.findings[phrase].node];
}

static int add_as_found(struct importer *importer, struct expression made, int phrase) {
    const struct node *node = found(importer, phrase);
    made.outline = outline_from(&node->shape);
    made.is_real = is_float_type(node->type);
    made.has_length = node->shape.length;
    made.width = node->is_weak ? ADAPTS : node->type == STREW_F64 ? IN_F64 : NARROW;
    return add_expression(importer->all, made);
}

static int import(struct importer *importer, int number);

static int import_keys(struct importer *importer, int key) {
    int first = key ? import(importer, key) : 0;
    return key ? keys_of(importer->all, first, import_keys(importer, importer->phrases[key].next))
               : 0;
}

/* The same cells, of the tensor that has all the list's rows. */
static int stacked_cells(struct importer *importer, const struct expression *read, int phrase) {
    struct expressions *all = importer->all;
    const int *table = all->at[read->parts[1]].parts, *row = all->at[table[1]].parts;
    struct expression place = {PHRASE_CALL, FUNCTION_stacked_row,
                               .parts = {read->parts[0], table[0], row[0]},
                               .outline = outline_of(all, OPERATION(all, add, table[0], row[0]))};
    int keys = keys_of(all, add_expression(all, place), row[1]);
    return add_as_found(
        importer,
        (struct expression){EXPRESSION_SUBSCRIPT,
                            .parts = {importer->first[all->at[read->parts[0]].code], keys}},
        phrase);
}

static void settle_keywords(struct importer *importer, int call, struct expression *made) {
    struct expressions *all = importer->all;
    const struct syntax *syntax = importer->checker.syntax;
    int size = importer->checker.findings[call].size, *parts = made->parts;
    if (size && importer->phrases[size].keyword == KEYWORD_size)
        parts[KEYWORD_size] = import(importer, size);
    else if (size)
        parts[KEYWORD_size] = extent_of(all, importer->first[importer->phrases[size].code], 0);
    if (!parts[KEYWORD_axis])
        return;
    int64_t axis = found(importer, phrase_argument(syntax, call, KEYWORD_axis))->value;
    bool keeps_axis = found(importer, phrase_argument(syntax, call, KEYWORD_keepdims))->value;
    bool drops_axis = !keeps_axis && !normalises(made->code);
    parts[KEYWORD_axis] =
        integer(all, axis < 0 ? axis + found(importer, call)->shape.rank + drops_axis : axis);
    parts[KEYWORD_keepdims] =
        keeps_axis ? add_expression(all, (struct expression){PHRASE_TRUTH, .code = true}) : 0;
}

static int import_name(struct importer *importer, int phrase) {
    int name = importer->phrases[phrase].code;
    return bound_by(&importer->checker, phrase)->kind == BOUND_TABLES
               ? name_of(importer->all, name, (struct outline){0})
               : importer->values[name];
}

__attribute__((noinline)) static int import_whole(struct importer *importer, int number,
                                                  struct expression *made) {
    const struct phrase *phrase = &importer->phrases[number];
    bool only_measures = is_call(made, FUNCTION_len) || is_call(made, FUNCTION_zeros_like);
    enum bound_kind first = bound_by(&importer->checker, phrase->first)->kind;
    if (only_measures && first == BOUND_TENSOR) /* whatever was written to it */
        made->parts[0] = importer->first[importer->phrases[phrase->first].code];
    if (is_reducing(made))
        settle_keywords(importer, number, made);
    if (phrase->kind == PHRASE_SUBSCRIPT && first == BOUND_TABLES)
        made->cells = stacked_cells(importer, made, number);
    return add_as_found(importer, *made, number);
}

static int import(struct importer *importer, int number) {
    const struct phrase *phrases = importer->phrases, *phrase = &phrases[number];
    struct expression made = {(int)phrase->kind, phrase->code, .integer = phrase->integer};
    int count = 0;
    for (int part = phrase->first; part && !(phrase->kind == PHRASE_SUBSCRIPT && count);
         part = phrases[part].next)
        made.parts[phrases[part].keyword ? (int)phrases[part].keyword : count++] =
            import(importer, part);
    if (phrase->kind == PHRASE_SUBSCRIPT)
        made.parts[1] = import_keys(importer, phrases[phrase->first].next);
    int value = phrase->kind == PHRASE_NAME ? import_name(importer, number)
                                            : import_whole(importer, number, &made);
    /* The derivative uses the index outside the where= that may have left it out. */
    return importer->checker.findings[number].is_guarded
               ? call_of(importer->all, FUNCTION_optional, value, outline_of(importer->all, value))
               : value;
}

static int cast_to(struct expressions *all, strew_dtype dtype, int value) {
    return add_expression(all, (struct expression){PHRASE_CAST, (int)dtype, .parts = {value},
                                                   .outline = outline_of(all, value),
                                                   .is_real = is_float_type(working_type(dtype)),
                                                   .has_length = all->at[value].has_length,
                                                   .width = dtype == STREW_F64 ? IN_F64 : NARROW});
}

static int written(struct expressions *all, int old, int operation, int value) {
    return operation == ASSIGNS ? value
                                : elementwise(all, PHRASE_OPERATION, operation, old, value, 0);
}

/* A value with a length from `unique` is followed by rows of 0 in the cells that it is written to.
 */
static int padded(struct expressions *all, int value, int cells) {
    if (!all->at[value].has_length)
        return value;
    int zeros = zeros_like(all, cells), rows = leading_rows(all, zeros, value);
    return update_of(all, zeros, all->at[rows].parts[1], ASSIGNS, value, rows);
}

static int import_statement(struct importer *importer, const struct phrase *statement, int name) {
    struct expressions *all = importer->all;
    const struct phrase *target = &importer->phrases[statement->first];
    const struct node *given = found(importer, target->next);
    strew_dtype dtype =
        name < MOST_NAMES ? all->task->bound[name].storage.dtype : 0; /* 0: a temporary */
    int old = importer->values[name], value = import(importer, target->next),
        operation = statement->code;
    if (dtype && operation == ASSIGNS && !is_float_type(working_type(dtype)))
        value = cast_to(all, dtype, value);
    else if (dtype && target->kind == PHRASE_SUBSCRIPT && !all->at[old].is_real &&
             all->at[value].is_real)
        value = cast_to(all, STREW_F64, value);
    if (target->kind == PHRASE_SUBSCRIPT) {
        int cells = import(importer, statement->first);
        if (dtype && !found(importer, statement->first)->shape.length)
            value = padded(all, value, cells);
        value = update_of(all, old, all->at[cells].parts[1], operation, value, cells);
    } else if (dtype) {
        int like = importer->first[name];
        value =
            widened(all, written(all, old, operation, padded(all, value, like)), like, ALL_AXES);
    } else {
        value = written(all, old, operation, value);
    }
    bool is_exact = !dtype || (is_float_type(dtype) && given->type == dtype && !given->is_weak);
    if (!dtype && name < MOST_NAMES && !all->at[value].name)
        all->at[value].name = name + 1;
    return is_exact ? value : cast_to(all, dtype, value);
}

static int first_value(struct expressions *all, int name) {
    const struct bound *bound = &all->task->bound[name];
    struct expression leaf = {PHRASE_NAME, name, .outline = outline_from(&bound->shape)};
    leaf.is_real = bound->kind == BOUND_NUMBER ? bound->number.kind == STREW_SCALAR_FLOAT
                                               : dtype_is_real_float(bound->storage.dtype);
    leaf.width = bound->kind == BOUND_NUMBER         ? ADAPTS
                 : bound->storage.dtype == STREW_F64 ? IN_F64
                                                     : NARROW;
    if (bound->kind == BOUND_TABLES) {
        leaf.code += DERIVED_NAMES;
        leaf.outline.wide |= leading_bit(leaf.outline.rank);
    }
    return bound->kind == UNBOUND ? 0 : add_expression(all, leaf);
}

strew_status import_formula(const struct formula_task *task, struct expressions *all,
                            int first[MOST_NAMES], int last[MOST_NAMES]) {
    const struct syntax *syntax = task->syntax;
    all->task = task;
    all->count = 1;
    memcpy(all->names, syntax->names, sizeof syntax->names);
    struct importer importer = {all, .phrases = syntax->phrases, .first = first};
    struct graph graph;
    int nodes[MOST_VARIABLES];
    strew_status status = checker_start(&importer.checker, all->task, &graph, nodes);
    for (int name = 0; name < syntax->name_count; name++)
        first[name] = importer.values[name] = first_value(all, name);
    for (int number = syntax->first_statement; number && status == STREW_OK;
         number = syntax->phrases[number].next) {
        const struct phrase *statement = &syntax->phrases[number],
                            *target = &syntax->phrases[statement->first];
        int name = target->kind == PHRASE_NAME ? target->code : syntax->phrases[target->first].code;
        check_write(&importer.checker, number);
        status = graph.status;
        if (status == STREW_OK && !calls(target, FUNCTION_sort)) /* which changes no value */
            importer.values[name] = import_statement(&importer, statement, name);
    }
    memcpy(last, importer.values, MOST_NAMES * sizeof *last);
    checker_release(&importer.checker);
    graph_release(&graph);
    return status;
}

strew_status choose_names(const struct syntax *syntax, const char *const *words, uint64_t allowed,
                          const char *need, uint64_t *chosen) {
    for (; words && *words; words++) {
        struct nearest nearest = {.word = *words};
        int name = 0;
        while (name < syntax->name_count && !nearest_matches(&nearest, syntax->names[name]))
            name++;
        if (name == syntax->name_count)
            return FAIL(STREW_ERROR_ARGUMENT, "the text has no name \"%.64s\"%s", *words,
                        nearest_hint(&nearest));
        if (!(allowed >> name & 1))
            return FAIL(STREW_ERROR_ARGUMENT, "\"%s\" is not %s", *words, need);
        *chosen |= UINT64_C(1) << name;
    }
    return STREW_OK;
}
