/* What stands behind a stream's handle: its queue, the plans of its recent direct calls, and
 * their labels. */
#ifndef STREW_API_RUN_STREAM_H
#define STREW_API_RUN_STREAM_H

#include "api/run/plan.h"
#include "api/run/plan_table.h"
#include "runtime/labels/book.h"

struct strew_stream {
    strew_runtime *runtime;
    struct queue *queue;
    struct plan_table plans;
    struct label_book labels;
};

#endif
