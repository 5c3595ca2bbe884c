/* Tuning: a contest for each pass of a call or a formula that has a choice. */
#include <stdlib.h>

#include "api/deploy/rehearsal.h"
#include "api/formula/line.h"
#include "api/formula/plan.h"
#include "api/run/scratch.h"
#include "api/run/stream.h"
#include "api/text/line.h"
#include "runtime/cuda/tuning/contest.h"

/* A call, ready to be rehearsed. */
struct staged_call {
    struct checked_call checked;
    strew_plan *plan;
    struct arguments arguments;
};

/* The same for a formula. Its arrays are by position, and the last two hold its outputs. */
struct staged_formula {
    strew_formula_plan *plan;
    const strew_binding *bindings[MOST_NAMES];
    strew_binding outputs[MOST_NAMES];
    strew_tensor tensors[MOST_NAMES];
};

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
    const struct rehearsed_pass *pass = &tuner->rehearsal.passes[tuner->pass];
    TRY(scratch_limit_after(scratch_limit, pass->workspace_offset, &tuner->settings.scratch_limit));
    if (tuner->rehearsal.pass_count > 1)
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
    for (; is_gpu && tuner->pass < tuner->rehearsal.pass_count; tuner->pass++) {
        const struct problem *problem = tuner->rehearsal.passes[tuner->pass].problem;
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

static strew_status allocate_passes(struct rehearsal *rehearsal, int count) {
    rehearsal->passes = calloc((size_t)count + 1, sizeof *rehearsal->passes);
    rehearsal->pass_count = count;
    return rehearsal->passes ? STREW_OK : FAIL_NO_MEMORY();
}

static strew_status run_call(const void *call, strew_stream *stream) {
    const struct staged_call *staged = call;
    struct arguments arguments = staged->arguments;
    return plan_run(staged->plan, stream->queue, &arguments);
}

static strew_status stage_call(struct staged_call *staged, struct rehearsal *rehearsal) {
    strew_plan *plan = staged->plan;
    void **bases = staged->arguments.bases;
    bases[IN_WORKSPACE] = NULL; /* another strategy may need more */
    if (plan->call.in_place && plan->passes.writes >> OPERAND_OUT & 1)
        bases[OPERAND_DATA] = NULL;
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++)
        if (plan->passes.writes >> tensor & 1)
            rehearsal->outputs[rehearsal->output_count++] =
                (struct stand_in){&plan->call.views[tensor], .address = &bases[tensor]};
    rehearsal->run = run_call;
    rehearsal->call = staged;
    rehearsal->workspace_size = &plan->workspace_size;
    TRY(allocate_passes(rehearsal, plan->passes.count));
    for (int i = 0; i < plan->passes.count; i++) {
        struct pass *pass = &plan->passes.list[i];
        rehearsal->passes[i] =
            (struct rehearsed_pass){&pass->problem, &pass->step, pass->workspace_offset};
    }
    return STREW_OK;
}

static strew_status tune_call(struct tuner *tuner, const strew_call *call) {
    struct staged_call *staged = &tuner->call;
    struct whole_call whole;
    TRY(call_make_whole(call, &whole));
    TRY(call_check(call, &staged->checked));
    staged->arguments = call_arguments(&whole);
    TRY(line_format(&staged->checked, 0, &tuner->line));
    TRY(plan_create(tuner->stream->runtime, &staged->checked, &tuner->settings,
                    tuner->settings.scratch_limit, &staged->plan));
    TRY(stage_call(staged, &tuner->rehearsal));
    return hold_contests(tuner);
}

static strew_status run_formula(const void *call, strew_stream *stream) {
    const struct staged_formula *staged = call;
    return formula_plan_run_bound(staged->plan, stream, staged->bindings,
                                  &(strew_formula_options){0});
}

static void stage_binding(struct staged_formula *staged, int name, const strew_binding *binding,
                          struct rehearsal *rehearsal) {
    staged->bindings[name] = binding->name ? binding : NULL;
    if (!(staged->plan->passes.writes >> name & 1))
        return;
    staged->tensors[name] = *binding->tensor;
    staged->outputs[name] = (strew_binding){binding->name, .tensor = &staged->tensors[name]};
    staged->bindings[name] = &staged->outputs[name];
    rehearsal->outputs[rehearsal->output_count++] = (struct stand_in){
        staged->plan->call->parameters[name].views, .address = &staged->tensors[name].data};
}

static strew_status stage_formula(struct staged_formula *staged, const strew_binding *bindings,
                                  struct rehearsal *rehearsal) {
    strew_formula_plan *plan = staged->plan;
    for (int name = 0; name < plan->call->count; name++)
        stage_binding(staged, name,
                      &bindings[binding_position(bindings, plan->call->parameters[name].name)],
                      rehearsal);
    rehearsal->run = run_formula;
    rehearsal->call = staged;
    rehearsal->workspace_size = &plan->workspace_size;
    TRY(allocate_passes(rehearsal, plan->passes.count));
    for (int i = 0; i < plan->passes.count; i++) {
        struct formula_pass *pass = &plan->passes.list[i];
        rehearsal->passes[i] =
            (struct rehearsed_pass){pass->problem, &pass->step, (size_t)plan->passes.scratch_size};
    }
    return STREW_OK;
}

static strew_status tune_formula(struct tuner *tuner, const strew_formula_call *call) {
    TRY(formula_plan_create_under(tuner->stream->runtime, call, &tuner->settings,
                                  tuner->settings.scratch_limit, &tuner->formula.plan));
    TRY(formula_line_format(call, false, &tuner->line));
    TRY(stage_formula(&tuner->formula, call->bindings, &tuner->rehearsal));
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
