/* For tests of what lies behind the API. */
#ifndef STREW_TESTS_SUPPORT_LOWERED_H
#define STREW_TESTS_SUPPORT_LOWERED_H

#include "runtime/problem/problem.h"

/* The main problem of the call that a line spells. False if the line is refused. */
__attribute__((format(printf, 2, 3))) bool lowered_from(struct problem *problem, const char *format,
                                                        ...);

#endif
