/* A formula as a list of passes: sorts, bare scatters and fused programs. They are the same for
 * every device, but for `adds_atomically` and `stores_entries`. */
#ifndef STREW_RUNTIME_FORMULA_PLAN_PLAN_H
#define STREW_RUNTIME_FORMULA_PLAN_PLAN_H

#include "runtime/formula/check/check.h"

/* Appends to the passes. Release them even after a failure. */
strew_status formula_plan(const struct formula_task *task, struct passes *passes);

/* The same for a graph that was built without a text. Of the task, only the options count. */
strew_status formula_plan_graph(const struct formula_task *task, struct graph *graph,
                                struct passes *passes);

#endif
