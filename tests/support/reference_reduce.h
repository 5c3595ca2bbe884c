/* The reference's arithmetic: the value of one cell from its contributions. */
#ifndef STREW_TESTS_SUPPORT_REFERENCE_REDUCE_H
#define STREW_TESTS_SUPPORT_REFERENCE_REDUCE_H

#include "tests/support/number.h"

/* Any reduction but assign, of at least one update. `self` may be NULL. Overwrites `updates`. */
struct number reference_reduce(strew_dtype dtype, strew_reduce reduce, const struct number *self,
                               struct number *updates, int64_t count);

#endif
