/* The reference's arithmetic: the value of one cell from its contributions. */
#ifndef STREW_TESTS_SUPPORT_REFERENCE_REDUCE_H
#define STREW_TESTS_SUPPORT_REFERENCE_REDUCE_H

#include "tests/support/number.h"

/* A contribution, or the room that one with a skipped source keeps. */
struct slot {
    bool is_filled;
    int64_t ordinal; /* in a result of min or max, the winner's */
    struct number value;
};

struct number reference_multiply(strew_dtype dtype, struct number a, struct number b);

/* Any reduction but assign, of at least one filled slot. Overwrites `slots`. */
struct slot reference_reduce(strew_dtype dtype, strew_reduce reduce, struct slot self,
                             struct slot *slots, int64_t count);

#endif
