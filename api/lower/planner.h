/* Writing a call as passes: gathers, scatters and maps along the call's own index.
 *
 * Each function appends the passes that do what it says. The first failure is kept in `status`, and
 * whatever follows it does nothing. */
#ifndef STREW_API_LOWER_PLANNER_H
#define STREW_API_LOWER_PLANNER_H

#include "api/lower/lower.h"

enum { MOST_TEMPORARIES = 20 };

/* The rules of an index that a resolve pass wrote: -1 marks the entries that do not arrive. */
static const strew_index_rules RESOLVED_RULES = {.padding = {STREW_SCALAR_INT, UINT64_MAX, 0, 0}};

struct planner {
    const struct checked_call *call;
    struct passes *passes;
    strew_status status;
    struct draft
        route;        /* a scatter by the call's index, groups or offsets, with no other operand */
    strew_dtype real; /* what floats are computed in */
    strew_dtype integer;                /* holds any count, and has the size of `real` if it can */
    struct array places, sources, rows; /* made when first needed */
    int view_count;
    struct view views[MOST_TEMPORARIES];
};

void planner_start(struct planner *planner, const struct checked_call *call, struct passes *passes);

void plan_backward(struct planner *planner, bool derives);

/* One of the caller's, perhaps absent. */
struct array caller_array(const struct planner *planner, int tensor);

/* Makes `places`, and with a source index `sources`. That reports any bad index. */
void need_places(struct planner *planner);

/* A view that lasts as long as the planner. */
struct view *keep_view(struct planner *planner, const struct view *view);

/* Temporary arrays. A tally is a table with one cell for each slice. */
struct array new_table(struct planner *planner, strew_dtype dtype);
struct array new_tally(struct planner *planner, strew_dtype dtype);

/* Has the gathered shape, and serves until it is asked for again. It lies in `spare` if that is
 * present and its elements have the right size. */
struct array take_rows(struct planner *planner, strew_dtype dtype, struct array spare);

/* One value that stands for a whole gathered tensor. */
struct array new_constant(struct planner *planner, strew_dtype dtype, strew_scalar value);

void fill_array(struct planner *planner, struct array out, strew_scalar value);

/* What a map evaluates: x and y are read at each entry, a and b at its cell. See struct map. */
struct mapping {
    enum formula formula;
    struct array x, y, a, b;
    enum factor factor;
    bool adds;
    strew_scalar fill;
};

/* Where out lacks an axis of the gathered tensor, the terms along it are summed. */
void map_entries(struct planner *planner, struct array out, struct mapping mapping);
void map_cells(struct planner *planner, struct array out, struct mapping mapping);

void gather_from(struct planner *planner, struct array out, struct array table);

enum route {
    ROUTE_DESTINATIONS, /* by the call's index, groups or offsets */
    ROUTE_ARRIVALS,     /* the same, without entries whose source is skipped */
    ROUTE_BACK,         /* to each entry's source; sourced updates come from its destination */
};

struct reduction {
    strew_reduce reduce;
    struct array updates, weights, arg;
    bool in_place;
    strew_scalar fill;
    enum route route;
};

void scatter_into(struct planner *planner, struct array out, struct reduction reduction);

#endif
