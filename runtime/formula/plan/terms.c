/* From nodes to terms. A node's term is its element at some coordinates, which are terms too. So a
 * view or a gather only changes the coordinates of what is below it, and that is all there is to
 * fusing. */
#include <string.h>

#include "runtime/formula/plan/lowering.h"

int follow_places(struct lowering *lowering, const struct node *gather, const int *at, int guard,
                  int *in_table) {
    int entry_rank = lowering->nodes[gather->args[1]].shape.rank, truth = 0;
    for (int i = 0; i < gather->detail; i++) {
        in_table[i] = element_of(lowering, gather->args[1 + i], at, guard);
        enum term_kind kind = lowering->builder.terms[in_table[i]].kind;
        if (kind != TERM_COORDINATE && kind != TERM_STEP && in_table[i] != constant(lowering, 0))
            truth = joined(lowering, OPERATION_both, truth,
                           builder_operate(&lowering->builder, OPERATION_at_least, in_table[i],
                                           constant(lowering, 0)));
    }
    memcpy(in_table + gather->detail, at + entry_rank,
           (size_t)(gather->shape.rank - entry_rank) * sizeof *at);
    return truth;
}

static int gathered(struct lowering *lowering, const struct node *gather, const int *at,
                    int guard) {
    int table = gather->args[0], in_table[MOST_AXES] = {0},
        truth = follow_places(lowering, gather, at, guard, in_table);
    if (extents_size(&lowering->nodes[table].shape, 0) == 0) /* its places are still checked */
        return choose(lowering, truth, zero_of(lowering, gather->type),
                      zero_of(lowering, gather->type));
    int list_offset = gather->args[1 + gather->detail];
    if (is_in_array(lowering->planner, table))
        return add_load(lowering, table, in_table,
                        list_offset ? element_of(lowering, list_offset, at, guard) : 0, truth);
    for (int i = 0; i < gather->detail && truth; i++)
        in_table[i] = builder_operate(&lowering->builder, OPERATION_maximum, in_table[i],
                                      constant(lowering, 0));
    return choose(lowering, truth, element_of(lowering, table, in_table, guard),
                  zero_of(lowering, gather->type));
}

static int viewed(struct lowering *lowering, int number, const int *at, int guard) {
    const struct node *view = &lowering->nodes[number];
    int in_source[MOST_AXES] = {0};
    for (int axis = 0; axis < lowering->nodes[view->args[0]].shape.rank; axis++) {
        int start =
            view->start[axis] ? fixed(lowering, number, OF_START, axis, view->start[axis]) : 0;
        in_source[axis] =
            joined(lowering, OPERATION_add, view->from[axis] < 0 ? 0 : at[view->from[axis]], start);
        in_source[axis] = in_source[axis] ? in_source[axis] : constant(lowering, 0);
    }
    return element_of(lowering, view->args[0], in_source, guard);
}

static int reported(struct lowering *lowering, int number, const int *at, int guard) {
    const struct node *node = &lowering->nodes[number];
    struct builder *builder = &lowering->builder;
    bool resolves = node->kind == NODE_PLACE;
    int value = element_of(lowering, node->args[!resolves], at, guard),
        extent = element_of(lowering, node->args[1 + !resolves], at, guard);
    strew_dtype dtype = lowering->nodes[node->args[0]].dtype == STREW_U64 ? STREW_U64 : STREW_I64;
    int place = resolves ? builder_term(builder, (struct term){TERM_PLACE, STREW_I64, dtype,
                                                               .args = {value, extent}})
                         : element_of(lowering, node->args[0], at, guard);
    if (resolves &&
        (lowering->planner->task->options.index.bounds == STREW_BOUNDS_SKIP ||
         node->detail == REPORTS_NEVER || (node->detail == REPORTS_IF_GUARDED && !guard)))
        return place;
    int position = node->shape.rank ? at[0] : constant(lowering, 0);
    for (int axis = 1; axis < node->shape.rank; axis++)
        position = builder_operate(
            builder, OPERATION_add,
            builder_operate(builder, OPERATION_multiply, position,
                            fixed(lowering, number, OF_EXTENT, axis, node->shape.of[axis])),
            at[axis]);
    int site =
        builder_word(builder, word_key(number, OF_VALUE, 0), (struct word){.value = node->site});
    place = choose(lowering, node->detail ? guard : 0, place, constant(lowering, NO_PLACE));
    return builder_term(builder,
                        (struct term){TERM_REPORT, STREW_I64,
                                      .args = {place, value, extent, position}, .detail = site});
}

