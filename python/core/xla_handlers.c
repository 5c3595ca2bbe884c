#include "python/core/xla_handlers.h"

#include <stdlib.h>

#include "python/core/xla_streams.h"

enum { WORKSPACE_ALIGNMENT = 16 }; /* what strew needs, and the most that XLA grants */

static struct xla_error *fail(const struct xla_frame *frame, enum xla_code code, const char *text) {
    return frame->api->make_error(&XLA_REQUEST(xla_make_error, .message = text, .code = code));
}

static struct xla_error *fail_no_memory(const struct xla_frame *frame) {
    return fail(frame, XLA_RESOURCE_EXHAUSTED, "strew ran out of host memory");
}

static struct xla_error *error_of(const struct xla_frame *frame, strew_status status) {
    enum xla_code code = status == STREW_ERROR_ARGUMENT ? XLA_INVALID_ARGUMENT
                         : status == STREW_ERROR_INDEX  ? XLA_OUT_OF_RANGE
                         : status == STREW_ERROR_MEMORY ? XLA_RESOURCE_EXHAUSTED
                                                        : XLA_INTERNAL;
    return status == STREW_OK ? NULL : fail(frame, code, strew_last_error());
}

/* As it registers a handler, XLA asks which version that speaks, and refuses one above its own.
 * No trait is claimed: XLA must not capture a call in a graph, which would outlive its scratch. */
static bool answer_handshake(const struct xla_frame *frame) {
    const struct xla_extension *extension = frame->head.extension;
    if (!extension || extension->kind != XLA_EXTENSION_METADATA)
        return false;
    int minor = frame->api->version.minor;
    extension->metadata->version =
        XLA_REQUEST(xla_version, .major = XLA_MAJOR,
                    .minor = minor < XLA_NEWEST_MINOR ? minor : XLA_NEWEST_MINOR);
    extension->metadata->traits = 0;
    return true;
}

/* XLA's allocator is ordered by the stream, so scratch goes back as soon as the work is queued. */
static struct xla_error *queue_on_gpu(const struct xla_frame *frame, const struct xla_plan *plan,
                                      strew_stream *stream, void *const *addresses) {
    struct xla_allocate scratch =
        XLA_REQUEST(xla_allocate, .context = frame->context, .bytes = xla_plan_workspace_size(plan),
                    .alignment = WORKSPACE_ALIGNMENT);
    struct xla_error *error = error_of(frame, strew_stream_poll(stream));
    if (error || (scratch.bytes && (error = frame->api->allocate(&scratch))))
        return error;
    if (scratch.bytes && !scratch.memory)
        return fail(frame, XLA_RESOURCE_EXHAUSTED, "XLA has no memory for strew's scratch");
    strew_status status = xla_plan_run(plan, stream, addresses, scratch.memory);
    if (scratch.memory)
        error = frame->api->release(&XLA_REQUEST(xla_release, .context = frame->context,
                                                 .bytes = scratch.bytes, .memory = scratch.memory));
    return error ? error : error_of(frame, status);
}

static struct xla_error *run_on_cpu(const struct xla_frame *frame, const struct xla_plan *plan,
                                    strew_stream *stream, void *const *addresses) {
    strew_status status = xla_plan_run(plan, stream, addresses, NULL);
    return error_of(frame, status == STREW_OK ? strew_stream_poll(stream) : status);
}

typedef struct xla_error *runner(const struct xla_frame *frame, const struct xla_plan *plan,
                                 strew_stream *stream, void *const *addresses);

static struct xla_error *plan_and_run(const struct xla_frame *frame, struct xla_stream *stream,
                                      runner *run) {
    const struct xla_text *text = frame->attributes.values[0];
    const struct xla_plan *plan = NULL;
    strew_status status = xla_plans_find(&stream->plans, stream->runtime, *text, &plan);
    if (!plan)
        return status == STREW_OK ? fail_no_memory(frame) : error_of(frame, status);
    size_t operands = (size_t)frame->operands.count, count = xla_plan_buffer_count(plan);
    if (operands + (size_t)frame->results.count != count)
        return fail(frame, XLA_INVALID_ARGUMENT, "strew's call names another number of buffers");
    void **addresses = calloc(count + 1, sizeof *addresses);
    if (!addresses)
        return fail_no_memory(frame);
    for (size_t i = 0; i < count; i++)
        addresses[i] =
            (i < operands ? frame->operands.each[i] : frame->results.each[i - operands])->data;
    struct xla_error *error = run(frame, plan, stream->handle, addresses);
    free(addresses);
    return error;
}

static struct xla_error *handle(const struct xla_frame *frame, int device, void *native,
                                runner *run) {
    if (frame->attributes.count != 1 || frame->attributes.kinds[0] != XLA_ATTRIBUTE_STRING)
        return fail(frame, XLA_INVALID_ARGUMENT, "strew's call takes one attribute, a string");
    strew_runtime *runtime = xla_runtime_of(device);
    if (!runtime)
        return fail(frame, XLA_FAILED_PRECONDITION,
                    "strew has not opened this device; call any function of strew.jax on it first");
    struct xla_stream *stream = NULL;
    strew_status status = xla_stream_enter(runtime, native, &stream);
    if (!stream)
        return status == STREW_OK ? fail_no_memory(frame) : error_of(frame, status);
    struct xla_error *error = plan_and_run(frame, stream, run);
    xla_stream_leave(stream);
    return error;
}

struct xla_error *xla_handle_cpu(struct xla_frame *frame) {
    return answer_handshake(frame) ? NULL : handle(frame, XLA_DEVICE_CPU, NULL, run_on_cpu);
}

struct xla_error *xla_handle_cuda(struct xla_frame *frame) {
    if (answer_handshake(frame))
        return NULL;
    struct xla_get_device device = XLA_REQUEST(xla_get_device, .context = frame->context);
    struct xla_get_stream stream = XLA_REQUEST(xla_get_stream, .context = frame->context);
    struct xla_error *error = frame->api->get_device(&device);
    if (error || (error = frame->api->get_stream(&stream)))
        return error;
    return handle(frame, device.ordinal, stream.stream, queue_on_gpu);
}
