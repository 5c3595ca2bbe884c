/* What the parts of the checker share. */
#ifndef STREW_RUNTIME_FORMULA_CHECKER_H
#define STREW_RUNTIME_FORMULA_CHECKER_H

#include "runtime/formula/check/check.h"

/* Entries, and the groups that they fall into. */
struct grouping_nodes {
    int partition;
    int offsets;
    int order;
    int keys; /* each entry's group, or below 0 */
    struct extents entries;
    struct extents groups; /* one axis */
};

/* A reduction, with its arguments checked. Its value and any `kept` have one shape. */
struct reducing {
    enum function function;
    int value;
    int kept;
    int axis;   /* -1: by `by` */
    int index;  /* that by= names, if it is a value */
    int places; /* that it resolves to */
    int ddof;
    int stores_in; /* an array that its one fold also writes the value to, or 0 */
    struct grouping_nodes by;
};

/* What a node was made as, for the few places where the whole is cheaper than its parts. */
struct provenance_note {
    int node;
    enum { NOTE_REDUCTION, NOTE_SOFTMAX, NOTE_UNIQUE } kind;
    struct reducing
        reducing; /* for a softmax the value is its exponentials; for `unique` it has only groups */
};

/* What a phrase came to when it was last checked. */
struct finding {
    int node;        /* for a subscript that is written, its cells */
    int size;        /* of a reduction by an index: the phrase of that, or of a tensor as long */
    bool is_guarded; /* an index under where= */
};

struct checker {
    const struct formula_task *task;
    const struct syntax *syntax;
    struct graph *graph;
    int *values;               /* of the temporaries */
    int writes[MOST_NAMES];    /* to each bound tensor so far */
    int reads[MOST_VARIABLES]; /* of each temporary's present value */
    bool is_guarded;           /* within the value of a reduction with where= */
    bool seeks_size;
    struct provenance_note *notes;
    int note_count;
    struct finding *findings; /* by phrase */
};

enum { MOST_NOTES = 1024 };

/* After this, check_write takes the statements in turn. Release it even after a failure. */
strew_status checker_start(struct checker *checker, const struct formula_task *task,
                           struct graph *graph, int values[MOST_VARIABLES]);
void checker_release(struct checker *checker);

/* Makes it the place of mistakes and reports from now on. */
static inline void point_at(struct checker *checker, int phrase) {
    checker->graph->place = checker->syntax->phrases[phrase].place;
}

int check_value(struct checker *checker, int number);

/* Of an expression that must be an integer which is known at planning. It points at that. */
int64_t check_known(struct checker *checker, int phrase, const char *what);

/* The binding that a phrase names, if it is a name. Otherwise one that is UNBOUND. */
const struct bound *bound_by(const struct checker *checker, int phrase);

/* A bound tensor as it is now, or all the tables of a list. */
int bound_array(struct checker *checker, int name);

/* A subscript in its two steps: a view of the table, and places on the leading axes of that. */
struct subscript {
    int table;
    int from[MOST_AXES]; /* as in a NODE_VIEW */
    int64_t start[MOST_AXES];
    int count;
    int indices[MOST_AXES];
    int places[MOST_AXES];
};

static inline int subscript_cells(struct graph *graph, const struct subscript *subscript) {
    return subscript->count
               ? graph_gather(graph, subscript->table, subscript->places, subscript->count)
               : subscript->table;
}

/* The place that the value of a phrase names on an axis of that extent. */
int check_place(struct checker *checker, int phrase, int index, int extent);

void check_keys(struct checker *checker, int table, int first_key, struct subscript *subscript);
int check_subscript(struct checker *checker, int phrase);
int check_stacked_row(struct checker *checker, int list_phrase);

int check_reduction(struct checker *checker, int call);
int reduce_nodes(struct checker *checker, const struct reducing *reducing);
int fold_nodes(struct graph *graph, const struct reducing *reducing, strew_reduce reduce,
               int value);

/* Reports the bad indices of the entries that are kept, if the value is or may be stored. `kept`
 * may be 0. */
void check_kept(struct checker *checker, int value, int kept, bool is_stored);

void check_write(struct checker *checker, int statement);

/* Into a target whose cells are all distinct. `condition` may be 0. */
void store_cells(struct graph *graph, int target, int operation, int value, int condition);

/* spreading.c. Each assigns a whole array, and returns true, if its way is faster. */
bool store_group_by_group(struct graph *graph, int array, int value);
/* For a reduction of what was written last. Its pass takes that write over. */
bool store_while_reducing(struct checker *checker, int array, int value);

/* update.c */
/* The row-major number of a gather's places, or below 0, and how many there are to choose from. */
int flatten_places(struct graph *graph, const struct node *gather, int64_t *size);
/* What each group's values come to, as one operand of `*operation`, which this may change. */
int combine_writes(struct graph *graph, struct reducing reducing, int *operation);
/* A temporary's value after a write through the subscript of that phrase. */
int updated(struct checker *checker, int table, int target, int operation, int value);

/* partition.c. Keys are places below `size`. */
struct grouping_nodes group_by_keys(struct graph *graph, int keys, int64_t size);
/* For keys that report nothing: any of the same places that have a sort. Else they themselves. */
int keys_sorted_already(const struct graph *graph, int keys);
/* Later groupings by the same index and size take these, and need no sort. */
void give_groups(struct graph *graph, int keys, int offsets, int order);
/* They report any that is bad, and then stay within so many entries. */
int checked_offsets(struct graph *graph, int given, int64_t entries);
struct grouping_nodes group_as_prepared(struct graph *graph, const struct bound *groups);
struct grouping_nodes group_by_offsets(struct graph *graph, int given, int64_t entries);
/* With a group only for each key that occurs, in rising order. Returns those keys. */
int group_by_rank(struct graph *graph, int keys, int64_t size, struct grouping_nodes *by);
int group_sizes(struct graph *graph, const struct grouping_nodes *by);
/* The value of each group's first or last entry. */
int group_end_value(struct graph *graph, const struct grouping_nodes *by, int value, bool is_last);
int check_unique(struct checker *checker, int phrase, int index);
int repeat_by_offsets(struct graph *graph, int values, int offsets, int64_t entries);

/* sort_list.c */
int sort_as_list(struct graph *graph, const struct grouping_nodes *by);
void check_given_sort(struct checker *checker, int call, int list);

void note_add(struct checker *checker, const struct provenance_note *note);
const struct provenance_note *note_find(const struct checker *checker, int node, int kind);

#endif
