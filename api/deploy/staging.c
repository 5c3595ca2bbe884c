#include "api/deploy/staging.h"

#include "api/run/stream.h"

static strew_status run_call(const void *call, strew_stream *stream) {
    const struct staged_call *staged = call;
    struct arguments arguments = staged->arguments;
    return plan_run(staged->plan, stream->queue, &arguments);
}

static void list_outputs(struct staged_call *staged, struct rehearsal *rehearsal) {
    const strew_plan *plan = staged->plan;
    void **bases = staged->arguments.bases;
    if (plan->call.in_place && plan->passes.writes >> OPERAND_OUT & 1)
        bases[OPERAND_DATA] = NULL;
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++)
        if (plan->passes.writes >> tensor & 1)
            rehearsal->outputs[rehearsal->output_count++] =
                (struct stand_in){&plan->call.views[tensor], .address = &bases[tensor]};
}

strew_status stage_call(const strew_call *call, const struct settings *settings,
                        struct staged_call *staged, struct rehearsal *rehearsal) {
    struct whole_call whole;
    TRY(call_make_whole(call, &whole));
    TRY(call_check(call, &staged->checked));
    TRY(plan_draft(rehearsal->runtime, &staged->checked, settings, &staged->plan));
    strew_plan *plan = staged->plan;
    staged->arguments = call_arguments(&whole);
    staged->arguments.workspace = NULL; /* another strategy may need more */
    list_outputs(staged, rehearsal);
    rehearsal->run = run_call;
    rehearsal->call = staged;
    rehearsal->passes = &plan->passes;
    return STREW_OK;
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

strew_status stage_formula(const strew_formula_call *call, const struct settings *settings,
                           struct staged_formula *staged, struct rehearsal *rehearsal) {
    TRY(formula_plan_draft(rehearsal->runtime, call, settings, &staged->plan));
    const strew_binding *bindings = call->bindings;
    strew_formula_plan *plan = staged->plan;
    for (int name = 0; name < plan->call->count; name++)
        stage_binding(staged, name,
                      &bindings[binding_position(bindings, plan->call->parameters[name].name)],
                      rehearsal);
    rehearsal->run = run_formula;
    rehearsal->call = staged;
    rehearsal->passes = &plan->passes;
    return STREW_OK;
}
