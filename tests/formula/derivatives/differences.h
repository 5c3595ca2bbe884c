/* Checks of what is derived from a formula, against that formula on the CPU. */
#ifndef STREW_TESTS_FORMULA_DERIVATIVES_DIFFERENCES_H
#define STREW_TESTS_FORMULA_DERIVATIVES_DIFFERENCES_H

#include "tests/formula/derivatives/state.h"

struct examiner {
    const struct rig *rig; /* for what is derived */
    const struct rig *cpu;
    struct rng rng;
    const char *failure;
    int compared[3]; /* by the order: how many formulas had slopes that are not 0 to compare */
    int batched;
};

/* Tangents must match finite differences, and gradients must be their transpose. With an `order` of
 * 1, the same follows for the gradient's own derivatives. */
void examine_derivatives(struct examiner *examiner, const strew_formula *formula,
                         const struct state *state, int order);

/* Two samples in one call must give what each gives alone. */
void examine_batch(struct examiner *examiner, const strew_formula *formula,
                   const struct state *state);

#endif
