/* Wall-clock times of work that is queued back to back. */
#ifndef STREW_CLI_TIMING_H
#define STREW_CLI_TIMING_H

#include "cli/bound.h"

/* The median of five batches of about 20 ms each, after two calls to warm up. */
enum outcome time_call(const struct device *device, const strew_call *call, double *microseconds);
enum outcome time_formula(const struct bound *bound, double *microseconds);

/* The bytes that a large strew_copy reads and writes in a microsecond. */
enum outcome time_copy(const struct device *device, double *bytes_per_microsecond);

#endif
