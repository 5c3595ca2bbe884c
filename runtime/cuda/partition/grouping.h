/* The first half of the grouped strategy: find the groups, by a sort, by buckets or from offsets.
 */
#ifndef STREW_RUNTIME_CUDA_PARTITION_GROUPING_H
#define STREW_RUNTIME_CUDA_PARTITION_GROUPING_H

#include "runtime/cuda/partition/buckets.h"

struct grouping {
    struct groups_argument groups;
    struct sort_argument sort;
    struct pairs_argument spares[2];
    struct buckets_argument buckets;
};

/* Whether a group may be cut into pieces, which must then be joined. */
bool grouping_has_pieces(const struct problem *problem);

/* Those that grouping added to the schedule, ahead of any other. */
int grouping_kernel_count(const struct problem *problem, const struct schedule *schedule);

double grouping_time(const struct task *task, const struct bucketing *buckets);

/* Sets `schedule->keyed` to go with its `buckets`, and adds the kernels unless the problem brings
 * its groups, or they are built along with their routes. */
void grouping_prepare(const struct problem *problem, struct schedule *schedule);

void spec_define_key(struct kernel_spec *spec, const struct schedule *schedule);

/* `kept` are the arrays of prepared groups, to be built or read. */
void grouping_lay_out(const struct problem *problem, const struct schedule *schedule,
                      const struct groups *kept, struct carver *carver, struct grouping *grouping);

/* Buckets that are reduced where they are sorted only get as far as their split. */
strew_status grouping_enqueue(struct run *run, struct grouping *grouping);

#endif
