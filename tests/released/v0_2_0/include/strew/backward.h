/* Gradients of every operation but custom reductions. docs/training.md defines them. */
#ifndef STREW_BACKWARD_H
#define STREW_BACKWARD_H

#include <stdbool.h>
#include <stddef.h>

#include "operations.h"

/* Each has the shape of the operand that it is named for, and is f16, bf16, f32 or f64. */
struct strew_gradients {
    size_t size;             /* sizeof(strew_gradients) */
    const strew_tensor *out; /* read */
    /* Written. Leave NULL those that are not wanted. */
    const strew_tensor *data;
    const strew_tensor *updates;
    const strew_tensor *weights;
    bool accumulate; /* add to them instead */
};

/* For C: &STREW_GRADIENTS(.out = &grad_out, .updates = &grad_updates) */
#define STREW_GRADIENTS(...) ((strew_gradients){.size = sizeof(strew_gradients), __VA_ARGS__})

/* `forward` is the call as it was made, and its `out` holds the result. Nothing else is kept in
 * between. Of its float tensors only these are read, and the others' addresses may be NULL:
 *
 *     weights                  always
 *     updates                  for the weights' gradient; under prod, min, max and logsumexp
 *     data                     under prod, min and max, which therefore cannot have been in place
 *     out                      under min, max, softmax and log-softmax
 *
 * Entries that the forward call skipped are skipped, and a bad index is reported again if read.
 * This is strew_run with options.gradients set, which is also how to plan it. */
STREW_API strew_status strew_backward(strew_stream *stream, const strew_call *forward,
                                      const strew_gradients *gradients);

#endif
