/* Planning a call or a formula for a rehearsal, which then points into what is staged. */
#ifndef STREW_API_DEPLOY_STAGING_H
#define STREW_API_DEPLOY_STAGING_H

#include "api/deploy/rehearsal.h"
#include "api/formula/plan.h"
#include "api/run/plan.h"

struct staged_call {
    struct checked_call checked;
    strew_plan *plan;
    struct arguments arguments;
};

/* Its arrays are by position, and the last two hold its outputs. */
struct staged_formula {
    strew_formula_plan *plan;
    const strew_binding *bindings[MOST_NAMES];
    strew_binding outputs[MOST_NAMES];
    strew_tensor tensors[MOST_NAMES];
};

/* `staged` and `rehearsal` start as {0}, but for the latter's runtime. Destroy the plan even after
 * a failure. */
strew_status stage_call(const strew_call *call, const struct settings *settings,
                        struct staged_call *staged, struct rehearsal *rehearsal);
strew_status stage_formula(const strew_formula_call *call, const struct settings *settings,
                           struct staged_formula *staged, struct rehearsal *rehearsal);

#endif
