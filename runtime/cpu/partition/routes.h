/* The routes of groups that are being built. */
#ifndef STREW_RUNTIME_CPU_PARTITION_ROUTES_H
#define STREW_RUNTIME_CPU_PARTITION_ROUTES_H

#include "runtime/cpu/partition/sort.h"

/* The job's groups have their offsets by now. */
void routes_write(const struct job *job, const struct sorted *sorted);

#endif
