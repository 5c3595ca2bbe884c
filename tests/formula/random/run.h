/* Takes a trial to a device, runs it there, and brings its memory back. */
#ifndef STREW_TESTS_FORMULA_RANDOM_RUN_H
#define STREW_TESTS_FORMULA_RANDOM_RUN_H

#include "tests/formula/random/trial.h"
#include "tests/support/rig.h"

struct run {
    const char *failure;                                       /* or NULL */
    const char *report;                                        /* of a bad index, or NULL */
    unsigned char *after[STREW_FORMULA_MAX_NAMES][MAX_TABLES]; /* the bytes of each block */
};

/* It lasts until arena_clear. */
struct run *trial_run(const struct trial *trial, const struct rig *rig);

#endif
