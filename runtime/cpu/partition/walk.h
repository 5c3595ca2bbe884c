/* Cutting a problem into regions, and walking a region's entries in an order that suits memory. */
#ifndef STREW_RUNTIME_CPU_PARTITION_WALK_H
#define STREW_RUNTIME_CPU_PARTITION_WALK_H

#include "runtime/cpu/partition/index.h"
#include "runtime/cpu/partition/spill.h"

struct region {
    struct range lines;
    struct range entries;
    struct range columns; /* of the row */
};

/* The number of parts along each side of a problem. */
struct regions {
    int64_t lines;
    int64_t entries;
    int64_t columns;
};

/* Aims at items_for(workers) regions. With `keep_entries`, no two of them share a cell. */
struct regions regions_make(const struct recipe *recipe, int workers, int64_t entries,
                            bool keep_entries);

static inline int64_t regions_count(const struct regions *regions) {
    return regions->lines * regions->entries * regions->columns;
}

struct region regions_at(const struct regions *regions, const struct job *job, int64_t i);

struct region_walk;

/* May change the chunk. Its offsets leave out the region's first column. */
typedef void chunk_fn(const struct region_walk *walk, struct chunk *chunk);

struct region_walk {
    struct job *job;
    struct region region;
    chunk_fn *consume;
    const void *context;
    /* If set, it takes the entries that it can in place of `consume`. */
    sweep_fn *sweep;
    const void *table;  /* what it works on */
    int64_t table_size; /* of an element there */
    void *tallies;
    int64_t tally_size;
    struct spill spill; /* of the rows whose offsets `consume` leaves in the chunk */
    /* Unless 0, these replace the table's strides, and lines count from the region's first. */
    int64_t line_stride;
    int64_t place_stride;
};

/* Each line's entries arrive in their order. */
void walk_run(const struct region_walk *walk);

/* Whether a walk over whole rows of the table could use that sweep, which may be NULL. */
bool walk_would_sweep(const struct problem *problem, const struct recipe *recipe, sweep_fn *sweep);

#endif
