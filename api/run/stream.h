/* What stands behind a stream's handle: its queue, and the plans of its recent direct calls. */
#ifndef STREW_API_RUN_STREAM_H
#define STREW_API_RUN_STREAM_H

#include "api/run/plan.h"
#include "api/run/plan_table.h"

struct strew_stream {
    strew_runtime *runtime;
    struct queue *queue;
    struct plan_table plans;
};

#endif
