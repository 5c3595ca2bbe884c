/* Direct calls: each finds its plan in the stream's table and runs it. */
#include "api/run/stream.h"

strew_status strew_run(strew_stream *stream, const strew_call *call) {
    REQUIRE(stream);
    REQUIRE(call);
    struct whole_call whole;
    const strew_plan *plan = NULL;
    TRY(call_fail(call->op, call_make_whole(call, &whole)));
    TRY(plan_table_get(&stream->plans, stream->runtime, &whole, ANY_ROOM, &plan));
    /* Only then is the size part of the key, as an arena may offer another at every call. */
    size_t room = whole.options.workspace_size;
    if (whole.options.workspace && room < plan->workspace_size)
        TRY(plan_table_get(&stream->plans, stream->runtime, &whole, room, &plan));
    struct arguments arguments = call_arguments(&whole);
    return call_fail(call->op, plan_run(plan, stream->queue, &arguments));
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
