/* From a checked gather or scatter to the problems that carry it out. */
#ifndef STREW_API_LOWER_H
#define STREW_API_LOWER_H

#include "api/check.h"

/* A scatter that addresses only a corner of `out` first copies or fills all of it. */
enum { MAX_PROBLEMS = 2 };

strew_status call_lower(const struct checked_call *call, struct problem problems[MAX_PROBLEMS],
                        int *count);

/* The two that it picks from. The first copies or fills all of out: a scatter of no entries into
 * one place. The second moves the entries, and may have empty sets. */
strew_status call_lower_start(const struct checked_call *call, struct problem *problem);
strew_status call_lower_main(const struct checked_call *call, struct problem *problem);

strew_status lower_fill(strew_scalar fill, strew_dtype dtype, struct problem *problem);

#endif
