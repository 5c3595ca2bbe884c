/* Keeping long f32 sums accurate where updates are added one by one.
 *
 * Each addition errs in proportion to the total so far. So about every thousandth entry, the row
 * that it reached is moved to a list and starts again from zero. The more entries a row gets, the
 * more often that happens, and nothing has to count them. The list is added back at the end. */
#ifndef STREW_RUNTIME_CPU_PARTITION_SPILL_H
#define STREW_RUNTIME_CPU_PARTITION_SPILL_H

#include "runtime/cpu/job/job.h"

struct spill {
    float *table;
    int64_t parts; /* the floats of an element */
    int64_t width; /* of a row, in floats */
    int64_t count;
    int64_t *offsets; /* NULL if the job needs no spill */
    float *rows;
    uint32_t random;
    int64_t due; /* for a flow: the entries up to the next spill */
};

/* For one worker, or 0 if the problem's sums cannot drift. */
int64_t spill_bytes(const struct problem *problem, const struct recipe *recipe);

/* An empty list for rows of `width` accumulators. */
struct spill spill_start(const struct job *job, int64_t worker, void *table, int64_t width);

/* The entries up to the next one whose row is moved, and including it. */
int64_t spill_gap(struct spill *spill);

void spill_take(struct spill *spill, const int64_t *offsets, int64_t count);

/* Adds the list back, which empties it. */
void spill_return(struct spill *spill);

#endif
