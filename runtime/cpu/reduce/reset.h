/* A reduction straight into `out` that leaves out a cell's own value must first reset the cells
 * that it reaches to the identity. With short rows, that pass costs as much as the reduction, so it
 * is avoided if it can be. */
#ifndef STREW_RUNTIME_CPU_REDUCE_RESET_H
#define STREW_RUNTIME_CPU_REDUCE_RESET_H

#include "runtime/cpu/job/job.h"

/* Whether some updates could need it. */
bool reset_may_be_needed(const struct problem *problem, const struct recipe *recipe);

/* Whether this job's do. May read them all. */
bool reset_is_needed(const struct job *job);

#endif
