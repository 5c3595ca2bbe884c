/* The graph itself, numbers and arithmetic. */
#include "runtime/formula/check/graph.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernel_templates/abi/integers.h"
#include "runtime/base/dtype.h"
#include "runtime/base/error.h"

strew_status graph_start(struct graph *graph) {
    *graph = (struct graph){.nodes = malloc(MOST_NODES * sizeof *graph->nodes),
                            .node_count = 1,
                            .effects = malloc(MOST_EFFECTS * sizeof *graph->effects)};
    if (!graph->nodes || !graph->effects)
        return FAIL_NO_MEMORY();
    graph->nodes[0] = (struct node){NODE_LITERAL, STREW_I64, .is_weak = true};
    return STREW_OK;
}

void graph_release(struct graph *graph) {
    free(graph->nodes);
    free(graph->effects);
}

static bool nodes_equal(const struct node *a, const struct node *b) {
    if (a->kind != b->kind || a->type != b->type || a->detail != b->detail ||
        a->number != b->number || a->is_weak != b->is_weak ||
        memcmp(a->args, b->args, sizeof a->args) != 0 || !extents_equal(&a->shape, &b->shape))
        return false;
    if (a->kind == NODE_VIEW)
        return memcmp(a->from, b->from, sizeof a->from) == 0 &&
               memcmp(a->start, b->start, sizeof a->start) == 0;
    return memcmp(&a->storage, &b->storage, sizeof a->storage) == 0;
}

static void too_long(struct graph *graph) {
    GRAPH_MISTAKE(graph, "the formula needs more than %d values or %d writes; split it", MOST_NODES,
                  MOST_EFFECTS);
}

int graph_add(struct graph *graph, const struct node *node) {
    for (int i = graph->node_count - 1; i > 0 && graph->status == STREW_OK; i--)
        if (nodes_equal(&graph->nodes[i], node))
            return i;
    if (graph->node_count == MOST_NODES)
        too_long(graph);
    if (graph->status != STREW_OK)
        return 0;
    graph->nodes[graph->node_count] = *node;
    graph->nodes[graph->node_count].effect_count = graph->effect_count;
    return graph->node_count++;
}

void graph_add_effect(struct graph *graph, struct effect effect) {
    if (graph->effect_count == MOST_EFFECTS)
        too_long(graph);
    if (graph->status == STREW_OK)
        graph->effects[graph->effect_count++] = effect;
}

int64_t extents_size(const struct extents *shape, int first_axis) {
    int64_t size = 1;
    for (int axis = first_axis; axis < shape->rank; axis++)
        if (__builtin_mul_overflow(size, shape->of[axis], &size))
            size = INT64_MAX;
    return size;
}

bool extents_equal(const struct extents *a, const struct extents *b) {
    return a->rank == b->rank && a->length == b->length &&
           memcmp(a->of, b->of, (size_t)a->rank * sizeof *a->of) == 0;
}

struct extents_text extents_format(const struct extents *shape) {
    struct extents_text text = {"["};
    char *end = text.chars + 1;
    for (int axis = 0; axis < shape->rank; axis++)
        end += sprintf(end, "%s%" PRId64,
                       axis            ? ", "
                       : shape->length ? "up to "
                                       : "",
                       shape->of[axis]);
    *end = ']';
    return text;
}

strew_dtype working_type(strew_dtype dtype) {
    return dtype == STREW_BOOL || dtype == STREW_F64 ? dtype
           : dtype_is_integer(dtype)                 ? STREW_I64
                                                     : STREW_F32;
}

static int known_number(struct graph *graph, enum node_kind kind, strew_dtype type, int64_t value) {
    return graph_add(graph, &(struct node){kind, type, .is_weak = true, .number = value,
                                           .is_known = true, .value = value});
}

int graph_integer(struct graph *graph, int64_t value) {
    return known_number(graph, NODE_LITERAL, STREW_I64, value);
}

int graph_size(struct graph *graph, int64_t value) {
    return known_number(graph, NODE_SIZE, STREW_I64, value);
}

int graph_real(struct graph *graph, double value) {
    struct node node = {NODE_LITERAL, STREW_F64, .is_weak = true};
    memcpy(&node.number, &value, sizeof value);
    return graph_add(graph, &node);
}

int graph_zeros(struct graph *graph, strew_dtype type, const struct extents *shape) {
    return graph_broadcast(graph, graph_add(graph, &(struct node){NODE_LITERAL, .type = type}),
                           shape);
}

int graph_leading_extent(struct graph *graph, const struct extents *shape) {
    return shape->length ? shape->length : graph_size(graph, shape->of[0]);
}

static int unary(struct graph *graph, enum node_kind kind, strew_dtype type, strew_dtype detail,
                 int value) {
    return graph_add(
        graph, &(struct node){kind, type, {value}, (int)detail, .shape = *shape_of(graph, value)});
}

int graph_convert(struct graph *graph, int value, strew_dtype type) {
    strew_dtype from = graph->nodes[value].type;
    if (from == type)
        return value;
    return type == STREW_BOOL ? OPERATE(graph, unequal, value, graph_integer(graph, 0))
                              : unary(graph, NODE_CONVERT, type, STREW_I64, value);
}

