/* Resolving index values into offsets, a chunk at a time. Only this part knows the index rules. */
#ifndef STREW_RUNTIME_CPU_PARTITION_INDEX_H
#define STREW_RUNTIME_CPU_PARTITION_INDEX_H

#include "runtime/base/bad_index.h"
#include "runtime/cpu/job/job.h"

/* Enough to hide the cost of a call, and few enough to stay in the first-level cache. */
enum { CHUNK = 256 };

enum { PLACE_SKIPPED = -1, PLACE_BAD = -2 };

/* Resolved entries. Offsets count elements. */
struct chunk {
    int64_t count;
    int64_t skipped_count;
    int64_t table[CHUNK];
    int64_t gathered[CHUNK];
    int64_t skipped[CHUNK]; /* offsets in the gathered operand */
};

static inline void chunk_clear(struct chunk *chunk) {
    chunk->count = 0;
    chunk->skipped_count = 0;
}

static inline int64_t chunk_room(const struct chunk *chunk) {
    return CHUNK - chunk->count - chunk->skipped_count;
}

/* Evenly spaced entries. An entry's offset in the table is its term of `table` plus its place's. */
struct entries {
    int64_t count;
    struct series index;
    struct series table;
    struct series gathered;
    int64_t place_stride; /* 0: places lie as they do in the problem's table */
};

/* The chunk must have room. A bad value only sets `met_bad_index`. */
void chunk_add(struct chunk *chunk, struct job *job, const struct entries *entries);

/* The same as places, of at most CHUNK entries. Those left out are PLACE_SKIPPED. */
void places_resolve(struct job *job, const struct entries *entries, int64_t *places);

/* Adds entries of the index at that offset as their places and their own numbers. */
void chunk_add_places(struct chunk *chunk, struct job *job, int64_t index_offset,
                      struct range entries);

/* Whether a sweep can read this index, and if so which values it may take. */
bool index_can_sweep(const struct problem *problem, struct plain *plain);

/* Searches the whole index for the bad value at the lowest position, which spares the threads from
 * keeping track. Fills in all of `bad` but `call`, or returns false if there is none. */
bool index_find_bad(const struct problem *problem, const void *index, struct bad_index *bad);

/* Widens integers to 64 bits. A u64 keeps its bits. */
void integers_load(strew_dtype dtype, const void *integers, struct series at, int64_t count,
                   int64_t *values);
void integers_pick(strew_dtype dtype, const void *integers, const int64_t *offsets, int64_t count,
                   int64_t *values);

/* Resolves the source's values at those offsets to places in the updates, PLACE_SKIPPED or
 * PLACE_BAD. Returns whether all are places. */
bool sources_resolve(const struct problem *problem, const void *source, const int64_t *offsets,
                     int64_t count, int64_t *places);

/* The usual case, in one vector loop: consecutive entries of a packed i32 or i64 source with every
 * value in range. Lists their numbers and their offsets in the updates, or else returns false. */
bool sources_pair(const struct job *job, struct range range, int64_t *entries, int64_t *updates);

/* The report of an entry's bad source, all but `call`. */
struct bad_index source_describe(const struct problem *problem, const void *source, int64_t entry);

#endif
