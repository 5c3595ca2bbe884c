/* Tuning: timing a call on its own inputs, but with an output and a stream that nobody else sees.
 */
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "api/handles.h"
#include "api/plan.h"
#include "runtime/cuda/contest.h"
#include "runtime/error.h"

struct rehearsal {
    strew_runtime *runtime;
    struct settings settings;
    struct checked_call call;
    strew_buffers buffers;
    strew_stream *stream; /* NULL until the first timing */
    void *out_memory;
};

/* The stand-in has out's layout and alignment, and in place its values too. */
static strew_status replace_out(struct rehearsal *rehearsal) {
    const struct view *view = &rehearsal->call.views[OPERAND_OUT];
    strew_buffers *buffers = &rehearsal->buffers;
    if (!buffers->out)
        return FAIL(STREW_ERROR_ARGUMENT, "out has elements and its address is NULL");
    const char *lowest = (char *)buffers->out + view->low;
    size_t skew = (uintptr_t)lowest % 256;
    size_t bytes = (size_t)(view->high - view->low);
    TRY(strew_alloc(rehearsal->runtime, skew + bytes, &rehearsal->out_memory));
    char *copy = (char *)rehearsal->out_memory + skew;
    buffers->out = copy - view->low;
    if (!rehearsal->call.in_place)
        return STREW_OK;
    buffers->data = NULL;
    return strew_copy(rehearsal->stream, copy, lowest, bytes);
}

static strew_status set_stage(struct rehearsal *rehearsal) {
    TRY(strew_stream_create(rehearsal->runtime, &rehearsal->stream));
    strew_status status = replace_out(rehearsal);
    if (status != STREW_OK) {
        strew_stream_destroy(rehearsal->stream);
        rehearsal->stream = NULL;
    }
    return status;
}

static double clock_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec * 1e-3;
}

/* By the host's clock, since the cost of launching counts too. */
static strew_status time_runs(const struct rehearsal *rehearsal, const strew_plan *plan, int count,
                              double *each) {
    double start = clock_microseconds();
    for (int i = 0; i < count; i++)
        TRY(plan_run(plan, rehearsal->stream, &rehearsal->buffers, FULL_LENGTH));
    strew_status status = strew_stream_sync(rehearsal->stream);
    *each = (clock_microseconds() - start) / count;
    return status == STREW_ERROR_INDEX ? STREW_OK : status;
}

static strew_status time_plan(const struct rehearsal *rehearsal, const strew_plan *plan,
                              double *best) {
    enum { ROUNDS = 5, ROUND_MICROSECONDS = 2000, MOST_RUNS = 200 };
    double time = 0;
    TRY(time_runs(rehearsal, plan, 1, &time)); /* this one allocates scratch */
    *best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        int count = (int)fmin(ceil(ROUND_MICROSECONDS / time), MOST_RUNS);
        TRY(time_runs(rehearsal, plan, count, &time));
        *best = fmin(*best, time);
    }
    return STREW_OK;
}

static strew_status time_call(void *user, double *microseconds) {
    struct rehearsal *rehearsal = user;
    strew_plan *plan = NULL;
    if (!rehearsal->stream)
        TRY(set_stage(rehearsal));
    TRY(plan_create(rehearsal->runtime, &rehearsal->call, &rehearsal->settings, &plan));
    strew_status status = time_plan(rehearsal, plan, microseconds);
    strew_plan_destroy(plan);
    return status;
}

static strew_status tune(strew_stream *stream, const char *line, unsigned flags,
                         struct rehearsal *rehearsal, struct text *report) {
    struct problem problems[MAX_PROBLEMS];
    int count = 0;
    TRY(call_lower(&rehearsal->call, problems, &count));
    if (count == 0 || !device_is_cuda(stream->runtime->device)) {
        text_append(report, "There is nothing to tune%s.\n", count ? " on the CPU" : "");
        return STREW_OK;
    }
    struct contest contest = {
        .queue = stream->queue,
        .problem = &problems[count - 1],
        .line = line,
        .settings = &rehearsal->settings,
        .replaces_record = flags & STREW_TUNE_AGAIN,
        .time = time_call,
        .user = rehearsal,
        .report = report,
    };
    strew_status status = contest_run(&contest);
    if (rehearsal->stream)
        stream->runtime->generation++;
    strew_stream_destroy(rehearsal->stream);
    strew_free(stream->runtime, rehearsal->out_memory);
    return status;
}

strew_status strew_tune(strew_stream *stream, const strew_call *call, unsigned flags,
                        char **report) {
    if (report)
        *report = NULL;
    REQUIRE(stream);
    REQUIRE(call);
    if (flags & ~(unsigned)STREW_TUNE_AGAIN)
        return FAIL(STREW_ERROR_ARGUMENT, "flags is %u; it must be 0 or STREW_TUNE_AGAIN", flags);
    struct rehearsal rehearsal = {.runtime = stream->runtime};
    TRY(call_fail(call->op, call_check(call, &rehearsal.call)));
    runtime_copy_settings(stream->runtime, &rehearsal.settings);
    rehearsal.call.options.deterministic |= rehearsal.settings.deterministic;
    rehearsal.buffers = call_buffers(call);
    rehearsal.buffers.workspace = NULL; /* another strategy may need more */

    char *line = NULL;
    struct text text = {0};
    TRY(strew_call_format(call, 0, &line));
    strew_status status = call_fail(call->op, tune(stream, line, flags, &rehearsal, &text));
    free(line);
    if (status == STREW_OK && report)
        return text_finish(&text, report);
    free(text.chars);
    return status;
}
