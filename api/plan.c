/* Making plans, and describing them. */
#include "api/plan.h"

#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "runtime/dtype.h"
#include "runtime/error.h"

static strew_status create_steps(strew_plan *plan, int count, const struct settings *settings) {
    struct device *device = plan->runtime->device;
    for (; plan->step_count < count; plan->step_count++) {
        struct step **step = &plan->steps[plan->step_count];
        TRY(device->backend->step_create(device, &plan->problems[plan->step_count], settings,
                                         step));
        /* Steps run one after the other, so they share the workspace. */
        if ((*step)->workspace_size > plan->workspace_size)
            plan->workspace_size = (*step)->workspace_size;
        if ((*step)->alignment > plan->alignment)
            plan->alignment = (*step)->alignment;
    }
    return STREW_OK;
}

strew_status plan_create(strew_runtime *runtime, const struct checked_call *call,
                         strew_plan **plan) {
    struct settings settings;
    runtime_copy_settings(runtime, &settings);
    struct checked_call planned = *call;
    planned.options.deterministic |= settings.deterministic;

    struct problem problems[MAX_PROBLEMS];
    int count = 0;
    TRY(call_lower(&planned, problems, &count));
    strew_plan *made = malloc(sizeof *made + count * sizeof *problems);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (strew_plan){
        .runtime = runtime_retain(runtime),
        .call = planned,
        .alignment = dtype_alignment(call->views[call->table].dtype),
    };
    memcpy(made->problems, problems, count * sizeof *problems);

    strew_status status = create_steps(made, count, &settings);
    if (status != STREW_OK) {
        strew_plan_destroy(made);
        return status;
    }
    counters_add(&runtime->counters, COUNTER_PLANS, 1);
    *plan = made;
    return STREW_OK;
}

/* A kernel that cannot be had is named by the line that `strew compile` takes. */
static strew_status plan_fail(const strew_call *call, strew_status status) {
    char *line = NULL;
    if ((status != STREW_ERROR_NOT_CACHED && status != STREW_ERROR_COMPILER) ||
        strew_call_format(call, 0, &line) != STREW_OK)
        return call_fail(call->op, status);
    error_set("%s: %s", line, strew_last_error());
    free(line);
    return status;
}

strew_status strew_plan_create(strew_runtime *runtime, const strew_call *call, strew_plan **plan) {
    REQUIRE(plan);
    *plan = NULL;
    REQUIRE(runtime);
    REQUIRE(call);
    struct checked_call checked;
    TRY(call_fail(call->op, call_check(call, &checked)));
    return plan_fail(call, plan_create(runtime, &checked, plan));
}

void strew_plan_destroy(strew_plan *plan) {
    if (!plan)
        return;
    for (int i = 0; i < plan->step_count; i++)
        plan->runtime->device->backend->step_destroy(plan->steps[i]);
    strew_runtime_destroy(plan->runtime);
    free(plan);
}

size_t strew_plan_workspace_size(const strew_plan *plan) {
    return plan ? plan->workspace_size : 0;
}

size_t strew_plan_alignment(const strew_plan *plan) {
    return plan ? plan->alignment : 1;
}

const char *strew_plan_strategy(const strew_plan *plan) {
    return plan && plan->step_count ? plan->steps[plan->step_count - 1]->strategy : "none";
}

static void explain_dims(const char *name, const struct dim_set *set, struct text *text) {
    text_append(text, " %s [", name);
    for (int i = 0; i < set->rank; i++)
        text_append(text, "%s%lld", i ? ", " : "", (long long)set->dims[i].extent);
    text_append(text, "]");
}

static strew_status explain_step(const struct step *step, const struct problem *problem,
                                 unsigned flags, struct text *text) {
    text_append(text, "problem:");
    explain_dims("batch", &problem->batch, text);
    explain_dims("entry", &problem->entry, text);
    explain_dims("slice", &problem->slice, text);
    explain_dims("place", &problem->place, text);
    text_append(text, "\nstrategy: %s\nworkspace: %zu bytes\n", step->strategy,
                step->workspace_size);
    return step->device->backend->step_explain(step, flags & STREW_EXPLAIN_SOURCE, text);
}

strew_status strew_plan_explain(const strew_plan *plan, unsigned flags, char **text) {
    REQUIRE(text);
    *text = NULL;
    REQUIRE(plan);
    struct text lines = {0};
    if (plan->step_count == 0)
        text_append(&lines, "There is nothing to do: no element moves.\n");
    for (int i = 0; i < plan->step_count; i++) {
        strew_status status = explain_step(plan->steps[i], &plan->problems[i], flags, &lines);
        if (status != STREW_OK) {
            free(lines.chars);
            return status;
        }
    }
    return text_finish(&lines, text);
}
