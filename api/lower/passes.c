#include "api/lower/passes.h"

#include "api/lower/derived.h"
#include "api/lower/softmax.h"

static void plan_plain(struct planner *planner) {
    const struct checked_call *call = planner->call;
    struct passes *passes = planner->passes;
    struct draft draft = {call->direction,           call_geometry(call),
                          .options = call->options,  .has_groups = call->options.groups,
                          .reducer = &call->reducer, .op = call->op,
                          .routing = call->routing};
    for (int operand = 0; operand < OPERAND_COUNT; operand++) {
        draft.operands[operand] = caller_array(planner, operand);
        passes->writes |= (operand_traits(operand) & WRITTEN) << operand;
        passes->packed |= (unsigned)operand_is_packed(operand) << operand;
    }
    if (call->in_place)
        draft.operands[OPERAND_DATA] = draft.operands[OPERAND_OUT];
    /* Addresses are checked even if there is nothing to do. */
    passes->uses = ~((unsigned)call->in_place << OPERAND_DATA);
    planner->status = lower(&draft, passes);
}

strew_status passes_make(const struct checked_call *call, const struct backend *backend,
                         struct passes *passes) {
    struct planner planner;
    *passes = (struct passes){0};
    if (op_is_softmax(call->op))
        return softmax_plan(call, passes);
    planner_start(&planner, call, passes);
    for (int tensor = 0; tensor < TENSOR_COUNT && call_is_composite(call); tensor++)
        passes->packed |= (unsigned)(TENSORS[tensor].types != INTEGER_TYPES) << tensor;
    if (call_is_composite(call))
        plan_backward(&planner, is_derived(call, backend));
    else
        plan_plain(&planner);
    return planner.status;
}
