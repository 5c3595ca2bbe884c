/* From a checked call to the problems that carry it out. */
#ifndef STREW_API_LOWER_H
#define STREW_API_LOWER_H

#include "api/check.h"

/* A scatter that addresses only a corner of `out` first copies or fills all of it. */
enum { MAX_PROBLEMS = 2 };

strew_status call_lower(const struct checked_call *call, struct problem problems[MAX_PROBLEMS],
                        int *count);

/* The axis of the index that a shorter run cuts, or -1. In the gathered tensor it is first_axis. */
int call_leading_index_axis(const struct checked_call *call);

#endif
