/* From nodes to terms. A node's term is its element at some coordinates, which are terms too. So a
 * view or a gather only changes the coordinates of what is below it, and that is all there is to
 * fusing. */
#include <stdlib.h>
#include <string.h>

#include "runtime/base/dtype.h"
#include "runtime/base/error.h"
#include "runtime/formula/plan/builder.h"
#include "runtime/formula/plan/planner.h"

struct lowering {
    struct formula_planner *planner;
    const struct node *nodes;
    struct builder builder;
    int column;           /* the term of the last coordinate */
    int group;            /* and of the first */
    int keys;             /* within a fold over groups: its keys, */
    int entry[MOST_AXES]; /* and the coordinates of its entry */
    int depth;            /* of the loops around the term in hand */
    double points;        /* at which that is evaluated */
    int narrowest;        /* of the elements that are moved along the row, in bytes */
};

/* What a word is to its node, beside the axis that it is for. */
enum role { OF_DOMAIN, OF_ADDRESS, OF_STRIDE, OF_EXTENT, OF_START, OF_VALUE, OF_TABLES };

static int64_t word_key(int node, enum role role, int64_t axis) {
    return ((int64_t)node * 8 + role) * 1024 + axis;
}

static int word_term(struct lowering *lowering, int64_t key, struct word word, strew_dtype type) {
    return builder_term(
        &lowering->builder,
        (struct term){TERM_WORD, type, .detail = builder_word(&lowering->builder, key, word)});
}

static int fixed(struct lowering *lowering, int node, enum role role, int axis, int64_t value) {
    return word_term(lowering, word_key(node, role, axis), (struct word){.value = value},
                     STREW_I64);
}

static int constant(struct lowering *lowering, int64_t value) {
    return builder_constant(&lowering->builder, value);
}

/* Of offsets and of truths, where 0 stands for one that changes nothing. */
static int joined(struct lowering *lowering, enum operation operation, int a, int b) {
    return a && b && (a != b || operation == OPERATION_add)
               ? builder_operate(&lowering->builder, operation, a, b)
           : a ? a
               : b;
}

static int choose(struct lowering *lowering, int truth, int a, int b) {
    return truth ? builder_term(&lowering->builder,
                                (struct term){TERM_SELECT, lowering->builder.terms[a].type,
                                              .args = {truth, a, b}})
                 : a;
}

static strew_dtype term_type(strew_dtype type) {
    return type == STREW_BOOL ? STREW_I64 : type;
}

static int zero_of(struct lowering *lowering, strew_dtype type) {
    return builder_term(&lowering->builder,
                        (struct term){TERM_CONSTANT, term_type(type), .detail = 0});
}

static int address_word(struct lowering *lowering, int node, const struct storage *storage) {
    if (storage->spot.home != IN_SCRATCH)
        lowering->planner->passes->uses |= UINT64_C(1) << storage->spot.name;
    return builder_word(&lowering->builder, word_key(node, OF_ADDRESS, 0),
                        (struct word){WORD_ADDRESS, storage->spot, 0});
}

/* Vectors must be aligned in every row. `steps` has the bits of the strides that lead to the
 * others. */
static void limit_lanes(struct lowering *lowering, const struct storage *storage, uint64_t steps,
                        struct term *term) {
    int size = (int)strew_dtype_size(storage->dtype),
        bytes = 1 << __builtin_ctzll(steps * (uint64_t)size | (uint64_t)storage->alignment);
    int *lanes = &lowering->builder.program.lanes;
    if (size == 1)
        term->byte_alignment = (short)bytes;
    else if (bytes < 16 && bytes / size < *lanes)
        *lanes = bytes / size;
    if (size < lowering->narrowest)
        lowering->narrowest = size;
    if (storage->spot.home == IN_TENSOR)
        lowering->planner->passes->packed |= UINT64_C(1) << storage->spot.name;
}

/* A load, but for its kind. `term` has the truth, and any offset beyond the coordinates'. */
static struct term access_term(struct lowering *lowering, int node, const struct storage *storage,
                               const int *at, struct term term) {
    const struct extents *shape = &lowering->nodes[node < 0 ? -node : node].shape;
    uint64_t steps = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t stride = storage->stride[axis];
        if (stride == 0 || at[axis] == constant(lowering, 0))
            continue;
        if (stride == 1 && at[axis] == lowering->column && !term.is_along_row) {
            term.is_along_row = true;
            continue;
        }
        steps |= (uint64_t)stride;
        int part = stride == 1 ? at[axis]
                               : builder_operate(&lowering->builder, OPERATION_multiply, at[axis],
                                                 fixed(lowering, node, OF_STRIDE, axis, stride));
        term.args[0] = joined(lowering, OPERATION_add, term.args[0], part);
    }
    if (term.is_along_row && (term_varies(&lowering->builder.terms[term.args[0]]) ||
                              term_varies(&lowering->builder.terms[term.args[1]]))) {
        term.args[0] = joined(lowering, OPERATION_add, term.args[0], lowering->column);
        term.is_along_row = false;
    }
    if (term.is_along_row)
        limit_lanes(lowering, storage, steps, &term);
    term.args[0] = term.args[0] ? term.args[0] : constant(lowering, 0);
    term.uses = term.is_along_row ? USES_COLUMN : 0;
    term.dtype = storage->dtype;
    term.type = term_type(working_type(storage->dtype));
    term.detail = address_word(lowering, node, storage);
    return term;
}

