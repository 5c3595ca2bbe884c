/* A call's tensors by number: the operands of kernel_templates/abi/operands.h, then the gradients.
 */
#ifndef STREW_API_CALL_TENSORS_H
#define STREW_API_CALL_TENSORS_H

#include "api/call/sized.h"
#include "runtime/problem/dims.h"

enum type_rule {
    ANY_TYPE,
    INTEGER_TYPES,
    FLOAT_TYPES,
    COMPUTABLE_TYPES, /* the floats but fp8 */
    ONLY_I64,
};

enum layout {
    LIKE_TABLE, /* what the index addresses */
    LIKE_INDEX,
    LIKE_GATHERED, /* what has a point for every entry */
    LIKE_SOURCED,  /* updates that a source picks from: the table's, but along the axis */
    LIKE_WEIGHTS,  /* the index's, then any of the table's axes that follow */
    LIKE_COUNT,    /* the table's, without the axes of slices */
    LIKE_OFFSETS,
};

struct tensor_rule {
    const char *name;
    enum type_rule types;
    enum layout layout;   /* in a plain scatter; see call_layout */
    enum operand operand; /* itself, or the one whose gradient it is */
    size_t descriptor;    /* the offset of its pointer in struct whole_call */
    size_t address;       /* and in strew_buffers */
};

#define OPERAND_RULE(id, name, home, types, layout, traits)                                        \
    {#name,                                                                                        \
     types,                                                                                        \
     layout,                                                                                       \
     OPERAND_##id,                                                                                 \
     offsetof(struct whole_call, home.name),                                                       \
     offsetof(strew_buffers, name)},
#define GRADIENT_RULE(id, name)                                                                    \
    {"grad_" #name, COMPUTABLE_TYPES, .operand = OPERAND_##id,                                     \
     offsetof(struct whole_call, gradients.name), offsetof(strew_buffers, grad_##name)},

/* In a header, so that the loops of every direct call unroll. */
static const struct tensor_rule TENSORS[TENSOR_COUNT] = {OPERANDS(OPERAND_RULE)
                                                             GRADIENTS(GRADIENT_RULE)};

static inline const strew_tensor *call_tensor(const struct whole_call *call, int tensor) {
    return *(const strew_tensor *const *)((const char *)call + TENSORS[tensor].descriptor);
}

static inline void call_set_tensor(struct whole_call *call, int tensor, const strew_tensor *to) {
    *(const strew_tensor **)((char *)call + TENSORS[tensor].descriptor) = to;
}

#endif
