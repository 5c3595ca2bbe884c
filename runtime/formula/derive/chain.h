/* The chain rule, in both directions. */
#ifndef STREW_RUNTIME_FORMULA_DERIVE_CHAIN_H
#define STREW_RUNTIME_FORMULA_DERIVE_CHAIN_H

#include "runtime/formula/derive/expression.h"

/* `derivatives` has an element for each of the first `count` expressions. A derivative has the rank
 * of its value, but may be left to broadcast. */

/* From the inputs' tangents to all others. */
void chain_forward(struct expressions *all, int count, int *derivatives);

/* From the outputs' gradients to those of what `is_input` marks. It marks all that depends on
 * those. */
void chain_in_reverse(struct expressions *all, int count, bool *is_input, int *derivatives);

#endif
