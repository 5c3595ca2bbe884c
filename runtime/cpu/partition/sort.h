/* A stable sort of the entries by place, in time that follows the entries and not the places. */
#ifndef STREW_RUNTIME_CPU_PARTITION_SORT_H
#define STREW_RUNTIME_CPU_PARTITION_SORT_H

#include "runtime/cpu/job/job.h"

/* Two arrays of problem_groups_dtype, as in struct groups. */
struct sorted {
    void *places;
    void *order;
    int64_t count;
    bool is_wide;
    /* Or, in place of the arrays: place p has the positions from offsets[p] up to offsets[p + 1],
     * and position i is entry first_entry + i. */
    const int64_t *offsets;
    int64_t place_count;
    int64_t first_entry;
};

static inline int64_t number_get(const void *numbers, int64_t i, bool is_wide) {
    return is_wide ? ((const int64_t *)numbers)[i] : ((const int32_t *)numbers)[i];
}

static inline void number_set(void *numbers, int64_t i, int64_t value, bool is_wide) {
    if (is_wide)
        ((int64_t *)numbers)[i] = value;
    else
        ((int32_t *)numbers)[i] = (int32_t)value;
}

static inline int64_t sorted_place(const struct sorted *sorted, int64_t i) {
    return number_get(sorted->places, i, sorted->is_wide);
}

/* The first position in `within` whose place is at least `place`, or its end. */
int64_t sorted_find(const struct sorted *sorted, struct range within, int64_t place);

/* The workspace of a sort by up to `workers` threads. Built groups lie outside it. */
int64_t sort_bytes(const struct problem *problem, const struct recipe *recipe, int workers);

/* Sorts the entries of one point of the batch. The result lies in the job's groups if it builds
 * those, else in `workspace`. A gather's are sorted by their places' highest bits alone. */
struct sorted sort_entries(struct job *job, int64_t batch, int workers, char *workspace);

#endif
