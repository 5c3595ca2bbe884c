/* Making plans, and describing them. */
#include "api/plan.h"

#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "runtime/error.h"
#include "runtime/jit/manifest.h"

static strew_status keep_reducer_source(strew_plan *plan) {
    if (!plan->call.reducer.source)
        return STREW_OK;
    plan->call.reducer.source = plan->reducer_source = strdup(plan->call.reducer.source);
    return plan->reducer_source ? STREW_OK : FAIL_NO_MEMORY();
}

/* Leaves a step what remains of `limit` after `taken` bytes. */
static strew_status limit_scratch(int64_t limit, size_t taken, int64_t *left) {
    if (limit > 0 && taken >= (size_t)limit)
        return FAIL(STREW_ERROR_MEMORY,
                    "this call needs over %zu bytes of scratch memory, but scratch_limit is %lld; "
                    "raise the limit, or split the call",
                    taken, (long long)limit);
    *left = limit ? limit - (int64_t)taken : 0;
    return STREW_OK;
}

static strew_status create_steps(strew_plan *plan, const struct settings *settings,
                                 int64_t scratch_limit) {
    struct device *device = plan->runtime->device;
    struct sequence *sequence = &plan->sequence;
    plan->finds_addresses = settings->check_pointers && device->backend->find_addresses;
    /* Steps run one after the other, so they share what follows the arrays that last. */
    size_t lasting = plan->workspace_size = sequence->temporary_size;
    for (int i = 0; i < sequence->count; i++) {
        struct stage *stage = &sequence->stages[i];
        struct terms terms = {.settings = settings};
        TRY(limit_scratch(scratch_limit, lasting, &terms.scratch_limit));
        TRY(device->backend->step_create(device, &stage->problem, terms, &stage->step));
        stage->workspace_offset = lasting;
        if (lasting + stage->step->workspace_size > plan->workspace_size)
            plan->workspace_size = lasting + stage->step->workspace_size;
        if (stage->step->alignment > plan->alignment)
            plan->alignment = stage->step->alignment;
        if (stage->problem.direction == DIRECTION_GROUP)
            lasting += workspace_padded(stage->step->workspace_size);
    }
    return STREW_OK;
}

static strew_status plan_build(strew_plan *plan, const struct settings *settings,
                               int64_t scratch_limit) {
    plan->call.options.deterministic |= settings->deterministic;
    TRY(keep_reducer_source(plan));
    TRY(sequence_make(&plan->call, &plan->sequence));
    return create_steps(plan, settings, scratch_limit);
}

strew_status plan_create(strew_runtime *runtime, const struct checked_call *call,
                         const struct settings *settings, int64_t scratch_limit,
                         strew_plan **plan) {
    strew_plan *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (strew_plan){.runtime = runtime_retain(runtime), .call = *call, .alignment = 1};
    strew_status status = plan_build(made, settings, scratch_limit);
    if (status != STREW_OK) {
        strew_plan_destroy(made);
        return status;
    }
    counters_add(&runtime->counters, COUNTER_PLANS, 1);
    *plan = made;
    return STREW_OK;
}

/* A call as `strew compile` takes it, and as the settings make it. NULL if memory is short. */
static char *line_of(const strew_call *call, unsigned flags, const struct settings *settings) {
    struct whole_call shown;
    char *line = NULL;
    if (call_make_whole(call, &shown) != STREW_OK)
        return NULL;
    shown.options.deterministic |= settings->deterministic;
    strew_call_format(&shown.call, flags, &line);
    return line;
}

/* Adds the call to any manifest, and names it in the message if it lacks a kernel. */
static strew_status note_outcome(strew_status status, strew_op op, const strew_call *call,
                                 unsigned flags, const struct settings *settings) {
    bool lacks_kernel = status == STREW_ERROR_NOT_CACHED || status == STREW_ERROR_COMPILER;
    bool is_recorded = settings->manifest_file[0] && (status == STREW_OK || lacks_kernel);
    char *line = lacks_kernel || is_recorded ? line_of(call, flags, settings) : NULL;
    if (!line)
        return call_fail(op, status);
    if (is_recorded)
        manifest_add(settings, line);
    if (lacks_kernel)
        error_set("%s: %s", line, strew_last_error());
    free(line);
    return status;
}

/* `call` and `flags` spell the problem. */
static strew_status plan_problem(strew_runtime *runtime, const struct checked_call *checked,
                                 const strew_call *call, unsigned flags, size_t room,
                                 strew_plan **plan) {
    const struct settings *settings = runtime_hold_settings(runtime);
    strew_status status = plan_create(runtime, checked, settings, settings->scratch_limit, plan);
    strew_plan *smaller = NULL;
    if (status == STREW_OK && (*plan)->workspace_size > room &&
        plan_create(runtime, checked, settings, room ? (int64_t)room : 1, &smaller) == STREW_OK) {
        strew_plan_destroy(*plan);
        *plan = smaller;
    }
    status = note_outcome(status, checked->op, call, flags, settings);
    settings_release(settings);
    return status;
}

