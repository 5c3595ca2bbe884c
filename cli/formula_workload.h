/* A formula with random inputs on a device, ready to run. */
#ifndef STREW_CLI_FORMULA_WORKLOAD_H
#define STREW_CLI_FORMULA_WORKLOAD_H

#include "cli/bound.h"
#include "cli/distribution.h"

/* Every device gets the same values. Destinations follow the distribution and sources are uniform.
 * Nothing says what an index that is computed may hold, so bad ones wrap instead of failing. */
enum outcome formula_workload_create(const struct device *device, const strew_formula_call *call,
                                     const struct distribution *distribution, struct bound *bound);

/* Puts the tensors back as they were made, runs the formula once and waits. */
enum outcome formula_workload_run_afresh(const struct bound *bound, const strew_formula_call *call,
                                         const struct distribution *distribution);

/* Fails if an output differs from that of the same workload on the CPU by more than rounding. */
enum outcome formula_workload_compare(const struct bound *bound, const struct bound *on_cpu);

/* Each tensor once, or twice if it is both read and written. */
int64_t formula_bytes(const strew_formula_call *call);

#endif
