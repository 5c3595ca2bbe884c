/* A call's operands and options, checked against each other. */
#ifndef STREW_API_CHECK_H
#define STREW_API_CHECK_H

#include "api/sized.h"
#include "api/view.h"
#include "runtime/problem.h"
#include "strew/operations.h"
#include "strew/reducer.h"

#define REFUSE(...) FAIL(STREW_ERROR_ARGUMENT, __VA_ARGS__)

enum form { FORM_SLICES, FORM_ELEMENTS, FORM_ND };

/* The operands that have memory. */
enum { VIEW_COUNT = OPERAND_POSITION };

/* A backward call's tensors are numbered on from those. */
enum { GRAD_OUT = VIEW_COUNT, GRAD_DATA, GRAD_UPDATES, GRAD_WEIGHTS, TENSOR_COUNT };

struct checked_call {
    strew_op op;
    enum form form;
    enum direction direction;
    strew_options options; /* with the defaults filled in */
    strew_reducer reducer; /* a copy of what the options point to */
    bool in_place;
    bool has_groups;
    bool accumulates; /* a backward call adds to its gradients */
    /* Updates are cropped to the corner that is used. With groups or offsets, the index has their
     * shape and type, and no memory. A softmax's table is `data`, which has only a shape. */
    struct view views[TENSOR_COUNT];
    struct shape gathered_shape; /* with a source, no tensor has it */
    enum operand table;          /* what the index addresses */
    enum operand gathered;       /* what has a point for every entry */
    int first_axis;              /* of the table's axes that the index addresses */
    int axis_count;
};

/* As the public API has it. */
const char *tensor_name(int tensor);

/* The operand that a gradient belongs to. */
static inline enum operand gradient_operand(int gradient) {
    return (const enum operand[]){OPERAND_OUT, OPERAND_DATA, OPERAND_UPDATES,
                                  OPERAND_WEIGHTS}[gradient - GRAD_OUT];
}

static inline bool call_has(const struct checked_call *call, int tensor) {
    return call->views[tensor].dtype != STREW_DTYPE_NONE;
}

static inline bool op_is_softmax(strew_op op) {
    return op >= STREW_SOFTMAX && op <= STREW_LOGSUMEXP;
}

/* Whether no tensor has the shape of the table, as out has that of the updates. */
static inline bool op_hides_table(strew_op op) {
    return op == STREW_SOFTMAX || op == STREW_LOG_SOFTMAX;
}

static inline bool op_takes_groups(strew_op op) {
    return op == STREW_SCATTER || op_is_softmax(op);
}

/* The extent of the first axis that the index addresses. */
static inline int64_t call_places(const struct checked_call *call) {
    return call->views[call->table].shape.extent[call->first_axis];
}

/* Whether it takes a sequence of different problems. */
static inline bool call_is_composite(const struct checked_call *call) {
    return op_is_softmax(call->op) || call_has(call, GRAD_OUT);
}

strew_status call_check(const strew_call *call, struct checked_call *checked);

/* The part of that for one of the six operations, forward. The call is whole. */
strew_status call_check_plain(const strew_call *call, struct checked_call *checked);

/* Building groups, as a scatter into an axis of `destinations` places that moves nothing. */
strew_status call_check_groups(const strew_tensor *index, int64_t destinations,
                               const strew_index_rules *rules, struct checked_call *checked);

/* Whether a scatter's `data` may stand for `out`. Their layouts must match as well. */
static inline bool call_shares_address(const strew_call *call) {
    return call->data && call->out &&
           (call->data == call->out || (call->data->data && call->data->data == call->out->data));
}

/* Building groups is no public operation. */
#define OP_GROUPS ((strew_op)0)

/* Puts the operation's name ahead of the message of a failure. */
strew_status call_fail(strew_op op, strew_status status);

#endif