/* Each fact of a list is a word for each table. */
static int table_fact(struct lowering *lowering, const struct node *node, int which) {
    const struct bound *list = &lowering->planner->task->bound[node->number];
    int first = 0;
    for (int64_t i = 0, start = 0; i < list->count; start += list->lengths[i++]) {
        const int64_t values[TABLE_FACTS] = {i, list->lengths[i], start};
        struct word word = {
            node->detail == TABLE_OFFSET ? WORD_TABLE_OFFSET : WORD_FIXED,
            {IN_TENSOR, (int)node->number, (int64_t)strew_dtype_size(list->storage.dtype)},
            values[node->detail]};
        int number = builder_word(
            &lowering->builder,
            word_key(TABLE_FACTS * (int)node->number + node->detail, OF_TABLES, i), word);
        first = i == 0 ? number : first;
    }
    which = builder_operate(&lowering->builder, OPERATION_maximum, which, constant(lowering, 0));
    return builder_term(&lowering->builder,
                        (struct term){TERM_WORD, STREW_I64, .args = {which}, .detail = first});
}

/* Makes the pass one over that partition's groups, and finds the coordinates of an entry. */
static void enter_groups(struct lowering *lowering, const struct node *partition) {
    struct builder *builder = &lowering->builder;
    struct program *program = &builder->program;
    int entry = builder_term(builder, (struct term){TERM_ENTRY, STREW_I64, .uses = USES_ENTRY}),
        keys = partition->args[2];
    const struct extents *entries = &lowering->nodes[keys].shape;
    program->entries = builder->words[program->rank].value = partition->number;
    program->reduces = keys ? REDUCES_GROUPS : REDUCES_ONE_GROUP;
    program->offsets = table_list_of(lowering, partition->args[0]);
    program->order = table_list_of(lowering, partition->args[1]);
    lowering->keys = keys;
    for (int axis = entries->rank - 1; axis > 0; axis--) {
        int extent = fixed(lowering, keys, OF_EXTENT, axis, entries->of[axis]),
            outer = builder_operate(builder, OPERATION_floor_divide, entry, extent);
        lowering->entry[axis] =
            builder_operate(builder, OPERATION_subtract, entry,
                            builder_operate(builder, OPERATION_multiply, outer, extent));
        entry = outer;
    }
    lowering->entry[0] = entry;
}

static int folded(struct lowering *lowering, int number, const int *at, int guard) {
    const struct node *fold = &lowering->nodes[number];
    const struct extents *shape = &lowering->nodes[fold->args[0]].shape;
    struct term term = {fold->args[1] ? TERM_TOTAL : TERM_LOOP, fold->type,
                        .reduce = (strew_reduce)fold->detail};
    int inner[MOST_AXES] = {0}, entry_rank = shape->rank - fold->shape.rank + 1;
    double points = lowering->points;
    if (extents_size(shape, 0) == 0) /* nothing arrives, so the checker has chosen another value */
        return zero_of(lowering, fold->type);
    lowering->points *= (double)extents_size(shape, 0) / (double)extents_size(&fold->shape, 0);
    memcpy(inner + entry_rank - 1, at, (size_t)fold->shape.rank * sizeof *at);
    if (lowering->nodes[fold->args[1]].detail) {
        inner[fold->number] = lowering->column;
    } else if (fold->args[1]) {
        check_size(lowering->planner, shape);
        enter_groups(lowering, &lowering->nodes[fold->args[1]]);
        memcpy(inner + (fold->number < 0 ? 0 : fold->number), lowering->entry,
               (size_t)entry_rank * sizeof *at);
    } else {
        term.detail = lowering->depth++;
        int64_t steps = shape->of[fold->number]; /* a few are unrolled */
        term.args[1] = steps <= FEW_LOOP_STEPS
                           ? constant(lowering, steps)
                           : fixed(lowering, fold->args[0], OF_EXTENT, (int)fold->number, steps);
        term.args[2] = inner[fold->number] = builder_term(
            &lowering->builder, (struct term){TERM_STEP, STREW_I64, .detail = term.detail,
                                              .uses = (unsigned)USES_LOOP << term.detail});
    }
    term.args[0] = element_of(lowering, fold->args[0], inner, guard);
    if (fold->args[2])
        term.args[1] = add_store(lowering, fold->args[2], inner,
                                 (struct term){TERM_STORE, .args[2] = term.args[0]});
    lowering->depth -= !fold->args[1];
    lowering->keys = fold->args[1] ? 0 : lowering->keys;
    lowering->points = points;
    return builder_term(&lowering->builder, term);
}

