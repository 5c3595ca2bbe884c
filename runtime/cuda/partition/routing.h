/* The routes of groups that are being built. Each of these follows its namesake in grouping.h, and
 * does nothing for a problem without routes. */
#ifndef STREW_RUNTIME_CUDA_PARTITION_ROUTING_H
#define STREW_RUNTIME_CUDA_PARTITION_ROUTING_H

#include "runtime/cuda/partition/grouping.h"

void routing_prepare(const struct problem *problem, struct schedule *schedule);

/* Returns the scratch that routing_enqueue takes. */
void *routing_lay_out(const struct problem *problem, const struct schedule *schedule,
                      struct carver *carver);

strew_status routing_enqueue(struct run *run, struct groups_argument *groups, void *scratch);

#endif
