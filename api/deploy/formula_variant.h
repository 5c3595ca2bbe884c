/* A formula's call at other sizes and alignments. Nothing says which extents belong together, so
 * those that are equal change together, and those of 1 stay. */
#ifndef STREW_API_DEPLOY_FORMULA_VARIANT_H
#define STREW_API_DEPLOY_FORMULA_VARIANT_H

#include "api/call/view.h"
#include "strew/formula_text.h"

/* It points into itself, so it must not be copied. */
struct formula_variant {
    strew_formula_call call;
    const strew_formula_call *original;
    strew_binding bindings[STREW_FORMULA_MAX_NAMES + 1];
    int64_t destinations[STREW_FORMULA_MAX_NAMES];
    size_t count;       /* of all tensors, and of each of the next three */
    struct view *views; /* the original's */
    struct view *drawn;
    strew_tensor *tensors;
};

/* `original` is from strew_formula_call_parse. Release the variant even after a failure. */
strew_status formula_variant_start(const strew_formula_call *original,
                                   struct formula_variant *variant);
void formula_variant_release(struct formula_variant *variant);

/* As variant_make. The formula's check refuses many, such as those that change a size in the text.
 */
void formula_variant_make(uint64_t number, int64_t max_elements, struct formula_variant *variant);

#endif
