/* Valid values for any call's index or offsets, and for its source_index. */
#ifndef STREW_CLI_RANDOM_INDEX_H
#define STREW_CLI_RANDOM_INDEX_H

#include "cli/distribution.h"

/* Starts as {0} but for any seed, and may be released whether or not it was made. */
struct random_index {
    uint64_t seed;
    char *span;      /* in host memory, laid out as layout_span says of the index or offsets */
    int64_t reached; /* how many of the addressed tensor's elements it reaches */
    char *source_span;
    int64_t source_reached; /* of the updates' elements */
};

/* `call` has been checked, and has options. The same arguments give the same values.
 * Whatever the distribution, offsets give even bags, and sources are uniform. */
enum outcome random_index_create(const strew_call *call, const struct distribution *distribution,
                                 struct random_index *index);
void random_index_release(struct random_index *index);

/* The tensor that a call's index addresses, and the first of the axes that it picks from. */
const strew_tensor *addressed_tensor(const strew_call *call);
int addressed_axis(const strew_call *call);

#endif
