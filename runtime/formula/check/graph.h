/* A checked formula: a graph of values with types and shapes, and the writes that need them.
 *
 * It has few kinds of node, since the checker spells means, variances, softmax, `unique` and
 * indexed writes in terms of these. Equal nodes are one. After a mistake every function returns
 * node 0, a harmless number, so callers look at the status once. */
#ifndef STREW_RUNTIME_FORMULA_GRAPH_H
#define STREW_RUNTIME_FORMULA_GRAPH_H

#include "runtime/formula/parse/syntax.h"
#include "runtime/passes/passes.h"

enum { MOST_NODES = 8192, MOST_EFFECTS = 2048, NODE_ARGS = 2 + MOST_AXES };

/* Of any value, so that a position fits in a report. */
#define MOST_ELEMENTS (INT64_C(1) << 38)

struct extents {
    int rank;
    int length; /* the node of a leading extent that only the device knows; `of[0]` bounds that */
    int64_t of[MOST_AXES];
};

struct storage {
    struct spot spot;
    strew_dtype dtype;
    int alignment; /* of the first element, up to 16 */
    int64_t stride[MOST_AXES];
};

/* With `detail`, and then the arguments. */
enum node_kind {
    NODE_LITERAL,  /* `number` */
    NODE_SIZE,     /* the same, but it must not make a new kernel */
    NODE_ARGUMENT, /* the name of a bound number */
    NODE_ARRAY,    /* `storage`, after `detail` writes to it. With `number` tables, any of those */
    NODE_TABLE,    /* an enum table_fact of table (place) in the list of name `number` */
    NODE_RANGE,
    NODE_VIEW,      /* (value), whose axis i is at start[i] plus any coordinate from[i] */
    NODE_OPERATION, /* an enum operation (operands) */
    NODE_SELECT,    /* (truth, a, b) */
    NODE_GUARD, /* the same, and the guarded places within `a` report only where the truth holds */
    NODE_CONVERT, /* the dtype whose range an integer result saturates at (value) */
    NODE_ROUND,   /* a float dtype (value) */
    NODE_PLACE,   /* an enum reporting (index, extent): a place, or below 0 */
    NODE_REPORT,  /* (place, value, extent) */
    NODE_GATHER,  /* the number of places (table, places on its leading axes): 0 unless all are
                     places */
    NODE_FOLD,   /* a strew_reduce (value, any partition, any array that gets the value), along axis
                      `number` unless that is -1 */
    NODE_SORT,   /* (keys) below `number`: the offsets of their groups, unless it has no elements */
    NODE_SORTED, /* IN_ORDER or IN_PLACES (sort) */
    NODE_KEYS,   /* an enum keys_origin (offsets): each entry's group */
    NODE_PARTITION, /* whether it is a row of `number` entries (offsets, order, keys), each of which
                       may be absent */
    NODE_SCATTER,   /* a strew_reduce (the same value as a fold, updates, place, partition) */
};

/* Where a table lies, its rows, and those of the tables ahead of it. */
enum table_fact { TABLE_OFFSET, TABLE_LENGTH, TABLE_START, TABLE_FACTS };

/* When a bad index is reported. */
enum reporting { REPORTS_ALWAYS, REPORTS_IF_GUARDED, REPORTS_NEVER };

enum keys_origin { KEYS_OF_OFFSETS, KEYS_OF_UNIQUE };

struct node {
    enum node_kind kind;
    strew_dtype type; /* STREW_BOOL, STREW_I64, STREW_F32 or STREW_F64 */
    int args[NODE_ARGS];
    int detail;
    int is_weak;    /* a number, which takes the type of the other operand */
    int64_t number; /* an i64, or the bits of a double */
    struct extents shape;
    union {
        struct {
            int from[MOST_AXES];
            int64_t start[MOST_AXES];
        };
        struct storage storage;
    };

    /* The rest does not tell nodes apart. */
    int site;          /* for reports; see bad_index.h */
    strew_dtype dtype; /* that it was read from or cast to, if nothing else has happened to it */
    bool is_known;     /* an integer whose `value` is known at planning */
    bool is_stored;    /* it must be computed into an array of its own */
    bool is_shared;    /* several passes may need it */
    int64_t value;
    int64_t places;   /* unless 0, it is a place among so many already, or below 0 */
    uint64_t numbers; /* the bound numbers that `value` depends on */
    int reductions;   /* by a partition */
    int effect_count; /* at its making */
};

enum effect_kind { EFFECT_STORE, EFFECT_ADD, EFFECT_SCATTER, EFFECT_CHECK };

