/* Accumulators for every cell of a band of lines, with a tally of the updates that reached each
 * row. A sheet takes the updates in the index's order, and then writes `out` once. */
#ifndef STREW_RUNTIME_CPU_REDUCE_SHEET_H
#define STREW_RUNTIME_CPU_REDUCE_SHEET_H

#include "runtime/cpu/job/job.h"

struct sheet {
    struct job *job;
    int64_t slot;
    struct range lines;
    int64_t line_stride; /* in rows; the order is that of `out` */
    int64_t place_stride;
    char *accumulators;
    int64_t *winners; /* for an arg; they lie as the accumulators do */
    void *tallies;    /* an int64_t count for a mean or a count, else a uint8_t flag */
};

/* Whether reducing into so many sheets at random is faster than sorting first. */
bool sheets_beat_sorting(const struct recipe *recipe, int64_t count);

/* The workspace for one sheet of `band` lines. */
int64_t sheet_bytes(const struct recipe *recipe, int64_t band);

/* The workspace's sheet number `slot`, for band number `i` of the lines. */
struct sheet sheet_at(struct job *job, int64_t band, int64_t slot, int64_t i);

/* Copies a scatter's `data` to `out`, where sheets expect it. They write a fill themselves. */
void sheets_prepare(const struct job *job);

/* Starts afresh and reduces those entries. A band's first sheet takes in the cells' own values. */
void sheet_reduce(const struct sheet *sheet, struct range entries, bool is_first);

/* Adds the same band's `other`, at some of the places. */
void sheet_merge(const struct sheet *sheet, const struct sheet *other, struct range places);

void sheet_write(const struct sheet *sheet, struct range places);

#endif
