/* Building the axes that a kernel walks along; kernel_templates/access/walk.cuh reads them. */
#ifndef STREW_RUNTIME_CUDA_SCHEDULE_WALK_H
#define STREW_RUNTIME_CUDA_SCHEDULE_WALK_H

#include "kernel_templates/abi/arguments.h"
#include "runtime/problem/problem.h"

/* A walk's rank never depends on the number of entries, so a plan's kernels fit its shorter runs.
 */
struct walk {
    int rank;
    uint64_t size;
    struct axis_argument axes[STREW_MAX_RANK + 3];
};

/* How a schedule's kernels count. */
struct units {
    int lanes;    /* elements in a pack */
    bool is_wide; /* offsets have 64 bits */
};

/* One set as it is. Like every walk, it has at least one axis. */
void walk_set(struct walk *walk, const struct dim_set *set, struct units units);

/* A set whose innermost dimension is cut into packs, and numbered in COLUMN_PACK. */
void walk_packs(struct walk *walk, const struct dim_set *set, struct units units);

/* Every pack of a scatter's out, in its memory order. */
void walk_cells(struct walk *walk, const struct problem *problem, struct units units);

/* Every pack of the gathered tensor, in its memory order. */
void walk_gathered(struct walk *walk, const struct problem *problem, struct units units);

/* Goes through the whole walk for the first `slab_packs` of each row, then for the next, and so on.
 */
void walk_cut_into_slabs(struct walk *walk, uint64_t slab_packs, struct units units);

/* Keeps the first of `parts` equal parts of each row, which must be a single axis. */
void walk_keep_first_part(struct walk *walk, int parts, struct units units);

/* Keys number the destinations of all batches. These two walk from an entry to the key of its
 * place 0, and from a key to its cell. */
void walk_entries(struct walk *walk, const struct problem *problem, struct units units);
void walk_destinations(struct walk *walk, const struct problem *problem, struct units units);
uint64_t keys_per_place(const struct problem *problem);

/* Every pack of `slots` rows, numbered in COLUMN_KEY, as if the rows lay `stride` packs apart in
 * out. */
void walk_slots(struct walk *walk, const struct problem *problem, struct units units,
                uint64_t slots, int64_t stride);

/* Sets the multiplier and the shift that divide by the extent. */
void prepare_division(struct axis_argument *axis, bool is_wide);

#endif
