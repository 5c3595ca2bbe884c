/* What the reference's gather and scatter share: the axes of a call, and where an entry leads. */
#ifndef STREW_TESTS_SUPPORT_REFERENCE_JOB_H
#define STREW_TESTS_SUPPORT_REFERENCE_JOB_H

#include "tests/support/reference.h"

enum { SKIPPED = -1 };

/* A call, with the table (the tensor that the index addresses) cut into three runs of axes:
 * `outer` ones, `addressed` ones, and the rest. The gathered tensor has `entry` axes in place of
 * the addressed ones. */
struct job {
    const strew_call *call;
    strew_options options;
    const strew_tensor *table;
    bool is_elements;
    bool is_nd;
    int outer;
    int addressed;
    int entry;
    int64_t *bags; /* with offsets: the place of each entry */
    struct reference_facts facts;
};

struct job job_of(const strew_call *call);

/* The place that the index's value at `at` names on an axis, or SKIPPED. */
int64_t reference_resolve(const strew_tensor *index, const int64_t *at,
                          const strew_index_rules *rules, int axis, int64_t extent,
                          struct reference_report *report);

/* Finds the table's cell for a point of the gathered tensor, unless its entry is skipped. */
bool job_find_cell(struct job *job, const int64_t *gathered, int64_t *cell);

void job_scatter(struct job *job);

#endif
