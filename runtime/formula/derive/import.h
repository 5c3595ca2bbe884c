#ifndef STREW_RUNTIME_FORMULA_DERIVE_IMPORT_H
#define STREW_RUNTIME_FORMULA_DERIVE_IMPORT_H

#include "runtime/formula/derive/expression.h"

/* Checks the task's formula, and gives each name's value ahead of the first statement and after the
 * last. That of a list is its stacked rows, which only its derivative's name can stand for. */
strew_status import_formula(const struct formula_task *task, struct expressions *all,
                            int first[MOST_NAMES], int last[MOST_NAMES]);

/* Adds a bit for each of the words, which end with NULL or are NULL. It must be `allowed`, as
 * `need` says. */
strew_status choose_names(const struct syntax *syntax, const char *const *words, uint64_t allowed,
                          const char *need, uint64_t *chosen);

#endif
