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
    struct spill spill;
    struct sweep sweep;
};

void flow_start(struct flow *flow, struct job *job, struct region region, struct spill spill);

/* Lets the flow add weighted rows straight to a table of sums, where they are so short that lists
 * would cost more than the work. It then hands out only the entries that its sweep cannot take.
 * Rows lie `stride` apart, and `flags` may be NULL. */
void flow_allow_sweep(struct flow *flow, void *sums, int64_t stride, uint8_t *flags);

/* Takes the next entries of a line into the chunk, or returns false at the end. The caller may drop
 * some, and then lists the feed. */
bool flow_next(struct flow *flow);

/* Call it when the feed has gone to the rows at `base` plus `offsets` in the spill's table. */
void flow_spill(struct flow *flow, int64_t base, const int64_t *offsets);

#endif
