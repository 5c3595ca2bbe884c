/* The span of a call on a stream, during which its label applies. Without one it does nothing. */
#ifndef STREW_API_RUN_LABELLED_H
#define STREW_API_RUN_LABELLED_H

#include "api/run/stream.h"
#include "runtime/labels/nvtx.h"

struct labelled {
    struct queue *queue;
    const char *label; /* NULL if there is none */
    bool has_range;
};

/* `label` may be NULL or empty. It must last until the end. */
static inline struct labelled labelled_begin(strew_stream *stream, const char *label) {
    if (!label || !*label)
        return (struct labelled){0};
    struct labelled span = {stream->queue, label, stream->runtime->shows_ranges};
    span.queue->call = label_book_enter(&stream->labels, label, span.queue->call);
    if (span.has_range)
        nvtx_push(label);
    return span;
}

/* Returns the call's status, and puts the label ahead of the message of a failure. */
static inline strew_status labelled_end(struct labelled span, strew_status status) {
    if (!span.label)
        return status;
    if (span.has_range)
        nvtx_pop();
    span.queue->call = call_count_of(span.queue->call);
    return label_fail(span.label, status);
}

#endif
