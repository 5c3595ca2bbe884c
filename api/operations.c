/* Direct calls: each finds its plan in the stream's table and runs it. */
#include "api/handles.h"
#include "api/plan.h"
#include "runtime/error.h"

static void *address_of(const strew_tensor *tensor) {
    return tensor ? tensor->data : NULL;
}

strew_buffers call_buffers(const strew_call *call) {
    strew_buffers buffers = {
        .out = address_of(call->out),
        .data = address_of(call->data),
        .index = address_of(call->index),
        .updates = address_of(call->updates),
    };
    if (call->options) {
        buffers.offsets = address_of(call->options->offsets);
        buffers.source_index = address_of(call->options->source_index);
        buffers.weights = address_of(call->options->weights);
        buffers.arg = address_of(call->options->arg);
        buffers.count = address_of(call->options->count);
        buffers.groups = call->options->groups;
        buffers.workspace = call->options->workspace;
        buffers.workspace_size = call->options->workspace_size;
    }
    const strew_gradients *gradients = call->options ? call->options->gradients : NULL;
    if (gradients) {
        buffers.grad_out = address_of(gradients->out);
        buffers.grad_data = address_of(gradients->data);
        buffers.grad_updates = address_of(gradients->updates);
        buffers.grad_weights = address_of(gradients->weights);
    }
    return buffers;
}

strew_status strew_run(strew_stream *stream, const strew_call *call) {
    REQUIRE(stream);
    REQUIRE(call);
    const strew_plan *plan = NULL;
    TRY(plan_table_get(&stream->plans, stream->runtime, call, &plan));
    strew_buffers buffers = call_buffers(call);
    return call_fail(call->op, plan_run(plan, stream, &buffers, FULL_LENGTH));
}

strew_status strew_gather(strew_stream *stream, const strew_tensor *out, const strew_tensor *data,
                          const strew_tensor *index, const strew_options *options) {
    return strew_run(stream, &(strew_call){STREW_GATHER, out, data, index, NULL, options});
}

strew_status strew_gather_elements(strew_stream *stream, const strew_tensor *out,
                                   const strew_tensor *data, const strew_tensor *index,
                                   const strew_options *options) {
    return strew_run(stream, &(strew_call){STREW_GATHER_ELEMENTS, out, data, index, NULL, options});
}

strew_status strew_gather_nd(strew_stream *stream, const strew_tensor *out,
                             const strew_tensor *data, const strew_tensor *index,
                             const strew_options *options) {
    return strew_run(stream, &(strew_call){STREW_GATHER_ND, out, data, index, NULL, options});
}

strew_status strew_scatter(strew_stream *stream, const strew_tensor *out, const strew_tensor *data,
                           const strew_tensor *index, const strew_tensor *updates,
                           const strew_options *options) {
    return strew_run(stream, &(strew_call){STREW_SCATTER, out, data, index, updates, options});
}

strew_status strew_scatter_elements(strew_stream *stream, const strew_tensor *out,
                                    const strew_tensor *data, const strew_tensor *index,
                                    const strew_tensor *updates, const strew_options *options) {
    return strew_run(stream,
                     &(strew_call){STREW_SCATTER_ELEMENTS, out, data, index, updates, options});
}

strew_status strew_scatter_nd(strew_stream *stream, const strew_tensor *out,
                              const strew_tensor *data, const strew_tensor *index,
                              const strew_tensor *updates, const strew_options *options) {
    return strew_run(stream, &(strew_call){STREW_SCATTER_ND, out, data, index, updates, options});
}

strew_status strew_softmax(strew_stream *stream, const strew_tensor *out, const strew_tensor *index,
                           const strew_tensor *updates, const strew_options *options) {
    return strew_run(stream, &(strew_call){STREW_SOFTMAX, out, NULL, index, updates, options});
}

strew_status strew_log_softmax(strew_stream *stream, const strew_tensor *out,
                               const strew_tensor *index, const strew_tensor *updates,
                               const strew_options *options) {
    return strew_run(stream, &(strew_call){STREW_LOG_SOFTMAX, out, NULL, index, updates, options});
}

strew_status strew_logsumexp(strew_stream *stream, const strew_tensor *out,
                             const strew_tensor *index, const strew_tensor *updates,
                             const strew_options *options) {
    return strew_run(stream, &(strew_call){STREW_LOGSUMEXP, out, NULL, index, updates, options});
}

strew_status strew_backward(strew_stream *stream, const strew_call *forward,
                            const strew_gradients *gradients) {
    REQUIRE(forward);
    REQUIRE(gradients);
    strew_options options;
    TRY(call_fail(forward->op, options_copy(forward->options, &options)));
    options.gradients = gradients;
    strew_call call = *forward;
    call.options = &options;
    return strew_run(stream, &call);
}
