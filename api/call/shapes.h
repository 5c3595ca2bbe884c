/* Finding the three shapes that all of a call's tensors follow: the table's, the index's and the
 * gathered one. */
#ifndef STREW_API_CALL_SHAPES_H
#define STREW_API_CALL_SHAPES_H

#include "api/call/check.h"

/* Starts `call` afresh, with its options, those shapes, and the views that they come from. */
strew_status check_shapes(const struct whole_call *given, struct checked_call *call);

/* The last part of that: the gathered shape, from the table's and the index's. */
strew_status find_gathered(struct checked_call *call);

/* Checks a descriptor by itself, and its type. */
strew_status check_view(int tensor, const strew_tensor *given, struct view *view);

/* The operand that has the table's shape, or that of the updates if none has. */
static inline enum operand op_table(strew_op op) {
    return op_is_gather(op) ? OPERAND_DATA : op_hides_table(op) ? OPERAND_UPDATES : OPERAND_OUT;
}

#endif
