/* The second half of the grouped strategy: reduce the groups that the first half finds. */
#ifndef STREW_RUNTIME_CUDA_STRATEGIES_REDUCING_H
#define STREW_RUNTIME_CUDA_STRATEGIES_REDUCING_H

#include "runtime/cuda/partition/grouping.h"

/* Its parts of the workspace. */
struct reducing {
    struct group_partials_argument partials;
    void *links;
};

enum cell_order reducing_order(const struct problem *problem, const struct gpu *gpu);

/* Each of these follows its namesake in grouping.h. */
void reducing_prepare(const struct problem *problem, const struct gpu *gpu,
                      struct schedule *schedule);
struct reducing reducing_lay_out(const struct problem *problem, const struct schedule *schedule,
                                 const struct grouping *grouping, struct carver *carver);
strew_status reducing_enqueue(struct run *run, struct grouping *grouping, struct reducing reducing);

#endif
