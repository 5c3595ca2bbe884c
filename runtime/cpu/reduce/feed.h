/* The load: rows of the updates, picked by any source, converted, and multiplied by any weights. */
#ifndef STREW_RUNTIME_CPU_REDUCE_FEED_H
#define STREW_RUNTIME_CPU_REDUCE_FEED_H

#include "runtime/cpu/partition/index.h"
#include "runtime/cpu/partition/runs.h"

/* One block of columns in one repeat. A row of its accumulators fits a stage. */
struct strip {
    struct job *job;
    int64_t width;
    int64_t offset[COLUMN_COUNT]; /* of its first column, with the batch's */
};

/* The entries that are listed beyond the runs in hand, so that fetching never pauses. */
enum { FEED_AHEAD = 64, FEED_ROOM = FOLD_ENTRIES + FEED_AHEAD };

struct feed {
    int64_t count;
    int64_t listed;         /* those, and any that lie ahead */
    const int64_t *lengths; /* of its runs; NULL if it is in the index's order */
    const int64_t *entries; /* their numbers */
    const int64_t *updates; /* offsets */
    int64_t entry_room[FEED_ROOM];
    int64_t update_room[FEED_ROOM];
};

/* Lists the entries of the runs. Those whose source is skipped are left out, and are taken off the
 * runs' slots and arrivals. */
void feed_list(struct feed *feed, const struct strip *strip, const struct sorted *sorted,
               struct runs *runs);

/* Lists a chunk of chunk_add_places. The entries whose source is skipped leave its places too. */
void feed_list_chunk(struct feed *feed, struct job *job, struct chunk *chunk);

/* Entry i goes to the row at to[i]. `winners` lies as the accumulators do, if there is an arg. */
void feed_accumulate(const struct feed *feed, const struct strip *strip, char *accumulators,
                     int64_t *winners, const int64_t *to);

/* Entry i replaces the row of out at to[i]. */
void feed_assign(const struct feed *feed, const struct strip *strip, const int64_t *to,
                 unsigned hints);

/* Whether feed_accumulate takes whole runs in registers. It then needs their lengths, not `to`. */
static inline bool strip_takes_runs(const struct strip *strip) {
    const struct recipe *recipe = strip->job->recipe;
    /* Sorted places are cut into runs without a branch, which single elements gain more from. */
    bool suits =
        strip->width >= MIN_RUN_WIDTH || (strip->width == 1 && strip->job->problem->type.offsets);
    return recipe->arithmetic.runs && suits && recipe->row.stride[OPERAND_WEIGHTS] == 0;
}

static inline char *strip_out(const struct strip *strip) {
    return job_out(strip->job, strip->offset[OPERAND_OUT]);
}

#endif
