/* A random formula with its bindings, its options and the results that it must give. */
#ifndef STREW_TESTS_FORMULA_RANDOM_TRIAL_H
#define STREW_TESTS_FORMULA_RANDOM_TRIAL_H

#include <stdio.h>

#include "tests/formula/random/block.h"

enum { MAX_TABLES = 4 };

/* What the first statement is built around. */
enum theme { ANYTHING, ARITHMETIC, SUBSCRIPTS, ALONG_AXES, BY_GROUPS, SCATTERS, UNIQUE_ROWS };

struct profile {
    const char *name;
    enum theme theme;
    int depth;          /* of expressions, at most */
    int statements;     /* that write tensors, at most */
    int64_t long_group; /* unless 0, groups are to be longer than this */
    bool deterministic; /* always, and not just now and then */
};

enum role {
    ROLE_TENSOR,
    ROLE_INDEX,
    ROLE_GROUPS, /* prepared from the index in its block */
    ROLE_OFFSETS,
    ROLE_TABLES,
    ROLE_NUMBER,
    ROLE_TEMPORARY
};

enum order { ANY_ORDER, RISING, DISTINCT };

struct name {
    enum role role;
    struct value value;              /* after the statements so far; its text is the name */
    struct block blocks[MAX_TABLES]; /* before the first statement */
    int block_count;
    bool is_written;
    bool is_hidden; /* from the search for a name to read again */

    /* Of an index or groups. */
    int64_t extent;
    enum order order;
    bool has_size; /* the text has said it */
};

struct trial {
    struct rng rng;
    const struct profile *profile;
    const char *text;
    struct name names[STREW_FORMULA_MAX_NAMES];
    int name_count;
    strew_formula_options options;
    bool is_planned;
    bool is_split; /* among the CPU's threads, however small */
    bool has_wide_offsets;

    int64_t extents[4]; /* few, so that shapes meet again */
    bool has_bad_indices;
    bool has_special_values;

    /* An index is checked only where its value is used, so these two can differ. */
    bool may_report;
    bool must_report;
    int64_t longest_group;
};

/* It lasts until arena_clear. */
struct trial *trial_create(const struct profile *profile, struct rng rng);

void trial_describe(const struct trial *trial, FILE *file);

#endif
