/* A scatter's gradients as the derivative of the formula that the scatter is. */
#ifndef STREW_API_LOWER_DERIVED_H
#define STREW_API_LOWER_DERIVED_H

#include "api/lower/planner.h"
#include "runtime/problem/backend.h"

/* Whether that keeps all that docs/training.md promises of the call, and gains by fusing. */
bool is_derived(const struct checked_call *call, const struct backend *backend);

/* Appends the passes for whichever the call wants of the updates' and the weights' gradients. */
void derive_gradients(struct planner *planner);

#endif
