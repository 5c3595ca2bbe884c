/* Making a formula's plans, and describing them. */
#include "api/formula/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/formula/line.h"
#include "api/run/plan.h"
#include "api/run/scratch.h"

strew_status formula_passes_make(struct checked_formula *call, const struct device *device,
                                 const struct settings *settings, struct formula_passes *passes) {
    call->task.options.deterministic |= settings->deterministic;
    call->task.adds_atomically = device->backend->adds_atomically;
    return formula_plan(&call->task, passes);
}

static strew_status create_steps(strew_formula_plan *plan, const struct settings *settings,
                                 int64_t scratch_limit) {
    struct device *device = plan->runtime->device;
    struct terms terms = {.settings = settings};
    size_t lasting = plan->workspace_size = (size_t)plan->passes.scratch_size;
    plan->finds_addresses = settings->check_pointers && device->backend->find_addresses;
    TRY(scratch_limit_after(scratch_limit, lasting, &terms.scratch_limit));
    for (int i = 0; i < plan->passes.count; i++) {
        struct formula_pass *pass = &plan->passes.list[i];
        TRY(pass->program
                ? device->backend->program_create(device, pass->program, terms, &pass->step)
                : device->backend->step_create(device, pass->problem, terms, &pass->step));
        if (lasting + pass->step->workspace_size > plan->workspace_size)
            plan->workspace_size = lasting + pass->step->workspace_size;
        if (pass->step->alignment > plan->alignment)
            plan->alignment = pass->step->alignment;
    }
    return plan->workspace_size
               ? scratch_limit_after(scratch_limit, plan->workspace_size - 1, &terms.scratch_limit)
               : STREW_OK;
}

strew_status formula_plan_create_under(strew_runtime *runtime, const strew_formula_call *call,
                                       const struct settings *settings, int64_t scratch_limit,
                                       strew_formula_plan **plan) {
    strew_formula_plan *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    made->runtime = runtime_retain(runtime);
    made->alignment = 1;
    strew_status status = checked_formula_create(call, &made->call);
    if (status == STREW_OK)
        status = formula_passes_make(made->call, runtime->device, settings, &made->passes);
    if (status == STREW_OK)
        status = create_steps(made, settings, scratch_limit);
    if (status != STREW_OK) {
        strew_formula_plan_destroy(made);
        return status;
    }
    counters_add(&runtime->counters, COUNTER_PLANS, 1);
    *plan = made;
    return STREW_OK;
}

strew_status formula_plan_create(strew_runtime *runtime, const strew_formula_call *call,
                                 size_t room, strew_formula_plan **plan) {
    const struct settings *settings = runtime_hold_settings(runtime);
    strew_status status =
        formula_plan_create_under(runtime, call, settings, settings->scratch_limit, plan);
    strew_formula_plan *smaller = NULL;
    if (status == STREW_OK && (*plan)->workspace_size > room &&
        formula_plan_create_under(runtime, call, settings, room ? (int64_t)room : 1, &smaller) ==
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
    return formula_plan_create(runtime, &(strew_formula_call){formula, bindings, options, NULL},
                               given.workspace ? given.workspace_size : ANY_ROOM, plan);
}

void strew_formula_plan_destroy(strew_formula_plan *plan) {
    if (!plan)
        return;
    const struct backend *backend = plan->runtime->device->backend;
    for (int i = 0; i < plan->passes.count && plan->passes.list[i].step; i++)
        (plan->passes.list[i].program ? backend->program_destroy
                                      : backend->step_destroy)(plan->passes.list[i].step);
    formula_passes_release(&plan->passes);
    checked_formula_destroy(plan->call);
    strew_runtime_destroy(plan->runtime);
    free(plan);
}

size_t strew_formula_plan_workspace_size(const strew_formula_plan *plan) {
    return plan ? plan->workspace_size : 0;
}

/* The tensors that a pass touches, by the names that they are bound to. */
static void explain_names(const strew_formula_plan *plan, const struct formula_pass *pass,
                          struct text *text) {
    uint64_t names = 0;
    for (int i = 0; i < (pass->program ? pass->program->word_count : OPERAND_COUNT); i++) {
        struct spot spot = pass->program ? pass->words[i].spot : pass->operands[i];
        names |= (uint64_t)(spot.home > IN_SCRATCH) << spot.name;
    }
    for (const char *separator = ", with "; names; names &= names - 1, separator = ", ")
        text_append(text, "%s%s", separator, plan->call->parameters[__builtin_ctzll(names)].name);
}

static strew_status explain_pass(const strew_formula_plan *plan, int number,
                                 const struct settings *settings, bool with_source,
                                 struct text *text) {
    static const char *const reductions[] = {"", ", reducing rows", ", reducing groups",
                                             ", reducing a long axis"};
    const struct formula_pass *pass = &plan->passes.list[number];
    const struct backend *backend = plan->runtime->device->backend;
    const struct program *program = pass->program;
    text_append(text, "pass %d %s", number + 1, pass->purpose);
    explain_names(plan, pass, text);
    text_append(text, "\nmoves: %" PRId64 " bytes\n", formula_pass_bytes(pass));
    for (int axis = 0; program && axis < program->rank; axis++)
        text_append(text, "%s%" PRId64, axis ? ", " : "domain: [", program->extent[axis]);
    if (program)
        text_append(text, "]%s\n", reductions[program->reduces]);
    text_append(text, "strategy: %s\nworkspace: %zu bytes\n", pass->step->strategy,
                pass->step->workspace_size);
    return (program ? backend->program_explain : backend->step_explain)(pass->step, settings,
                                                                        with_source, text);
}

strew_status strew_formula_plan_explain(const strew_formula_plan *plan, unsigned flags,
                                        char **text) {
    REQUIRE(text);
    *text = NULL;
    REQUIRE(plan);
    struct text lines = {0};
    if (plan->passes.count == 0)
        text_append(&lines, "There is nothing to do: no element moves.\n");
    if (plan->passes.scratch_size > 0)
        text_append(&lines, "temporary arrays: %" PRId64 " bytes\n", plan->passes.scratch_size);
    const struct settings *settings = runtime_hold_settings(plan->runtime);
    strew_status status = STREW_OK;
    for (int i = 0; i < plan->passes.count && status == STREW_OK; i++)
        status = explain_pass(plan, i, settings, flags & STREW_EXPLAIN_SOURCE, &lines);
    settings_release(settings);
    if (status == STREW_OK)
        return text_finish(&lines, text);
    free(lines.chars);
    return status;
}
