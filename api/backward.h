/* The gradients of gathers and scatters. */
#ifndef STREW_API_BACKWARD_H
#define STREW_API_BACKWARD_H

#include "api/sequence.h"

/* Adds the gradients to a call that has passed its forward check, a softmax's too. */
strew_status backward_check(const strew_call *call, struct checked_call *checked);

strew_status backward_compose(const struct checked_call *call, struct sequence *sequence);

#endif
