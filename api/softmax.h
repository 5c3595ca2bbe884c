/* Softmax, log-softmax and logsumexp, forward and backward. */
#ifndef STREW_API_SOFTMAX_H
#define STREW_API_SOFTMAX_H

#include "api/sequence.h"

strew_status softmax_check(const strew_call *call, struct checked_call *checked);
strew_status softmax_compose(const struct checked_call *call, struct sequence *sequence);

#endif
