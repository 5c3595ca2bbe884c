/* Softmax, its relatives and their gradients, as formulas. */
#ifndef STREW_API_LOWER_SOFTMAX_H
#define STREW_API_LOWER_SOFTMAX_H

#include "api/lower/lower.h"

strew_status softmax_plan(const struct checked_call *call, struct passes *passes);

#endif
