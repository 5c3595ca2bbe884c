/* Cutting sorted entries into *runs*: up to RUN_LENGTH entries of one group. */
#ifndef STREW_RUNTIME_CPU_PARTITION_RUNS_H
#define STREW_RUNTIME_CPU_PARTITION_RUNS_H

#include "runtime/cpu/partition/sort.h"

enum {
    FOLD_ENTRIES = 512, /* the most that are reduced in one call of a loop */
    FOLD_RUNS = 128,    /* and the most runs */
};

/* The runs in hand. Run r has slot r, and the positions from bounds[r] up to bounds[r + 1]. */
struct runs {
    int64_t limit; /* of `count` */
    int64_t width; /* of a slot, or 0 if `slots` need not be listed */
    int64_t count;
    int64_t bounds[FOLD_RUNS + 1];
    int64_t places[FOLD_RUNS + 2]; /* run r's is at r + 1, between those of its neighbours */
    int64_t arrivals[FOLD_RUNS];
    int64_t slots[FOLD_ENTRIES]; /* an offset for each entry that arrives */
};

/* Takes as many whole runs as there is room for off the front of `range`, which is whole runs.
 * It must follow the runs in hand, unless their count is 0. */
void runs_cut(struct runs *runs, const struct sorted *sorted, struct range range);

static inline int64_t run_place(const struct runs *runs, int64_t r) {
    return runs->places[r + 1];
}

static inline bool run_is_first(const struct runs *runs, int64_t r) {
    return runs->places[r] != runs->places[r + 1];
}

static inline bool run_is_last(const struct runs *runs, int64_t r) {
    return runs->places[r + 2] != runs->places[r + 1];
}

/* The place and the positions of the group that holds `position`. */
int64_t group_place(const struct sorted *sorted, int64_t position);
struct range group_around(const struct sorted *sorted, int64_t position);

#endif
