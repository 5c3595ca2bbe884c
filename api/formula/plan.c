/* Making a formula's plans, and describing them. */
#include "api/formula/plan.h"

#include <stdlib.h>

#include "api/formula/line.h"
#include "api/run/plan.h"

strew_status formula_passes_make(struct checked_formula *call, const struct device *device,
                                 const struct settings *settings, struct passes *passes) {
    call->task.options.deterministic |= settings->deterministic;
    *passes = (struct passes){0};
    call->task.adds_atomically = device->backend->adds_atomically;
    call->task.stores_entries = device->backend->stores_entries;
    return formula_plan(&call->task, passes);
}

strew_status formula_plan_draft(strew_runtime *runtime, const strew_formula_call *call,
                                const struct settings *settings, strew_formula_plan **plan) {
    strew_formula_plan *made = *plan = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    made->runtime = runtime_retain(runtime);
    made->finds_addresses = settings->check_pointers && runtime->device->backend->find_addresses;
    TRY(checked_formula_create(call, &made->call));
    return formula_passes_make(made->call, runtime->device, settings, &made->passes);
}

static strew_status create_under(strew_runtime *runtime, const strew_formula_call *call,
                                 struct terms terms, strew_formula_plan **plan) {
    strew_formula_plan *made = NULL;
    strew_status status = formula_plan_draft(runtime, call, terms.settings, &made);
    if (status == STREW_OK)
        status = steps_create(&made->passes, runtime->device, terms);
    if (status == STREW_OK)
        *plan = made;
    else
        strew_formula_plan_destroy(made);
    return status;
}

strew_status formula_plan_create(strew_runtime *runtime, const strew_formula_call *call,
                                 size_t room, strew_formula_plan **plan) {
    const struct settings *settings = runtime_hold_settings(runtime);
    strew_status status =
        create_under(runtime, call, (struct terms){settings, settings->scratch_limit}, plan);
    strew_formula_plan *smaller = NULL;
    if (status == STREW_OK && (*plan)->passes.workspace_size > room &&
        create_under(runtime, call, (struct terms){settings, room ? (int64_t)room : 1}, &smaller) ==
            STREW_OK) {
        strew_formula_plan_destroy(*plan);
        *plan = smaller;
    }
    status = formula_note_outcome(status, call, settings);
    settings_release(settings);
    return status;
}

strew_status strew_formula_plan_create(strew_runtime *runtime, const strew_formula *formula,
                                       const strew_binding *bindings,
                                       const strew_formula_options *options,
                                       strew_formula_plan **plan) {
    REQUIRE(plan);
    *plan = NULL;
    REQUIRE(runtime);
    strew_formula_options given;
    TRY(formula_call_fail(formula_options_read(options, &given)));
    strew_formula_call call = {formula, bindings, options, NULL};
    size_t room = given.workspace ? given.workspace_size : ANY_ROOM;
    strew_status status = formula_plan_create(runtime, &call, room, plan);
    if (*plan)
        (*plan)->label = label_from(given.label);
    return label_fail(given.label, status);
}

void strew_formula_plan_destroy(strew_formula_plan *plan) {
    if (!plan)
        return;
    passes_release(&plan->passes);
    checked_formula_destroy(plan->call);
    strew_runtime_destroy(plan->runtime);
    free(plan);
}

size_t strew_formula_plan_workspace_size(const strew_formula_plan *plan) {
    return plan ? plan->passes.workspace_size : 0;
}

strew_status strew_formula_plan_explain(const strew_formula_plan *plan, unsigned flags,
                                        char **text) {
    REQUIRE(text);
    *text = NULL;
    REQUIRE(plan);
    const char *names[MOST_NAMES];
    for (int name = 0; name < plan->call->count; name++)
        names[name] = plan->call->parameters[name].name;
    const struct settings *settings = runtime_hold_settings(plan->runtime);
    strew_status status =
        steps_explain(&plan->passes, settings, names, flags & STREW_EXPLAIN_SOURCE, text);
    settings_release(settings);
    return status;
}
