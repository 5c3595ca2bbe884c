/* Every way in which entries meet cells: a reduction, a read or a write. Its two directions, to
 * reduce and to spread, are each other's transposes, and the rules need no more of it. */
#ifndef STREW_RUNTIME_FORMULA_DERIVE_GROUPING_H
#define STREW_RUNTIME_FORMULA_DERIVE_GROUPING_H

#include "runtime/formula/derive/expression.h"

struct grouping {
    /* Those of its reductions. One along an axis keeps that axis. */
    int keywords[KEYWORD_COUNT];
    int keys;    /* instead, of a subscript that by= cannot spell */
    int entries; /* these two have the shapes of what is reduced, and of the results */
    int groups;
    int entry_rank; /* the leading axes of the entries that become one */
};

/* `entries` is the call's value, broadcast. */
struct grouping grouping_of_reduction(struct expressions *all, int call);
/* Of table[keys], or of per_entry(...). */
struct grouping grouping_of_read(struct expressions *all, int read);

/* The value of a reduction, or its derivative, with the axes that it is broadcast from. */
int aligned_to_entries(struct expressions *all, const struct grouping *grouping, int value);

int reduce_over(struct expressions *all, const struct grouping *grouping, enum function function,
                int value);
int spread_over(struct expressions *all, const struct grouping *grouping, int value);

/* 0 for the entries that are left out, or that reach no group. */
int only_arrivals(struct expressions *all, const struct grouping *grouping, int value);

/* Whether each entry of a subscript is the last to reach its cell, or 0 if all are. */
int last_arrivals(struct expressions *all, const struct grouping *grouping);

#endif
