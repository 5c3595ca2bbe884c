/* Direct calls: each finds its plan in the stream's table and runs it. */
#include "api/handles.h"
#include "api/plan.h"
#include "runtime/error.h"

static void *address_of(const strew_tensor *tensor) {
    return tensor ? tensor->data : NULL;
}

strew_buffers call_buffers(const struct whole_call *whole) {
    const strew_call *call = &whole->call;
    const strew_options *options = call->options;
    strew_buffers buffers = {
        .out = address_of(call->out),
        .data = address_of(call->data),
        .index = address_of(call->index),
        .updates = address_of(call->updates),
        .offsets = address_of(options->offsets),
        .source_index = address_of(options->source_index),
        .weights = address_of(options->weights),
        .arg = address_of(options->arg),
        .count = address_of(options->count),
        .groups = options->groups,
        .workspace = options->workspace,
        .workspace_size = options->workspace_size,
    };
    const strew_gradients *gradients = options->gradients;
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
    struct whole_call whole;
    const strew_plan *plan = NULL;
    TRY(call_fail(call->op, call_make_whole(call, &whole)));
    TRY(plan_table_get(&stream->plans, stream->runtime, &whole.call, ANY_ROOM, &plan));
    /* Only then is the size part of the key, as an arena may offer another at every call. */
    if (options_lack_room(&whole.options, plan))
        TRY(plan_table_get(&stream->plans, stream->runtime, &whole.call,
                           whole.options.workspace_size, &plan));
    strew_buffers buffers = call_buffers(&whole);
    return call_fail(call->op, plan_run(plan, stream, &buffers, AS_PLANNED));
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
    struct whole_call whole;
    TRY(call_fail(forward->op, call_make_whole(forward, &whole)));
    whole.options.gradients = gradients;
    return strew_run(stream, &whole.call);
}
