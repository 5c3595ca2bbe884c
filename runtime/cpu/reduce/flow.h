/* Feeding a region's entries in the index's order, for a recipe that `is_fed`. */
#ifndef STREW_RUNTIME_CPU_REDUCE_FLOW_H
#define STREW_RUNTIME_CPU_REDUCE_FLOW_H

#include "runtime/cpu/partition/walk.h"
#include "runtime/cpu/reduce/feed.h"

struct flow {
    struct strip strip; /* the line's whole rows */
    int64_t line;
    struct range rest; /* of the line's entries */
    struct region region;
    struct chunk chunk; /* its table holds the places */
    struct feed feed;
};

void flow_start(struct flow *flow, struct job *job, struct region region);

/* Takes the next entries of a line into the chunk, or returns false at the end. The caller may drop
 * some, and then lists the feed. */
bool flow_next(struct flow *flow);

#endif