/* Gives the operands from `first` on the node's type, and all of them its shape. */
static void conform(struct graph *graph, struct node *node, int first, int count, unsigned typing) {
    bool is_float = typing & NEEDS_FLOATS, is_wide = false, is_truth = !(typing & COUNTS_TRUTH);
    node->is_weak = true;
    for (int i = 0; i < count; i++) {
        const struct node *operand = &graph->nodes[node->args[i]];
        node->is_weak &= operand->is_weak;
        graph_unite(graph, &node->shape, &operand->shape);
        is_float |= i >= first && is_float_type(operand->type);
        is_wide |= i >= first && operand->type == STREW_F64 && !operand->is_weak;
        is_truth &= i < first || operand->type == STREW_BOOL;
    }
    if (is_float && typing & NEEDS_INTEGERS)
        GRAPH_MISTAKE(graph, "bit operations need integers or truth values, not floats");
    node->type = is_float   ? (is_wide || node->is_weak ? STREW_F64 : STREW_F32)
                 : is_truth ? STREW_BOOL
                            : STREW_I64;
    for (int i = 0; i < count; i++) {
        int *arg = &node->args[i];
        if (i >= first && is_float) /* a truth value is held as an integer already */
            *arg = graph_convert(graph, *arg, node->type);
        if (shape_of(graph, *arg)->rank > 0)
            *arg = graph_broadcast(graph, *arg, &node->shape);
    }
}

static i64 integer_result(enum operation operation, i64 a, i64 b, i64 c) {
#define X(name, arity, typing, on_floats, on_integers)                                             \
    if (operation == OPERATION_##name)                                                             \
        return (i64)(on_integers);
    OPERATIONS(X)
#undef X
    return 0;
}

int graph_operate(struct graph *graph, enum operation operation, int a, int b, int c) {
    const struct operation_facts *facts = &OPERATION_FACTS[operation];
    const struct node *nodes = graph->nodes;
    if (operation == OPERATION_power && b == graph_integer(graph, 2))
        return OPERATE(graph, multiply, a, a);
    struct node node = {NODE_OPERATION, .args = {a, b, c}, .detail = (int)operation};
    conform(graph, &node, 0, facts->arity, facts->typing);
    node.is_known = !is_float_type(node.type);
    bool is_literal = true;
    for (int i = 0; i < facts->arity; i++) {
        node.is_known &= nodes[node.args[i]].is_known;
        node.numbers |= nodes[node.args[i]].numbers;
        is_literal &= nodes[node.args[i]].kind == NODE_LITERAL;
    }
    node.type = facts->typing & COMPARES ? STREW_BOOL : node.type;
    if (node.is_known)
        node.value = integer_result(operation, nodes[a].value, nodes[b].value, nodes[c].value);
    return node.is_known && is_literal ? known_number(graph, NODE_LITERAL, node.type, node.value)
                                       : graph_add(graph, &node);
}

int graph_select(struct graph *graph, enum node_kind kind, int truth, int a, int b) {
    struct node node = {kind, .args = {graph_convert(graph, truth, STREW_BOOL), a, b}};
    conform(graph, &node, 1, 3, KEEPS_TRUTH);
    const struct node *test = &graph->nodes[node.args[0]],
                      *chosen = &graph->nodes[node.args[test->value ? 1 : 2]];
    node.is_known = node.is_weak && test->is_known && chosen->is_known;
    node.value = chosen->value;
    node.numbers = test->numbers | chosen->numbers;
    return graph_add(graph, &node);
}

int graph_storable(struct graph *graph, int value, strew_dtype dtype) {
    strew_dtype from = graph->nodes[value].type;
    if (dtype == STREW_BOOL)
        return graph_convert(graph, value, STREW_BOOL);
    if (!dtype_is_integer(dtype)) /* a narrower float rounds once from an f64 */
        return is_float_type(from) && dtype != STREW_F64
                   ? value
                   : graph_convert(graph, value, dtype == STREW_F32 ? dtype : STREW_F64);
    if (!is_float_type(from))
        return value;
    int bits = 8 * (int)strew_dtype_size(dtype), is_signed = dtype_kind_of(dtype) == KIND_SIGNED;
    int whole =
        unary(graph, NODE_CONVERT, STREW_I64, dtype == STREW_U64 ? dtype : STREW_I64, value);
    if (bits == 64)
        return whole;
    int64_t highest = (INT64_C(1) << (bits - is_signed)) - 1;
    return graph_operate(graph, OPERATION_clip, whole,
                         graph_integer(graph, is_signed ? ~highest : 0),
                         graph_integer(graph, highest));
}

int graph_cast(struct graph *graph, int value, strew_dtype dtype) {
    bool wraps = dtype_is_integer(dtype) && !is_float_type(graph->nodes[value].type);
    int spare_bits = 64 - 8 * (int)strew_dtype_size(dtype);
    value = graph_storable(graph, value, dtype);
    if (wraps && spare_bits > 0) {
        int spare = graph_integer(graph, spare_bits);
        value = dtype_kind_of(dtype) == KIND_SIGNED
                    ? OPERATE(graph, shift_right, OPERATE(graph, shift_left, value, spare), spare)
                    : OPERATE(graph, both, value,
                              graph_integer(graph, (int64_t)(UINT64_MAX >> spare_bits)));
    }
    /* A node of its own, even if it changes no bit, since it is no longer a weak number. */
    bool rounds = dtype_is_real_float(dtype) && spare_bits > 32;
    return graph_add(graph, &(struct node){rounds ? NODE_ROUND : NODE_CONVERT,
                                           working_type(dtype),
                                           {value},
                                           (int)dtype,
                                           .shape = *shape_of(graph, value),
                                           .dtype = dtype,
                                           .number = 1});
}
