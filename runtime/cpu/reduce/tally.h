/* Writing the outputs `arg` and `count`. */
#ifndef STREW_RUNTIME_CPU_REDUCE_TALLY_H
#define STREW_RUNTIME_CPU_REDUCE_TALLY_H

#include "runtime/cpu/reduce/feed.h"

/* Gives every cell of both what it has if no update reaches it. */
void tallies_start(const struct job *job);

/* The strip's row of `arg` at a place, from entries' ordinals that lie `step` apart. */
void tally_winners(const struct strip *strip, int64_t place, const int64_t *winners, int64_t step);

/* Adds to all of `count` at a place. Cells share counts, so only a batch's first strip may call
 * this. */
void tally_arrivals(const struct strip *strip, int64_t place, int64_t arrivals);

static inline const struct mover *tally_mover(const struct job *job) {
    return &job->recipe->loops->movers[__builtin_ctz(sizeof(int64_t))];
}

#endif
