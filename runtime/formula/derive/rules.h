/* The derivative of each operation and reduction, written as a formula. */
#ifndef STREW_RUNTIME_FORMULA_DERIVE_RULES_H
#define STREW_RUNTIME_FORMULA_DERIVE_RULES_H

#include "runtime/formula/derive/grouping.h"

/* `g` times the slope of an elementwise expression in one of its parts. It serves both modes. */
int times_slope(struct expressions *all, int expression, int part, int g);

/* A reduction, or the product within `*=`. */
struct reduction {
    enum function function;
    struct grouping grouping;
    int value;  /* with the shape of the entries */
    int result; /* with that of the groups, or of the entries for a softmax */
};

/* From the gradient of the result to that of the value. */
int pull_through_reduction(struct expressions *all, const struct reduction *reduction, int g);
/* From the tangent of the value to that of the result. */
int push_through_reduction(struct expressions *all, const struct reduction *reduction, int t);

#endif
