/* Tuning: a contest for each pass of a call or a formula that has a choice. */
#include <stdlib.h>

#include "api/deploy/staging.h"
#include "api/formula/line.h"
#include "api/run/stream.h"
#include "api/text/line.h"
#include "runtime/cuda/tuning/contest.h"

struct tuner {
    strew_stream *stream;
    unsigned flags;
    struct settings settings; /* the runtime's, but that they force no choice */
    struct staged_call call;  /* one of these two is used */
    struct staged_formula formula;
    struct rehearsal rehearsal;
    int pass; /* whose contest is being held */
    char *line;
    struct text report;
};

/* Sorts, resolves, maps, and plain copies and fills have one strategy each. */
static bool has_choice(const struct problem *problem) {
    return problem && !problem_has_one_way(problem) && problem->direction != DIRECTION_GROUP &&
           problem->entry.size > 0;
}

static strew_status time_pass(void *user, double *microseconds) {
    struct tuner *tuner = user;
    return rehearsal_time(&tuner->rehearsal, tuner->pass, &tuner->settings, microseconds);
}

/* `scratch_limit` is that of the whole call. */
static strew_status hold_contest(struct tuner *tuner, int64_t scratch_limit) {
    const struct pass *pass = &tuner->rehearsal.passes->list[tuner->pass];
    TRY(scratch_limit_after(scratch_limit, tuner->rehearsal.passes->scratch_size,
                            &tuner->settings.scratch_limit));
    if (tuner->rehearsal.passes->count > 1)
        text_append(&tuner->report, "pass %d:\n", tuner->pass + 1);
    return contest_run(&(struct contest){
        .queue = tuner->stream->queue,
        .problem = pass->problem,
        .line = tuner->line,
        .settings = &tuner->settings,
        .replaces_record = tuner->flags & STREW_TUNE_AGAIN,
        .time = time_pass,
        .user = tuner,
        .report = &tuner->report,
    });
}

static strew_status hold_contests(struct tuner *tuner) {
    int64_t scratch_limit = tuner->settings.scratch_limit;
    bool is_gpu = device_is_cuda(tuner->stream->runtime->device);
    for (; is_gpu && tuner->pass < tuner->rehearsal.passes->count; tuner->pass++) {
        const struct problem *problem = tuner->rehearsal.passes->list[tuner->pass].problem;
        if (!problem)
            text_append(&tuner->report, "pass %d is fused, so it has nothing to tune\n",
                        tuner->pass + 1);
        if (has_choice(problem))
            TRY(hold_contest(tuner, scratch_limit));
    }
    if (tuner->report.length == 0)
        text_append(&tuner->report, "There is nothing to tune%s.\n", is_gpu ? "" : " on the CPU");
    return STREW_OK;
}

static strew_status tune_call(struct tuner *tuner, const strew_call *call) {
    TRY(stage_call(call, &tuner->settings, &tuner->call, &tuner->rehearsal));
    TRY(line_format(&tuner->call.checked, 0, &tuner->line));
    return hold_contests(tuner);
}

static strew_status tune_formula(struct tuner *tuner, const strew_formula_call *call) {
    TRY(stage_formula(call, &tuner->settings, &tuner->formula, &tuner->rehearsal));
    TRY(formula_line_format(call, false, &tuner->line));
    return hold_contests(tuner);
}

static strew_status tuner_create(strew_stream *stream, unsigned flags, struct tuner **tuner) {
    if (flags & ~(unsigned)STREW_TUNE_AGAIN)
        return REFUSE("flags is %u; it must be 0 or STREW_TUNE_AGAIN", flags);
    struct tuner *made = *tuner = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    made->stream = stream;
    made->flags = flags;
    made->rehearsal.runtime = stream->runtime;
    const struct settings *settings = runtime_hold_settings(stream->runtime);
    made->settings = *settings;
    settings_release(settings);
    made->settings.strategy[0] = '\0';
    made->settings.block_threads = 0;
    return STREW_OK;
}

/* Destroys the tuner, and hands over its report if all went well. */
static strew_status tuner_finish(struct tuner *tuner, strew_status status, char **report) {
    if (tuner->rehearsal.stream) /* the plans of direct calls may be out of date */
        tuner->stream->runtime->generation++;
    rehearsal_release(&tuner->rehearsal);
    strew_plan_destroy(tuner->call.plan);
    strew_formula_plan_destroy(tuner->formula.plan);
    if (status == STREW_OK && report)
        status = text_finish(&tuner->report, report);
    else
        free(tuner->report.chars);
    free(tuner->line);
    free(tuner);
    return status;
}

strew_status strew_tune(strew_stream *stream, const strew_call *call, unsigned flags,
                        char **report) {
    if (report)
        *report = NULL;
    REQUIRE(stream);
    REQUIRE(call);
    struct tuner *tuner = NULL;
    TRY(tuner_create(stream, flags, &tuner));
    return tuner_finish(tuner, call_fail(call->op, tune_call(tuner, call)), report);
}

strew_status strew_formula_tune(strew_stream *stream, const strew_formula *formula,
                                const strew_binding *bindings, const strew_formula_options *options,
                                unsigned flags, char **report) {
    if (report)
        *report = NULL;
    REQUIRE(stream);
    REQUIRE(formula);
    REQUIRE(bindings);
    struct tuner *tuner = NULL;
    TRY(tuner_create(stream, flags, &tuner));
    strew_formula_call call = {formula, bindings, options, NULL};
    return tuner_finish(tuner, tune_formula(tuner, &call), report);
}
