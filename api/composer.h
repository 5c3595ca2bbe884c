/* Writing softmax and backward calls as sequences of gathers, scatters and maps.
 *
 * Each function appends the stages that do what it says, along the call's own index. The first
 * failure is kept in `status`, and whatever follows it does nothing. */
#ifndef STREW_API_COMPOSER_H
#define STREW_API_COMPOSER_H

#include "api/lower_map.h"

struct composer {
    const struct checked_call *call;
    struct sequence *sequence;
    strew_status status;
    struct checked_call scatter; /* the call's destinations, with no other operand */
    strew_dtype real;            /* what floats are computed in */
    strew_dtype integer;         /* holds any count, and has the size of `real` if it can */
    /* Made when first needed. */
    struct array places, sources, rows;
};

void composer_start(struct composer *composer, const struct checked_call *call,
                    struct sequence *sequence);

/* One of the caller's, perhaps absent. */
struct array caller_array(const struct composer *composer, int tensor);

/* Temporary arrays. A tally is a table with one cell for each slice. */
struct array new_table(struct composer *composer, strew_dtype dtype);
struct array new_tally(struct composer *composer, strew_dtype dtype);

/* Has the gathered shape, and serves until it is asked for again. It lies in `spare` if that is
 * present and its elements have the right size. */
struct array take_rows(struct composer *composer, strew_dtype dtype, struct array spare);

/* One value that stands for a whole gathered tensor. */
struct array new_constant(struct composer *composer, strew_dtype dtype, strew_scalar value);

void fill_array(struct composer *composer, struct array out, strew_scalar value);

void map_entries(struct composer *composer, struct array out, struct mapping mapping);
void map_cells(struct composer *composer, struct array out, struct mapping mapping);

void gather_from(struct composer *composer, struct array out, struct array table);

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

void scatter_into(struct composer *composer, struct array out, struct reduction reduction);

/* Sorts the index, if that pays, so that later scatters need not. */
void share_groups(struct composer *composer);

#endif