static int converted(struct lowering *lowering, const struct node *node, int value) {
    struct term term = lowering->builder.terms[value];
    strew_dtype type = term_type(node->type);
    if (node->kind == NODE_CONVERT && term.type == type)
        return value;
    if (node->kind == NODE_ROUND || term.kind != TERM_CONSTANT || type == STREW_I64)
        return builder_term(&lowering->builder,
                            (struct term){node->kind == NODE_ROUND ? TERM_ROUND : TERM_CONVERT,
                                          type, (strew_dtype)node->detail, .args = {value}});
    double real = type == STREW_F32 ? (float)term.detail : (double)term.detail;
    if (term.type != STREW_I64)
        memcpy(&real, &term.detail, sizeof real);
    real = type == STREW_F32 ? (float)real : real;
    memcpy(&term.detail, &real, sizeof real);
    term.type = type;
    return builder_term(&lowering->builder, term);
}

static int computed(struct lowering *lowering, const struct node *node, const int *at, int guard) {
    struct term term = {node->kind == NODE_OPERATION ? TERM_OPERATION : TERM_SELECT,
                        term_type(node->type), .detail = node->detail};
    for (int i = 0; i < TERM_ARGS && node->args[i]; i++) {
        bool is_guarded = node->kind == NODE_GUARD && i == 1;
        term.args[i] =
            element_of(lowering, node->args[i], at,
                       is_guarded ? joined(lowering, OPERATION_both, guard, term.args[0]) : guard);
    }
    bool changes_nothing = node->kind == NODE_OPERATION && node->detail == OPERATION_subtract &&
                           term.args[1] == constant(lowering, 0);
    return changes_nothing ? term.args[0] : builder_term(&lowering->builder, term);
}

int element_of(struct lowering *lowering, int number, const int *at, int guard) {
    const struct node *node = &lowering->nodes[number];
    if (lowering->builder.is_full)
        return 0;
    /* Within a group, an entry's key is known. So x[target] is read once for each group. */
    if (number == lowering->keys &&
        memcmp(at, lowering->entry, (size_t)node->shape.rank * sizeof *at) == 0)
        return lowering->group;
    if (extents_size(&node->shape, 0) == 0)
        return zero_of(lowering, node->type);
    if (node->kind == NODE_KEYS && !is_in_array(lowering->planner, number))
        add_keys(lowering->planner, number);
    if (is_in_array(lowering->planner, number))
        return add_load(lowering, number, at, 0, 0);
    switch (node->kind) {
    case NODE_LITERAL:
        return builder_term(&lowering->builder, (struct term){TERM_CONSTANT, term_type(node->type),
                                                              .detail = node->number});
    case NODE_SIZE:
        return fixed(lowering, number, OF_VALUE, 0, node->number);
    case NODE_ARGUMENT:
        return word_term(lowering, word_key(number, OF_VALUE, 0),
                         (struct word){WORD_NUMBER, {.name = node->detail}, 0}, node->type);
    case NODE_TABLE:
        return table_fact(lowering, node, element_of(lowering, node->args[0], at, guard));
    case NODE_RANGE:
        return at[0];
    case NODE_VIEW:
        return viewed(lowering, number, at, guard);
    case NODE_CONVERT:
    case NODE_ROUND:
        return converted(lowering, node, element_of(lowering, node->args[0], at, guard));
    case NODE_PLACE:
    case NODE_REPORT:
        return reported(lowering, number, at, guard);
    case NODE_GATHER:
        return gathered(lowering, node, at, guard);
    case NODE_FOLD:
        return folded(lowering, number, at, guard);
    case NODE_SCATTER:
        return element_of(lowering, node->args[0], at, guard);
    default:
        return computed(lowering, node, at, guard);
    }
}
