/* Runs a trial on a device, and compares all that it did with what it should have done. */
#ifndef STREW_TESTS_FORMULA_RANDOM_CHECK_H
#define STREW_TESTS_FORMULA_RANDOM_CHECK_H

#include "tests/formula/random/trial.h"
#include "tests/support/rig.h"

struct outcome {
    const char *failure; /* or NULL */
    bool is_telling;     /* it wrote cells, and most of them had a value to compare with */
};

/* A deterministic trial also runs on `witness`, which must give the same bits. */
struct outcome trial_check(const struct trial *trial, const struct rig *rig,
                           const struct rig *witness);

#endif
