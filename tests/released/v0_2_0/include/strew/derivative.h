/* The derivative of a formula, as another formula. docs/gradients.md defines it.
 *
 *     strew_formula *gradient;
 *     strew_formula_derive(step, bindings, NULL, &STREW_DERIVATIVE(.inputs = STREW_NAMES("x")),
 *                          &gradient);
 *     puts(strew_formula_text(gradient));    // grad_x = sum(grad_out[target] ..., by=source ...)
 */
#ifndef STREW_DERIVATIVE_H
#define STREW_DERIVATIVE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "formula.h"

/* Zero is the default of every field, and NULL stands for all defaults. */
typedef struct strew_derivative {
    size_t size; /* sizeof(strew_derivative) */
    /* Lists that end with NULL. By default the inputs are the float tensors and lists that the text
     * reads before it assigns them, and the outputs are the floats that it leaves for the caller.
     */
    const char *const *inputs;
    const char *const *outputs;
    bool forward; /* from the inputs' tangents to the outputs'. By default it is the reverse */
    const char *prefix; /* of the derivatives' names; by default "grad_", or forward "tangent_" */
} strew_derivative;

/* For C. */
#define STREW_DERIVATIVE(...) ((strew_derivative){.size = sizeof(strew_derivative), __VA_ARGS__})
#define STREW_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* No tensor is read, addresses may be NULL, and outputs may be left unbound. The result serves
 * other sizes too, unless an extent of the formula is 1 here and not there, or the reverse.
 *
 * Run it with the same options and bindings, holding what they held before the formula ran, and
 * with a tensor for each input's and output's derivative. It writes only those that it derives. */
STREW_API strew_status strew_formula_derive(const strew_formula *formula,
                                            const strew_binding *bindings,
                                            const strew_formula_options *options,
                                            const strew_derivative *wanted,
                                            strew_formula **derived);

/* Sets a bit for each position of strew_formula_name whose tensor a run would sort into groups.
 * Where a step and its derivative both would, `sort(by=...)` can hand that on. Every output must be
 * bound, and addresses may be NULL. */
STREW_API strew_status strew_formula_find_sorts(const strew_formula *formula,
                                                const strew_binding *bindings,
                                                const strew_formula_options *options,
                                                uint64_t *positions);

/* The same step for a batch of samples, as `vmap` needs it. `bindings` are those of one sample,
 * with every output. Run the result with one more axis, the last, on the tensors of `names` and on
 * all that are written. If an index would differ between samples, it is STREW_ERROR_UNSUPPORTED. */
STREW_API strew_status strew_formula_batch(const strew_formula *formula,
                                           const strew_binding *bindings,
                                           const strew_formula_options *options,
                                           const char *const *names, strew_formula **batched);

#endif
