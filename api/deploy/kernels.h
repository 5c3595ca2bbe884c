/* The kernels of a call, as strew_compile lists them. */
#ifndef STREW_API_DEPLOY_COMPILE_H
#define STREW_API_DEPLOY_COMPILE_H

#include "runtime/cuda/tuning/catalog.h"
#include "strew/formula_text.h"

typedef strew_status catalog_add_fn(struct catalog *catalog, const struct problem *problem);

/* Adds each problem that the call lowers to. `flags` are those of strew_call_parse. */
strew_status catalog_add_call(struct catalog *catalog, const strew_call *call, unsigned flags,
                              catalog_add_fn *add);

/* The same for a formula, with its fused passes. */
strew_status catalog_add_formula(struct catalog *catalog, const strew_formula_call *call,
                                 catalog_add_fn *add);

#endif
