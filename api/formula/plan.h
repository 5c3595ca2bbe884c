/* A checked formula, with a step for each of its passes. */
#ifndef STREW_API_FORMULA_PLAN_H
#define STREW_API_FORMULA_PLAN_H

#include "api/formula/call.h"
#include "api/runtime/runtime.h"
#include "runtime/formula/plan/plan.h"
#include "runtime/labels/label.h"

struct strew_formula_plan {
    strew_runtime *runtime;
    struct checked_formula *call; /* its formula and its other names may be gone */
    struct passes passes;
    bool finds_addresses;
    struct label label; /* as in strew_plan */
};

/* The passes for a device under those settings. Release them even after a failure. */
strew_status formula_passes_make(struct checked_formula *call, const struct device *device,
                                 const struct settings *settings, struct passes *passes);

/* As plan_draft. */
strew_status formula_plan_draft(strew_runtime *runtime, const strew_formula_call *call,
                                const struct settings *settings, strew_formula_plan **plan);

/* Under the runtime's settings, and for any manifest. `room` is as for plan_create_within. */
strew_status formula_plan_create(strew_runtime *runtime, const strew_formula_call *call,
                                 size_t room, strew_formula_plan **plan);

/* `bindings` are by position, and NULL for a name that has none. `options` gives the workspace. */
strew_status formula_plan_run_bound(const strew_formula_plan *plan, strew_stream *stream,
                                    const strew_binding *const *bindings,
                                    const strew_formula_options *options);

#endif
