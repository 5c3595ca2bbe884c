/* Loads and stores of arrays, and what their layouts mean for the whole program. */
#include <stdlib.h>

#include "runtime/formula/plan/lowering.h"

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

int add_access(struct lowering *lowering, int node, const struct storage *storage, const int *at,
               struct term term) {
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

int add_load(struct lowering *lowering, int node, const int *at, int offset, int truth) {
    const struct storage *storage = &lowering->planner->facts[node].storage;
    int value =
        add_access(lowering, node, storage, at, (struct term){TERM_LOAD, .args = {offset, truth}});
    return storage->dtype == STREW_BOOL ? builder_operate(&lowering->builder, OPERATION_unequal,
                                                          value, constant(lowering, 0))
                                        : value;
}

int add_store(struct lowering *lowering, int array, const int *at, struct term term) {
    /* A tensor that was copied before this write has words of its own. */
    bool was_copied = lowering->planner->facts[array].storage.spot.home == IN_SCRATCH;
    return add_access(lowering, was_copied ? -array : array, &lowering->nodes[array].storage, at,
                      term);
}

struct list table_list_of(struct lowering *lowering, int node) {
    const struct storage *storage = &lowering->planner->facts[node].storage;
    return node ? (struct list){storage->dtype, address_word(lowering, node, storage)}
                : (struct list){0};
}