/* Counts each element once, however often it is broadcast or gathered. */
static int add_access(struct lowering *lowering, int node, const struct storage *storage,
                      const int *at, struct term term) {
    const struct node *array = &lowering->nodes[node < 0 ? -node : node];
    struct program *program = &lowering->builder.program;
    term = access_term(lowering, node, storage, at, term);
    int known = program->term_count, number = builder_term(&lowering->builder, term);
    bool is_repeated = lowering->builder.terms[number].uses & ~(unsigned)USES_COLUMN ||
                       program->reduces == REDUCES_ROWS;
    double points = is_repeated ? lowering->points : (double)program_points(program);
    double elements = array->kind == NODE_ARRAY && array->number ? (double)array->number : 1;
    double span = 0;
    for (int axis = 0; axis < array->shape.rank; axis++) {
        elements *= storage->stride[axis] ? (double)array->shape.of[axis] : 1;
        span += (double)llabs(storage->stride[axis]) * (double)array->shape.of[axis];
    }
    program->is_wide |= span >= INT32_MAX || (array->kind == NODE_ARRAY && array->number);
    if (number >= known)
        program->bytes += (int64_t)(elements < points ? elements : points) *
                          (int64_t)strew_dtype_size(term.dtype);
    return number;
}

static int load(struct lowering *lowering, int node, const int *at, int offset, int truth) {
    const struct storage *storage = &lowering->planner->facts[node].storage;
    int value =
        add_access(lowering, node, storage, at, (struct term){TERM_LOAD, .args = {offset, truth}});
    return storage->dtype == STREW_BOOL ? builder_operate(&lowering->builder, OPERATION_unequal,
                                                          value, constant(lowering, 0))
                                        : value;
}

/* `guard` is the truth under which guarded places report. Without one they are silent. */
static int element(struct lowering *lowering, int node, const int *at, int guard);

/* Sets the coordinates in a gather's table, and returns the truth that they are places, or 0 if
 * that is sure. */
