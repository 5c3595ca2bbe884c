/* What the reductions mean, for one group of cells. */
#ifndef STREW_TESTS_FORMULA_RANDOM_FOLD_H
#define STREW_TESTS_FORMULA_RANDOM_FOLD_H

#include "tests/formula/random/value.h"

enum fold {
    FOLD_SUM,
    FOLD_PROD,
    FOLD_MIN,
    FOLD_MAX,
    FOLD_ARGMIN,
    FOLD_ARGMAX,
    FOLD_COUNT,
    FOLD_MEAN, /* from here on the result is a float */
    FOLD_VAR,
    FOLD_STD,
    FOLD_LOGSUMEXP,
    FOLD_SOFTMAX, /* these two have a result for each member */
    FOLD_LOG_SOFTMAX,
};

struct member {
    struct cell cell;
    int64_t entry; /* what argmin and argmax give */
    int64_t at;    /* where the cell came from */
};

struct group {
    enum type type;
    int64_t count;
    struct member *members; /* in the order of their entries */
};

const char *fold_name(enum fold fold);
enum type fold_type(enum fold fold, enum type of);

/* Sorts the cells of `value` into groups, each by its element of `homes`, where -1 is none. */
struct group *groups_collect(struct value value, const int64_t *homes, const int64_t *entries,
                             int64_t group_count);

struct cell fold_group(enum fold fold, struct group group, int ddof);

/* Writes results[member.at] for each member. */
void normalise_group(enum fold fold, struct group group, struct cell *results);

#endif