/* A target is an array, or a gather from one. Only those of an atomic add and of a scatter may
 * repeat. */
struct effect {
    enum effect_kind kind;
    int target;
    int value;     /* of the target's shape, and ready to be stored */
    int condition; /* 0: always */
    strew_reduce reduce;
    uint64_t also_writes; /* the name of an array that a fold in the value stores to */
};

struct graph {
    strew_status status;
    struct text_place place; /* that mistakes and new nodes get */
    struct node *nodes;
    int node_count;
    struct effect *effects;
    int effect_count;
    bool must_repeat;  /* on one device, as a softmax along an axis does */
    bool keeps_order;  /* of sums and products, on every device */
    uint64_t unsteady; /* the temporaries that no one tensor could stand for */
    uint64_t shaping;  /* the bound numbers that a shape or an axis depends on */
};

#define GRAPH_MISTAKE(graph, ...) formula_fail(&(graph)->status, (graph)->place, __VA_ARGS__)

/* Release it even after a failure. */
strew_status graph_start(struct graph *graph);
void graph_release(struct graph *graph);

int graph_add(struct graph *graph, const struct node *node);
void graph_add_effect(struct graph *graph, struct effect effect);

static inline struct extents *shape_of(const struct graph *graph, int node) {
    return &graph->nodes[node].shape;
}

/* Of an effect's target. */
static inline const struct node *written_array(const struct graph *graph, int target) {
    const struct node *node = &graph->nodes[target];
    return node->kind == NODE_GATHER ? &graph->nodes[node->args[0]] : node;
}

static inline bool is_float_type(strew_dtype type) {
    return type == STREW_F32 || type == STREW_F64;
}

/* It stops at INT64_MAX. */
int64_t extents_size(const struct extents *shape, int first_axis);
bool extents_equal(const struct extents *a, const struct extents *b);

struct extents_text {
    char chars[MOST_AXES * 21 + 16];
} extents_format(const struct extents *shape);

/* The type that a dtype is worked on in. */
strew_dtype working_type(strew_dtype dtype);

/* Numbers. */
int graph_integer(struct graph *graph, int64_t value);
int graph_real(struct graph *graph, double value);
int graph_size(struct graph *graph, int64_t value);
int graph_zeros(struct graph *graph, strew_dtype type, const struct extents *shape);
int graph_leading_extent(struct graph *graph, const struct extents *shape);

/* Arithmetic, with NumPy's broadcasting and the types of docs/formulas.md. */
int graph_operate(struct graph *graph, enum operation operation, int a, int b, int c);
int graph_select(struct graph *graph, enum node_kind kind, int truth, int a, int b);
int graph_convert(struct graph *graph, int value, strew_dtype type);
/* What storing it as that dtype needs, short of the rounding that a store does itself. */
int graph_storable(struct graph *graph, int value, strew_dtype dtype);
int graph_cast(struct graph *graph, int value, strew_dtype dtype);

#define OPERATE(graph, name, a, b) graph_operate(graph, OPERATION_##name, a, b, 0)
#define SELECT(graph, truth, a, b) graph_select(graph, NODE_SELECT, truth, a, b)

/* Views. `from` and `start` have an element for each axis of the value; `start` may be NULL. */
int graph_view(struct graph *graph, int value, const struct extents *shape, const int *from,
               const int64_t *start);
/* Widens `shape` to what both broadcast to. */
void graph_unite(struct graph *graph, struct extents *shape, const struct extents *other);
int graph_broadcast(struct graph *graph, int value, const struct extents *shape);
/* Adds axes of 1 at the end, up to that rank. */
int graph_trailing(struct graph *graph, int value, int rank);
/* Part of a value of one axis. `length` is as in struct extents. */
int graph_slice(struct graph *graph, int value, int64_t start, int64_t extent, int length);

/* Indexing. */
int graph_range(struct graph *graph, int64_t extent, int length);
/* The range up to a length from `unique`, or 0 if the node is none. */
int graph_range_to(struct graph *graph, int length);
int graph_place(struct graph *graph, int index, int extent, enum reporting reporting);
int graph_report(struct graph *graph, int place, int value, int extent, int site_kind);
int graph_gather(struct graph *graph, int table, const int *places, int count);
/* The same, by the row-major number of a point of the table's first `count` axes. */
int graph_gather_flat(struct graph *graph, int table, int count, int number);
/* A value with a length from `unique`, as `rows` rows of which the rest are `fill`. */
int graph_pad(struct graph *graph, int value, int64_t rows, int fill);

#endif
