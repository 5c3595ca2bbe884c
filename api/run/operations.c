/* The operations by name. */
#include "api/call/check.h"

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