static int follow_places(struct lowering *lowering, const struct node *gather, const int *at,
                         int guard, int *in_table) {
    int entry_rank = lowering->nodes[gather->args[1]].shape.rank, truth = 0;
    for (int i = 0; i < gather->detail; i++) {
        in_table[i] = element(lowering, gather->args[1 + i], at, guard);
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
    int table = gather->args[0], in_table[MOST_AXES],
        truth = follow_places(lowering, gather, at, guard, in_table);
    if (extents_size(&lowering->nodes[table].shape, 0) == 0) /* its places are still checked */
        return choose(lowering, truth, zero_of(lowering, gather->type),
                      zero_of(lowering, gather->type));
    int list_offset = gather->args[1 + gather->detail];
    if (is_in_array(lowering->planner, table))
        return load(lowering, table, in_table,
                    list_offset ? element(lowering, list_offset, at, guard) : 0, truth);
    for (int i = 0; i < gather->detail && truth; i++)
        in_table[i] = builder_operate(&lowering->builder, OPERATION_maximum, in_table[i],
                                      constant(lowering, 0));
    return choose(lowering, truth, element(lowering, table, in_table, guard),
                  zero_of(lowering, gather->type));
}

static int viewed(struct lowering *lowering, int number, const int *at, int guard) {
    const struct node *view = &lowering->nodes[number];
    int in_source[MOST_AXES];
    for (int axis = 0; axis < lowering->nodes[view->args[0]].shape.rank; axis++) {
        int start =
            view->start[axis] ? fixed(lowering, number, OF_START, axis, view->start[axis]) : 0;
        in_source[axis] =
            joined(lowering, OPERATION_add, view->from[axis] < 0 ? 0 : at[view->from[axis]], start);
        in_source[axis] = in_source[axis] ? in_source[axis] : constant(lowering, 0);
    }
    return element(lowering, view->args[0], in_source, guard);
}

static int reported(struct lowering *lowering, int number, const int *at, int guard) {
    const struct node *node = &lowering->nodes[number];
    struct builder *builder = &lowering->builder;
    bool resolves = node->kind == NODE_PLACE;
    int value = element(lowering, node->args[!resolves], at, guard),
        extent = element(lowering, node->args[1 + !resolves], at, guard);
    strew_dtype dtype = lowering->nodes[node->args[0]].dtype == STREW_U64 ? STREW_U64 : STREW_I64;
    int place = resolves ? builder_term(builder, (struct term){TERM_PLACE, STREW_I64, dtype,
                                                               .args = {value, extent}})
                         : element(lowering, node->args[0], at, guard);
    if (resolves && (lowering->planner->task->options.index.bounds == STREW_BOUNDS_SKIP ||
                     (node->detail && !guard)))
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

/* A list's words are the offset of each table, and then the length of each. */
static int table_fact(struct lowering *lowering, const struct node *node, int which) {
    const struct bound *list = &lowering->planner->task->bound[node->number];
    int first = 0;
    for (int64_t i = 0; i < list->count; i++) {
        struct word word = {
            node->detail ? WORD_FIXED : WORD_TABLE_OFFSET,
            {IN_TENSOR, (int)node->number, (int64_t)strew_dtype_size(list->storage.dtype)},
            node->detail ? list->lengths[i] : i};
        int number = builder_word(
            &lowering->builder, word_key(2 * (int)node->number + node->detail, OF_TABLES, i), word);
        first = i == 0 ? number : first;
    }
    which = builder_operate(&lowering->builder, OPERATION_maximum, which, constant(lowering, 0));
    return builder_term(&lowering->builder,
                        (struct term){TERM_WORD, STREW_I64, .args = {which}, .detail = first});
}

static struct list list_of(struct lowering *lowering, int node) {
    const struct storage *storage = &lowering->planner->facts[node].storage;
    return node ? (struct list){storage->dtype, address_word(lowering, node, storage)}
                : (struct list){0};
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
    program->offsets = list_of(lowering, partition->args[0]);
    program->order = list_of(lowering, partition->args[1]);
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
    int inner[MOST_AXES], entry_rank = shape->rank - fold->shape.rank + 1;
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
    term.args[0] = element(lowering, fold->args[0], inner, guard);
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
            element(lowering, node->args[i], at,
                    is_guarded ? joined(lowering, OPERATION_both, guard, term.args[0]) : guard);
    }
    bool changes_nothing = node->kind == NODE_OPERATION && node->detail == OPERATION_subtract &&
                           term.args[1] == constant(lowering, 0);
    return changes_nothing ? term.args[0] : builder_term(&lowering->builder, term);
}

static int element(struct lowering *lowering, int number, const int *at, int guard) {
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
        return load(lowering, number, at, 0, 0);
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
        return table_fact(lowering, node, element(lowering, node->args[0], at, guard));
    case NODE_RANGE:
        return at[0];
    case NODE_VIEW:
        return viewed(lowering, number, at, guard);
    case NODE_CONVERT:
    case NODE_ROUND:
        return converted(lowering, node, element(lowering, node->args[0], at, guard));
    case NODE_PLACE:
    case NODE_REPORT:
        return reported(lowering, number, at, guard);
    case NODE_GATHER:
        return gathered(lowering, node, at, guard);
    case NODE_FOLD:
        return folded(lowering, number, at, guard);
    case NODE_SCATTER:
        return element(lowering, node->args[0], at, guard);
    default:
        return computed(lowering, node, at, guard);
    }
}

/* A check has no store, and its value is the root. */
static int written(struct lowering *lowering, const struct write *write, const int *at) {
    const struct effect *effect = &write->effect;
    const struct node *target = &lowering->nodes[effect->target];
    struct term term = {effect->kind == EFFECT_ADD ? TERM_ADD : TERM_STORE,
                        .args[2] = element(lowering, effect->value, at, 0)};
    int array = effect->target, in_table[MOST_AXES];
    if (effect->kind == EFFECT_CHECK)
        return term.args[2];
    if (!array) /* negated, so that its words are not those of a tensor that it is a copy of */
        return add_access(lowering, -effect->value, &write->scratch, at, term);
    if (target->kind == NODE_GATHER) {
        term.args[1] = follow_places(lowering, target, at, 0, in_table);
        array = target->args[0];
        if (extents_size(&lowering->nodes[array].shape, 0) == 0)
            return term.args[1];
    }
    term.args[1] = joined(lowering, OPERATION_both, term.args[1],
                          effect->condition ? element(lowering, effect->condition, at, 0) : 0);
    /* A tensor that was copied before this write has words of its own too. */
    bool was_copied = lowering->planner->facts[array].storage.spot.home == IN_SCRATCH;
    return add_access(lowering, was_copied ? -array : array, &lowering->nodes[array].storage,
                      target->kind == NODE_GATHER ? in_table : at, term);
}

/* Groups and a length need an axis of their own ahead of the row. A row that is reduced comes on
 * top. Otherwise a leading axis that is the innermost in memory becomes the row. */
