/* Making plans, and describing them. */
#include "api/run/plan.h"

#include <stdlib.h>
#include <string.h>

#include "api/text/line.h"
#include "runtime/jit/disk/manifest.h"

static strew_status keep_reducer_source(strew_plan *plan) {
    if (!plan->call.reducer.source)
        return STREW_OK;
    plan->call.reducer.source = strdup(plan->call.reducer.source);
    return plan->call.reducer.source ? STREW_OK : FAIL_NO_MEMORY();
}

strew_status plan_draft(strew_runtime *runtime, const struct checked_call *call,
                        const struct settings *settings, strew_plan **plan) {
    strew_plan *made = *plan = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (strew_plan){.runtime = runtime_retain(runtime), .call = *call};
    made->finds_addresses = settings->check_pointers && runtime->device->backend->find_addresses;
    made->call.options.deterministic |= settings->deterministic;
    TRY(keep_reducer_source(made));
    return passes_make(&made->call, runtime->device->backend, &made->passes);
}

static strew_status plan_create(strew_runtime *runtime, const struct checked_call *call,
                                struct terms terms, strew_plan **plan) {
    strew_plan *made = NULL;
    strew_status status = plan_draft(runtime, call, terms.settings, &made);
    if (status == STREW_OK)
        status = steps_create(&made->passes, runtime->device, terms);
    if (status == STREW_OK)
        *plan = made;
    else
        strew_plan_destroy(made);
    return status;
}

static bool lacks_kernel(strew_status status) {
    return status == STREW_ERROR_NOT_CACHED || status == STREW_ERROR_COMPILER;
}

bool outcome_needs_line(strew_status status, const struct settings *settings) {
    return lacks_kernel(status) || (status == STREW_OK && settings->manifest_file[0]);
}

strew_status outcome_note(strew_status status, char *line, const struct settings *settings) {
    if (settings->manifest_file[0])
        manifest_add(settings, line);
    if (lacks_kernel(status)) /* the cause must have room too */
        error_set("%.*s: %s", ERROR_MESSAGE_SIZE - 512, line, strew_last_error());
    free(line);
    return status;
}

strew_status plan_create_within(strew_runtime *runtime, const struct checked_call *call,
                                size_t room, strew_plan **plan) {
    const struct settings *settings = runtime_hold_settings(runtime);
    strew_status status =
        plan_create(runtime, call, (struct terms){settings, settings->scratch_limit}, plan);
    strew_plan *smaller = NULL;
    if (status == STREW_OK && (*plan)->passes.workspace_size > room &&
        plan_create(runtime, call, (struct terms){settings, room ? (int64_t)room : 1}, &smaller) ==
            STREW_OK) {
        strew_plan_destroy(*plan);
        *plan = smaller;
    }
    char *line = NULL;
    if (outcome_needs_line(status, settings))
        line_format(call, settings->deterministic ? AS_DETERMINISTIC : 0, &line);
    status = line ? outcome_note(status, line, settings) : call_fail(call->op, status);
    settings_release(settings);
    return status;
}

static strew_status check_and_create(strew_runtime *runtime, const strew_call *call,
                                     strew_plan **plan) {
    struct checked_call checked;
    TRY(call_fail(call->op, call_check(call, &checked)));
    const strew_options *options = &checked.options;
    return plan_create_within(runtime, &checked,
                              options->workspace ? options->workspace_size : ANY_ROOM, plan);
}

strew_status strew_plan_create(strew_runtime *runtime, const strew_call *call, strew_plan **plan) {
    REQUIRE(plan);
    *plan = NULL;
    REQUIRE(runtime);
    REQUIRE(call);
    struct whole_call whole;
    TRY(call_fail(call->op, call_make_whole(call, &whole)));
    strew_status status = check_and_create(runtime, &whole.call, plan);
    if (*plan)
        (*plan)->label = label_from(whole.options.label);
    return label_fail(whole.options.label, status);
}

void strew_plan_destroy(strew_plan *plan) {
    if (!plan)
        return;
    passes_release(&plan->passes);
    strew_runtime_destroy(plan->runtime);
    free((char *)plan->call.reducer.source);
    free(plan);
}

size_t strew_plan_workspace_size(const strew_plan *plan) {
    return plan ? plan->passes.workspace_size : 0;
}

size_t strew_plan_alignment(const strew_plan *plan) {
    return plan ? plan->passes.alignment : 1;
}

const char *strew_plan_strategy(const strew_plan *plan) {
    int count = plan ? plan->passes.count : 0;
    return count ? plan->passes.list[count - 1].step->strategy : "none";
}

strew_status strew_plan_explain(const strew_plan *plan, unsigned flags, char **text) {
    REQUIRE(text);
    *text = NULL;
    REQUIRE(plan);
    const char *names[NAME_COUNT] = {[NAME_OF_GROUPS] = "groups"};
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++)
        names[tensor] = TENSORS[tensor].name;
    const struct settings *settings = runtime_hold_settings(plan->runtime);
    strew_status status =
        steps_explain(&plan->passes, settings, names, flags & STREW_EXPLAIN_SOURCE, text);
    settings_release(settings);
    return status;
}
