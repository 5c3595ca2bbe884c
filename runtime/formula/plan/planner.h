/* What the parts of the planner share. */
#ifndef STREW_RUNTIME_FORMULA_PLANNER_H
#define STREW_RUNTIME_FORMULA_PLANNER_H

#include "runtime/formula/plan/plan.h"

/* What computing a node involves, short of those below it that are in arrays. */
struct facts {
    struct storage storage; /* it has a home once the node is in an array */
    bool is_needed;
    bool is_scattered;  /* a NODE_SCATTER that is run as one */
    bool needs_group;   /* it has a meaning only within a fold's loop */
    bool is_rotated;    /* in what it reads, the leading axis is the innermost */
    bool feeds_groups;  /* a fold over groups needs it */
    int weight;         /* in proportion to its terms */
    int partition;      /* of its folds over groups, which only a pass over those groups can do */
    int64_t loop_steps; /* for each element */
    uint64_t reads;     /* a bit for each name */
    int after;          /* the last delayed fusion that it needs, counted from 1 */
    int last_use;       /* the number of the last effect that was made with it at hand */
};

/* An effect whose target may also be an array in scratch. */
struct write {
    struct effect effect;
    struct storage scratch;
};

enum {
    MOST_WRITES = 16,
    MOST_DELAYED = 8,
    FEW_LOOP_STEPS = 8, /* that are cheaper to repeat than to store */
};

/* Writes that share a domain. */
struct fusion {
    struct write writes[MOST_WRITES];
    int count;
    struct extents domain;
    int partition;
    bool is_rotated;
};

struct formula_planner {
    const struct formula_task *task;
    struct graph *graph;
    struct facts *facts;
    struct passes *passes;
    /* Fusions into scratch wait for others over the same groups, until any other pass is added. */
    struct fusion delayed[MOST_DELAYED];
    int delayed_count, released_count;
    bool is_releasing;
};

static inline bool is_in_array(const struct formula_planner *planner, int node) {
    return planner->facts[node].storage.spot.home != NO_HOME;
}

struct bare_scatter {
    struct storage out, updates;
    const struct extents *table;
    int place;
    strew_reduce reduce;
    bool in_place;
};

/* arrays.c. These fail through the graph's status. The new pass is zero, or NULL. */
struct pass *add_pass(struct formula_planner *planner, const char *purpose, bool is_problem);
bool check_size(struct formula_planner *planner, const struct extents *shape);
struct storage new_scratch(struct formula_planner *planner, const struct extents *shape,
                           strew_dtype dtype);

void run_fusion(struct formula_planner *planner, struct fusion *fusion);
void release_delayed(struct formula_planner *planner);
void set_storage(struct formula_planner *planner, int node, struct storage storage);
/* A bound array is copied, since this is asked for one only when it is about to change. */
void put_in_scratch(struct formula_planner *planner, int node);

void scatter_to(struct formula_planner *planner, struct bare_scatter scatter, int updates);
void scatter_node_to(struct formula_planner *planner, const struct node *node, struct storage out);

static inline bool lies_rotated(const struct extents *shape, const struct storage *storage) {
    bool has_rows = false; /* which a list that is only broadcast along them has not */
    for (int axis = 1; axis < shape->rank; axis++)
        has_rows |= shape->of[axis] > 1 && storage->stride[axis] != 0;
    return has_rows && storage->stride[0] == 1;
}

/* program.c */
void add_program(struct formula_planner *planner, const struct fusion *fusion);

/* problems.c. Whatever they read is in an array, but for a place that `is_plain_place`. */
bool is_plain_place(const struct formula_planner *planner, int place);
void add_fill(struct formula_planner *planner, const struct extents *shape,
              const struct storage *array, uint64_t bits);
void add_sort(struct formula_planner *planner, int sort);
void add_keys(struct formula_planner *planner, int number);

void add_scatter(struct formula_planner *planner, const struct bare_scatter *scatter);

/* fusing.c */
/* A sort that other reductions share is paid for already. */
bool may_scatter(const struct formula_planner *planner, const struct node *node);

bool is_better_scattered(const struct formula_planner *planner, const struct node *node);
/* Lists what the node is computed from, with any length that it has. */
int inputs_of(const struct formula_planner *planner, int number, int inputs[NODE_ARGS + 1]);

/* Runs the passes that the roots need ahead of their own, and brings their facts up to date. */
void prepare_roots(struct formula_planner *planner, const int *roots, int root_count);

#endif
