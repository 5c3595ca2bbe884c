/* The bindings of a formula on the host, with every float an f64. They last until arena_clear. */
#ifndef STREW_TESTS_FORMULA_DERIVATIVES_STATE_H
#define STREW_TESTS_FORMULA_DERIVATIVES_STATE_H

#include "tests/formula/random/trial.h"
#include "tests/support/rig.h"

struct variable {
    const char *name;
    strew_scalar number;
    strew_dtype dtype;
    struct shape shape; /* of all the rows of a list */
    int table_count;
    int64_t lengths[MAX_TABLES];
    bool is_groups;
    int64_t destinations;
    void *elements; /* packed */
};

struct state {
    int count;
    struct variable variables[4 * STREW_FORMULA_MAX_NAMES];
    strew_formula_options options;
};

/* Its floats are moved a little, away from the kinks that round values lie on. */
struct state *state_of_trial(const struct trial *trial, struct rng *rng);
struct state *state_copy(const struct state *state);

struct variable *state_find(const struct state *state, const char *name);

/* Adds a tensor of floats in [-1, 1), unless there is one of that name. */
struct variable *state_add_noise(struct state *state, const char *name, struct shape shape,
                                 struct rng *rng);

/* Calls `use` with the state on the device, and returns what it has become, or NULL if `use` or the
 * stream fails. */
struct state *state_on_device(const struct state *state, const struct rig *rig,
                              strew_status (*use)(const strew_binding *, void *), void *context);

struct state *state_after(const struct state *state, const struct rig *rig,
                          const strew_formula *formula);

#endif