static void set_domain(struct lowering *lowering, const struct fusion *fusion, int *at) {
    struct builder *builder = &lowering->builder;
    struct program *program = &builder->program;
    const struct extents *domain = &fusion->domain;
    const struct node *partition = &lowering->nodes[fusion->partition];
    program->reduces = partition->detail ? REDUCES_ROWS : REDUCES_NOTHING;
    program->rank =
        (domain->rank ? domain->rank : 1) +
        (partition->detail || (domain->rank == 1 && (partition->args[2] || domain->length)));
    bool rotates = fusion->is_rotated && !fusion->partition && !domain->length && domain->rank > 1;
    int coordinates[MOST_AXES + 1] = {0};
    program->has_inner_entries = fusion->is_rotated && partition->args[2];
    for (int axis = 0; axis < program->rank; axis++) {
        int own = rotates ? (axis + 1) % domain->rank : axis;
        program->extent[axis] = axis < domain->rank             ? domain->of[own]
                                : partition->detail && axis > 0 ? partition->number
                                                                : 1;
        builder_word(builder, word_key(0, OF_DOMAIN, axis),
                     (struct word){.value = program->extent[axis]});
        struct term coordinate = {TERM_COORDINATE, STREW_I64, .detail = axis,
                                  .uses = axis == program->rank - 1 ? USES_COLUMN : 0};
        at[own] = coordinates[axis] = program->extent[axis] == 1 && axis > 0
                                          ? constant(lowering, 0)
                                          : builder_term(builder, coordinate);
    }
    builder_word(builder, word_key(0, OF_DOMAIN, program->rank), (struct word){0});
    program->length = list_of(lowering, domain->length);
    program->lanes = 1 << __builtin_ctzll((uint64_t)program->extent[program->rank - 1] | 8);
    lowering->group = at[0];
    lowering->column = program->extent[program->rank - 1] > 1 ? coordinates[program->rank - 1] : -1;
    lowering->points = (double)extents_size(domain, 0);
    lowering->narrowest = 4;
}

static struct rules_argument rules_for(const strew_index_rules *given) {
    struct index_rules rules = index_rules_of(given, STREW_I64);
    return (struct rules_argument){
        rules.padding,     rules.base,     index_rules_of(given, STREW_U64).has_padding,
        rules.has_padding, rules.from_end, outside_of(rules.bounds)};
}

/* For writes that are too much for one program. They do not depend on each other. */
__attribute__((noinline)) static void add_halves(struct formula_planner *planner,
                                                 const struct fusion *fusion) {
    struct fusion half = *fusion;
    half.count /= 2;
    add_program(planner, &half);
    memcpy(half.writes, fusion->writes + half.count,
           (size_t)(fusion->count - half.count) * sizeof *half.writes);
    half.count = fusion->count - half.count;
    add_program(planner, &half);
}

void add_program(struct formula_planner *planner, const struct fusion *fusion) {
    struct lowering *lowering = calloc(1, sizeof *lowering);
    if (!lowering) {
        planner->graph->status = FAIL_NO_MEMORY();
        return;
    }
    struct program *program = &lowering->builder.program;
    int at[MOST_AXES + 1], roots[MOST_WRITES];
    lowering->planner = planner;
    lowering->nodes = planner->graph->nodes;
    program->term_count = 1;
    program->rules = rules_for(&planner->task->options.index);
    set_domain(lowering, fusion, at);
    for (int i = 0; i < fusion->count; i++)
        roots[i] = written(lowering, &fusion->writes[i], at);
    builder_order(&lowering->builder, roots, fusion->count);
    double runs = (double)program->entries /
                  (program->reduces == REDUCES_GROUPS ? (double)program->extent[0] : 1) / RUN;
    program->is_wide |= (double)program_points(program) * (1 + 2 * runs) >= INT32_MAX / 2;
    for (const struct word *word = lowering->builder.words;
         word < lowering->builder.words + program->word_count; word++)
        program->is_wide |= word->value >= INT32_MAX / 2 || word->value <= INT32_MIN;
    program->most_lanes = lowering->narrowest < 4 ? 8 : 4;
    if (program->lanes > program->most_lanes)
        program->lanes = program->most_lanes;
    if (program->is_wide && program->lanes < 4)
        program->lanes = 1; /* too rare to be worth kernels of their own */
    if (lowering->builder.is_full && fusion->count > 1) {
        free(lowering);
        add_halves(planner, fusion);
        return;
    }
    bool is_for_later =
        fusion->writes[0].effect.kind != EFFECT_CHECK && !fusion->writes[0].effect.target;
    struct pass *pass = add_pass(
        planner, is_for_later ? "computes a value for later passes" : "computes and writes", false);
    if (pass)
        planner->graph->status = builder_finish(&lowering->builder, pass);
    free(lowering);
}
