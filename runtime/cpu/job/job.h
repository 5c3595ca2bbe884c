/* One run of a problem, and sharing its work among threads. */
#ifndef STREW_RUNTIME_CPU_JOB_JOB_H
#define STREW_RUNTIME_CPU_JOB_JOB_H

#include <stdatomic.h>

#include "runtime/cpu/job/recipe.h"
#include "strew/config.h"

/* The back end's pool, or the host program's. */
struct team {
    strew_parallel_for_fn *parallel_for;
    void *user;
};

struct job {
    const struct recipe *recipe;
    const struct problem *problem;
    const struct buffers *buffers;
    struct team team;
    char *workspace; /* aligned to a cache line */
    char *spills;    /* NULL unless the recipe has them */
    int workers;     /* at most the recipe's */
    bool maps_out;   /* pages_prepare left `out` to its writers, who find its zeros in the cache */
    atomic_bool met_bad_index;
    _Atomic int64_t bad_source; /* the lowest entry with one, or INT64_MAX */
};

void job_note_bad_source(struct job *job, int64_t entry);

/* Items that run at the same time have different numbers in `worker`. */
typedef void item_fn(void *context, int64_t item, int worker);

/* Runs items 0 to count - 1. Each worker starts on a stretch of its own, so that what it fetches
 * ahead and the pages that it maps are its own too. Then it helps the others. */
void team_share(struct team team, int workers, item_fn *item, void *context, int64_t count);

static inline void job_share(const struct job *job, int workers, item_fn *item, void *context,
                             int64_t count) {
    team_share(job->team, workers, item, context, count);
}

/* The same for items that get smaller: each goes to whichever worker is free next. */
void job_share_in_turn(const struct job *job, int workers, item_fn *item, void *context,
                       int64_t count);

/* The items to cut work into, so that a worker that is slow or late holds up little of it. */
static inline int64_t items_for(int workers) {
    return workers > 1 ? (int64_t)workers * 8 : 1;
}

/* Gives all of a scatter's `out` its data or its fill. In place there is nothing to do. */
void job_start_out(const struct job *job);

static inline char *job_out(const struct job *job, int64_t offset) {
    return (char *)job->buffers->out + offset * job->recipe->element_size;
}

static inline const char *job_updates(const struct job *job, int64_t offset) {
    return (const char *)job->buffers->updates + offset * job->recipe->input_size;
}

/* Lays out a workspace: returns the offset of a new array, on cache lines of its own.
 * `*total` stops at INT64_MAX. */
static inline int64_t workspace_add(int64_t *total, int64_t count, int64_t size) {
    int64_t offset = *total;
    int64_t bytes = product_capped(divide_up(product_capped(count, size), CACHE_LINE), CACHE_LINE);
    *total = offset + least(bytes, INT64_MAX - offset);
    return offset;
}

#endif
