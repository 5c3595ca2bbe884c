/* From a formula and its bindings to the text of its derivative, or of its batched form. */
#ifndef STREW_RUNTIME_FORMULA_DERIVE_H
#define STREW_RUNTIME_FORMULA_DERIVE_H

#include "runtime/formula/check/check.h"
#include "strew/derivative.h"

/* The task must allow unbound outputs. Release `*text` with free(). */
strew_status formula_derive(const struct formula_task *task, const strew_derivative *wanted,
                            char **text);

strew_status formula_batch(const struct formula_task *task, const char *const *names, char **text);

#endif
