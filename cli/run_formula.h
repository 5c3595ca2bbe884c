/* strew run formula: a formula on .npy files and numbers. */
#ifndef STREW_CLI_RUN_FORMULA_H
#define STREW_CLI_RUN_FORMULA_H

#include "cli/command.h"

/* The first word is "formula". Of `options` it takes those that formulas have. */
enum outcome run_formula(const struct arguments *arguments, const strew_options *options);

#endif
