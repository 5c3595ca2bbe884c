/* The bucket partition, which stands in for the sort of grouping.h where destinations are not too
 * many. Tiles of the entries are split by bucket, and a block then sorts each bucket. Hot ones are
 * shared out in parts, so that no skew slows it much. */
#ifndef STREW_RUNTIME_CUDA_PARTITION_BUCKETS_H
#define STREW_RUNTIME_CUDA_PARTITION_BUCKETS_H

#include "runtime/cuda/schedule/launch.h"

/* Its kernels come first in a schedule. The last is missing if another reduces the buckets. */
enum { BUCKET_SPLIT, BUCKET_PARTS, BUCKET_ORDER };

/* `has_inner_rows` tells that threads can go through the cells row by row. */
struct bucketing buckets_choose(const struct problem *problem, const struct gpu *gpu,
                                bool has_inner_rows);

/* Whether the kernel for parts reduces them, as they need no sorting. */
static inline bool buckets_are_runs(const struct bucketing *bucketing) {
    return bucketing->carries && bucketing->places == 1;
}

/* Without any reduction. */
double buckets_time(const struct task *task, const struct bucketing *bucketing);

/* Adds the kernels that sort. */
void buckets_prepare(const struct problem *problem, struct schedule *schedule);

/* Adds one in which a block sorts a bucket. */
struct kernel_spec *buckets_add_kernel(struct schedule *schedule, const char *name,
                                       const struct problem *problem, unsigned takes);

struct buckets_argument buckets_lay_out(const struct problem *problem,
                                        const struct bucketing *bucketing, struct carver *carver);

/* With a block for each bucket. */
struct grid buckets_grid(const struct bucketing *bucketing);

strew_status buckets_enqueue_split(struct run *run, struct buckets_argument *buckets,
                                   struct groups_argument *groups);

/* Call it after the kernel that has found the hot buckets. */
strew_status buckets_enqueue_parts(struct run *run, struct buckets_argument *buckets,
                                   struct groups_argument *groups);

#endif
