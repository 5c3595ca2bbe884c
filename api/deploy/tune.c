/* Tuning: timing a call on its own inputs, but with outputs and a stream that nobody else sees.
 */
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "api/run/stream.h"
#include "api/text/line.h"
#include "runtime/cuda/tuning/contest.h"

struct rehearsal {
    strew_runtime *runtime;
    struct settings settings;
    struct checked_call call;
    struct arguments arguments;
    strew_stream *stream; /* NULL until the first timing */
    void *stand_ins[OPERAND_COUNT];
};

/* A stand-in has its output's layout and alignment, and in place its values too. */
static strew_status replace_output(struct rehearsal *rehearsal, int operand) {
    void **address = &rehearsal->arguments.bases[operand];
    const struct view *view = &rehearsal->call.views[operand];
    if (!*address || view_is_empty(view) || rehearsal->stand_ins[operand])
        return STREW_OK;
    const char *lowest = (char *)*address + view->low;
    size_t skew = (uintptr_t)lowest % 256;
    size_t bytes = (size_t)(view->high - view->low);
    TRY(strew_alloc(rehearsal->runtime, skew + bytes, &rehearsal->stand_ins[operand]));
    char *copy = (char *)rehearsal->stand_ins[operand] + skew;
    *address = copy - view->low;
    if (operand != OPERAND_OUT || !rehearsal->call.in_place)
        return STREW_OK;
    rehearsal->arguments.bases[OPERAND_DATA] = NULL;
    return strew_copy(rehearsal->stream, copy, lowest, bytes);
}

/* Creates the stream and the stand-in outputs on first use. */
static strew_status prepare_rehearsal(struct rehearsal *rehearsal) {
    if (!rehearsal->stream)
        TRY(strew_stream_create(rehearsal->runtime, &rehearsal->stream));
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        if (operand_traits(operand) & WRITTEN)
            TRY(replace_output(rehearsal, operand));
    return STREW_OK;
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
    for (int i = 0; i < count; i++) {
        struct arguments arguments = rehearsal->arguments;
        TRY(plan_run(plan, rehearsal->stream->queue, &arguments));
    }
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
    TRY(prepare_rehearsal(rehearsal));
    TRY(plan_create(rehearsal->runtime, &rehearsal->call, &rehearsal->settings,
                    rehearsal->settings.scratch_limit, &plan));
    strew_status status = time_plan(rehearsal, plan, microseconds);
    strew_plan_destroy(plan);
    return status;
}

static strew_status hold_contest(strew_stream *stream, const struct problem *problem,
                                 const char *line, unsigned flags, struct rehearsal *rehearsal,
                                 struct text *report) {
    struct contest contest = {
        .queue = stream->queue,
        .problem = problem,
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
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
        strew_free(stream->runtime, rehearsal->stand_ins[operand]);
    return status;
}

static strew_status tune(strew_stream *stream, const strew_call *call, unsigned flags,
                         struct rehearsal *rehearsal, struct text *report) {
    struct whole_call whole;
    TRY(call_make_whole(call, &whole));
    TRY(call_check(call, &rehearsal->call));
    if (call_is_composite(&rehearsal->call))
        return FAIL(STREW_ERROR_UNSUPPORTED, "softmax and backward calls cannot be tuned");
    rehearsal->arguments = call_arguments(&whole);
    rehearsal->arguments.bases[IN_WORKSPACE] = NULL; /* another strategy may need more */

    char *line = NULL;
    struct passes passes;
    TRY(line_format(&rehearsal->call, 0, &line));
    rehearsal->call.options.deterministic |= rehearsal->settings.deterministic;
    strew_status status = passes_make(&rehearsal->call, &passes);
    if (status == STREW_OK && passes.count > 0 && device_is_cuda(stream->runtime->device))
        status = hold_contest(stream, &passes.list[passes.count - 1].problem, line, flags,
                              rehearsal, report);
    else
        text_append(report, "There is nothing to tune%s.\n", passes.count ? " on the CPU" : "");
    free(passes.list);
    free(line);
    return status;
}

strew_status strew_tune(strew_stream *stream, const strew_call *call, unsigned flags,
                        char **report) {
    if (report)
        *report = NULL;
    REQUIRE(stream);
    REQUIRE(call);
    if (flags & ~(unsigned)STREW_TUNE_AGAIN)
        return REFUSE("flags is %u; it must be 0 or STREW_TUNE_AGAIN", flags);
    struct rehearsal *rehearsal = calloc(1, sizeof *rehearsal);
    if (!rehearsal)
        return FAIL_NO_MEMORY();
    const struct settings *settings = runtime_hold_settings(stream->runtime);
    rehearsal->runtime = stream->runtime;
    rehearsal->settings = *settings;
    settings_release(settings);
    struct text text = {0};
    strew_status status = call_fail(call->op, tune(stream, call, flags, rehearsal, &text));
    free(rehearsal);
    if (status == STREW_OK && report)
        return text_finish(&text, report);
    free(text.chars);
    return status;
}