strew_status plan_create_within(strew_runtime *runtime, const strew_call *call, size_t room,
                                strew_plan **plan) {
    struct checked_call checked;
    TRY(call_fail(call->op, call_check(call, &checked)));
    return plan_problem(runtime, &checked, call, 0, room, plan);
}

strew_status strew_plan_create(strew_runtime *runtime, const strew_call *call, strew_plan **plan) {
    REQUIRE(plan);
    *plan = NULL;
    REQUIRE(runtime);
    REQUIRE(call);
    struct whole_call whole;
    TRY(call_fail(call->op, call_make_whole(call, &whole)));
    size_t room = whole.options.workspace ? whole.options.workspace_size : ANY_ROOM;
    return plan_create_within(runtime, &whole.call, room, plan);
}

strew_status plan_create_for_groups(strew_runtime *runtime, const strew_tensor *index,
                                    int64_t destinations, const strew_index_rules *rules,
                                    strew_plan **plan) {
    struct checked_call checked;
    TRY(call_fail(OP_GROUPS, call_check_groups(index, destinations, rules, &checked)));

    /* As a problem, building groups is a scatter with them of rows that have no elements. */
    int64_t shape[STREW_MAX_RANK + 1] = {0};
    memcpy(shape, checked.views[OPERAND_INDEX].shape.extent, index->rank * sizeof *shape);
    strew_tensor out = {.dtype = STREW_U8, .rank = 2, .shape = (int64_t[]){destinations, 0}};
    strew_tensor updates = {.dtype = STREW_U8, .rank = index->rank + 1, .shape = shape};
    strew_options options = STREW_OPTIONS(.index = checked.options.index);
    strew_call call = {STREW_SCATTER, &out, NULL, index, &updates, &options};
    return plan_problem(runtime, &checked, &call, STREW_CALL_GROUPS, ANY_ROOM, plan);
}

void strew_plan_destroy(strew_plan *plan) {
    if (!plan)
        return;
    for (int i = 0; i < plan->sequence.count && plan->sequence.stages[i].step; i++)
        plan->runtime->device->backend->step_destroy(plan->sequence.stages[i].step);
    free(plan->sequence.stages);
    strew_runtime_destroy(plan->runtime);
    free(plan->reducer_source);
    free(plan);
}

size_t strew_plan_workspace_size(const strew_plan *plan) {
    return plan ? plan->workspace_size : 0;
}

size_t strew_plan_alignment(const strew_plan *plan) {
    return plan ? plan->alignment : 1;
}

const char *strew_plan_strategy(const strew_plan *plan) {
    int count = plan ? plan->sequence.count : 0;
    return count ? plan->sequence.stages[count - 1].step->strategy : "none";
}

static void explain_dims(const char *name, const struct dim_set *set, struct text *text) {
    text_append(text, " %s [", name);
    for (int i = 0; i < set->rank; i++)
        text_append(text, "%s%lld", i ? ", " : "", (long long)set->dims[i].extent);
    text_append(text, "]");
}

static strew_status explain_stage(const struct stage *stage, const struct settings *settings,
                                  unsigned flags, struct text *text) {
    const struct problem *problem = &stage->problem;
    const struct step *step = stage->step;
    text_append(text, "problem:");
    explain_dims("batch", &problem->batch, text);
    explain_dims("entry", &problem->entry, text);
    explain_dims("slice", &problem->slice, text);
    explain_dims("place", &problem->place, text);
    text_append(text, "\nstrategy: %s\nworkspace: %zu bytes\n", step->strategy,
                step->workspace_size);
    return step->device->backend->step_explain(step, settings, flags & STREW_EXPLAIN_SOURCE, text);
}

strew_status strew_plan_explain(const strew_plan *plan, unsigned flags, char **text) {
    REQUIRE(text);
    *text = NULL;
    REQUIRE(plan);
    struct text lines = {0};
    if (plan->sequence.count == 0)
        text_append(&lines, "There is nothing to do: no element moves.\n");
    if (plan->sequence.temporary_size > 0)
        text_append(&lines, "temporary arrays: %zu bytes\n", plan->sequence.temporary_size);
    const struct settings *settings = runtime_hold_settings(plan->runtime);
    strew_status status = STREW_OK;
    for (int i = 0; i < plan->sequence.count && status == STREW_OK; i++)
        status = explain_stage(&plan->sequence.stages[i], settings, flags, &lines);
    settings_release(settings);
    if (status == STREW_OK)
        return text_finish(&lines, text);
    free(lines.chars);
    return status;
}
