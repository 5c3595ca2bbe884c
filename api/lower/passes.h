/* The passes that carry out a call. */
#ifndef STREW_API_LOWER_PASSES_H
#define STREW_API_LOWER_PASSES_H

#include "api/lower/lower.h"
#include "runtime/problem/backend.h"

/* Release them even after a failure. */
strew_status passes_make(const struct checked_call *call, const struct backend *backend,
                         struct passes *passes);

#endif
