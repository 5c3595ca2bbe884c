/* One random case: a call, its operands in host memory, and the way to make it. */
#ifndef STREW_TESTS_CONFORMANCE_TRIAL_H
#define STREW_TESTS_CONFORMANCE_TRIAL_H

#include <stdio.h>

#include "tests/conformance/array.h"
#include "tests/conformance/profile.h"

struct trial_id {
    uint64_t seed;
    int family;
    int number;
};

enum trial_operand {
    TRIAL_OUT,
    TRIAL_DATA,
    TRIAL_INDEX,
    TRIAL_UPDATES,
    TRIAL_OFFSETS,
    TRIAL_SOURCE,
    TRIAL_WEIGHTS,
    TRIAL_ARG,
    TRIAL_COUNT,
    TRIAL_OPERANDS
};

enum trial_way {
    WAY_DIRECT,
    WAY_DIRECT_WITH_WORKSPACE,
    WAY_PLAN,
    WAY_PLAN_WITH_WORKSPACE,
    WAY_COUNT
};

/* The table has outer, addressed and inner axes, in that order. The gathered tensor has entry axes
 * in place of the addressed ones. */
enum axis_role { AXES_OUTER, AXES_ADDRESSED, AXES_ENTRY, AXES_INNER, AXIS_ROLES };

struct axes {
    int rank;
    uint32_t units; /* a bit for each axis whose extent is 1 throughout the family */
    int64_t shape[STREW_MAX_RANK];
};

struct trial {
    const struct profile *profile;
    struct trial_id id;
    /* `form` makes the choices that a family shares, so how much is drawn from it must never
     * depend on `luck`, which makes the others. */
    struct rng form;
    struct rng luck;

    strew_op op;
    unsigned extras;
    strew_dtype dtype;
    strew_dtype input_dtype; /* of a gather's data or a scatter's updates */
    strew_dtype index_dtype; /* or of the offsets */
    strew_dtype source_dtype;
    strew_dtype weights_dtype;
    strew_options options; /* without the tensors */
    struct axes axes[AXIS_ROLES];
    struct array arrays[TRIAL_OPERANDS];
    bool in_place;
    bool has_data;
    bool wide_offsets;
    int block_threads;
    bool with_groups;
    bool rebuilds_groups;
    enum trial_way way;
    int64_t length; /* of a shorter run or rebuild; negative for a whole one */
    size_t guard;   /* bytes around each block; without any, a sanitizer sees stray reads too */
};

void trial_create(struct trial *trial, const struct profile *profile, struct trial_id id);
void trial_destroy(struct trial *trial, const struct rig *rig);
void trial_describe(const struct trial *trial, FILE *file);

/* The steps of trial_create that have files of their own. */
void trial_draw_extras(struct trial *trial, struct rng decks);
void trial_draw_shapes(struct trial *trial);
void trial_draw_index(struct trial *trial);
void trial_draw_offsets(struct trial *trial);
void trial_draw_source(struct trial *trial);
void trial_draw_values(struct trial *trial);

static inline bool trial_is(const struct trial *trial, uint32_t ops) {
    return ops & ONLY(trial->op);
}

static inline bool trial_has(const struct trial *trial, unsigned extras) {
    return trial->extras & extras;
}

static inline bool trial_writes(enum trial_operand operand) {
    return operand == TRIAL_OUT || operand == TRIAL_ARG || operand == TRIAL_COUNT;
}

/* A custom reduction that computes the trial's sum or product. False if there is none. */
bool trial_reducer(const struct trial *trial, strew_reducer *reducer);

const char *trial_operand_name(enum trial_operand operand);

/* Picks a member of a set as from a shuffled deck, so that few families cover all of it. */
int trial_deal(const struct trial *trial, struct rng shuffle, uint32_t set);

/* The number of points of the axes that have a role. */
int64_t trial_count(const struct trial *trial, enum axis_role role);

/* The index's first entry axis. */
static inline int trial_entry_axis(const struct trial *trial) {
    return trial_is(trial, ELEMENT_FORMS | ND_FORMS) ? trial->axes[AXES_OUTER].rank : 0;
}

#endif
