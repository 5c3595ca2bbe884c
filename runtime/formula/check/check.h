/* From a formula's text and its bindings to a graph. */
#ifndef STREW_RUNTIME_FORMULA_CHECK_H
#define STREW_RUNTIME_FORMULA_CHECK_H

#include "runtime/formula/check/graph.h"

/* All that planning knows of a binding. */
struct bound {
    enum bound_kind { UNBOUND, BOUND_TENSOR, BOUND_TABLES, BOUND_GROUPS, BOUND_NUMBER } kind;
    struct extents shape;   /* of a tensor, the longest table, or the index of groups */
    struct storage storage; /* groups have only a name and a dtype */
    int64_t count;          /* of the tables, or of the groups' destinations */
    const int64_t *lengths; /* of the tables */
    strew_scalar number;
};

struct formula_task {
    const struct syntax *syntax;
    const struct bound *bound;      /* by position */
    const char *const *other_names; /* that were bound in vain, for hints; it ends with NULL */
    strew_formula_options options;
    bool adds_atomically; /* the device is better off with that than with a scatter from scratch */
    bool stores_entries;  /* it can, in a pass that reduces them */
    bool only_describes;  /* outputs may be unbound */
};

/* `values` gets the last node of each name that is not bound. Release the graph even after a
 * failure. */
strew_status formula_check(const struct formula_task *task, struct graph *graph,
                           int values[MOST_VARIABLES]);

#endif
