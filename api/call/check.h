/* A call's operands and options, checked against each other. */
#ifndef STREW_API_CALL_CHECK_H
#define STREW_API_CALL_CHECK_H

#include "api/call/require.h"
#include "api/call/tensors.h"
#include "api/call/view.h"
#include "runtime/problem/problem.h"

/* What a check needs of groups. It is the first member of strew_groups. */
struct groups_shape {
    struct shape index; /* of the latest build */
    int64_t destinations;
    strew_dtype dtype;
};

static inline const struct groups_shape *groups_shape(const strew_groups *groups) {
    return (const struct groups_shape *)groups;
}

enum form { FORM_SLICES, FORM_ELEMENTS, FORM_ND };

/* Which axes of the table an index addresses. */
struct addressing {
    enum form form;
    int first_axis;
    int axis_count;
};

struct checked_call {
    strew_op op;
    enum direction direction;
    struct addressing addressing;
    struct shape table;    /* no tensor has this shape in a softmax */
    struct shape gathered; /* nor this one with a source index */
    strew_options options; /* of its pointers, only whether they are NULL still holds */
    strew_reducer reducer;
    struct routing routing; /* of groups that are being built */
    bool in_place;
    bool accumulates; /* a backward call adds to its gradients */
    /* With groups or offsets, the index has their shape and type, and no memory. Updates are
     * cropped to the corner that is used, unless they have a gradient. */
    struct view views[TENSOR_COUNT];
};

/* Building groups is no public operation. */
#define OP_GROUPS ((strew_op)0)

static inline bool op_is_gather(strew_op op) {
    return op >= STREW_GATHER && op < STREW_SCATTER;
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

static inline bool call_has(const struct checked_call *call, int tensor) {
    return call->views[tensor].dtype != STREW_DTYPE_NONE;
}

/* The extent of the first axis that the index addresses. */
static inline int64_t call_places(const struct checked_call *call) {
    return call->table.extent[call->addressing.first_axis];
}

/* Whether it takes several passes of different kinds. */
static inline bool call_is_composite(const struct checked_call *call) {
    return op_is_softmax(call->op) || call_has(call, GRAD_OUT);
}

/* Whether `data` is among a cell's contributions. */
static inline bool call_includes_self(const struct checked_call *call) {
    return call_has(call, OPERAND_DATA) && !call->options.exclude_self &&
           call->options.reduce != STREW_ASSIGN;
}

/* Whether gradients depend on the contributions' values. */
static inline bool reduce_is_nonlinear(strew_reduce reduce) {
    return reduce == STREW_PROD || reduce == STREW_MIN || reduce == STREW_MAX;
}

/* Whether a scatter's `data` may stand for `out`. Their layouts must match as well. */
static inline bool call_shares_address(const strew_call *call) {
    return call->data && call->out &&
           (call->data == call->out || (call->data->data && call->data->data == call->out->data));
}

enum layout call_layout(const struct checked_call *call, int tensor);

/* The shape that a tensor must have. Where its layout leaves that open, `given` decides. */
struct shape call_shape(const struct checked_call *call, int tensor, const struct shape *given);

/* Its messages do not yet name the operation. */
strew_status call_check(const strew_call *call, struct checked_call *checked);

/* Building groups, as a scatter into an axis of `destinations` places that moves nothing. */
strew_status call_check_groups(const strew_tensor *index, int64_t destinations,
                               const strew_index_rules *rules, struct checked_call *checked);

/* Puts the operation's name ahead of the message of a failure. */
strew_status call_fail(strew_op op, strew_status status);

#endif
