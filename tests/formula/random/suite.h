/* Runs the random formulas of one profile on one device.
 *
 *   STREW_TEST_CASE=host/scatters/1/7   runs only that formula, as a failure spells it
 *   STREW_TEST_SEED=2                   draws other formulas
 *   STREW_TEST_SCALE=0.1                multiplies their number; STREW_TEST_LONG=1 stands for 16 */
#ifndef STREW_TESTS_FORMULA_RANDOM_SUITE_H
#define STREW_TESTS_FORMULA_RANDOM_SUITE_H

#include "tests/formula/random/trial.h"
#include "tests/support/rig.h"

void suite_run(enum rig_kind kind, double cases, struct profile profile);

#endif
