/* The one form that every operation is lowered to, and all that a back end sees of a call.
 *
 * For each point b of `batch`, e of `entry` and s of `slice`, with p the place that index[b, e]
 * resolves to:
 *
 *     gather:   out[b, e, s] = data[b, p, s]
 *     scatter:  out[b, p, s] = reduce(out[b, p, s], load(b, e, s)), in order of e
 *
 * The *load* reads updates[b, e, s], or with a source index updates[source[e], s]. It converts that
 * to problem_float_dtype if it is not of out's type or there are weights, and multiplies it by
 * those. The *store* rounds a result to out's type, and writes any arg and count.
 *
 * Offsets, a source and weights come with a batch of size 1 and at most one place dimension. An
 * entry whose source is skipped keeps its slot in the deterministic order, and does not arrive.
 * Only the sources of entries that have a destination are resolved. A bad index or offset is
 * reported ahead of a bad source.
 *
 * Points are numbered in row-major order within their set. */
#ifndef STREW_RUNTIME_PROBLEM_PROBLEM_H
#define STREW_RUNTIME_PROBLEM_PROBLEM_H

#include <stddef.h>

#include "kernel_templates/abi/formulas.h"
#include "runtime/problem/dims.h"
#include "strew/operations.h"
#include "strew/reducer.h"

/* The index values that name one place: the place is their row-major position within `extent`.
 * With none, every entry names place 0 and the index is not read. */
struct components {
    int count;
    int64_t stride; /* between an entry's values in the index; their positions are 1 apart */
    int64_t extent[STREW_MAX_RANK];
};

/* Each value is resolved by itself: one may be reported while its neighbour is padding. */
struct index_rules {
    bool has_padding; /* false too if the index's type cannot hold it */
    bool from_end;    /* values in [-n, 0) count from the end; implies that `base` is 0 */
    strew_bounds bounds;
    int64_t padding; /* as a value widened to 64 bits: a u64 keeps its bits */
    int64_t base;
};

struct index_rules index_rules_of(const strew_index_rules *rules, strew_dtype index_dtype);

/* As the kernels' enum outside. */
int outside_of(strew_bounds bounds);

enum direction {
    DIRECTION_GATHER,
    DIRECTION_SCATTER,
    DIRECTION_GROUP, /* sorts the entries into `buffers.groups`; batch and slice have size 1 */
    /* The next two serve softmax and backward calls. Their batch has size 1.
     *
     * Writes each entry's place to `out` and, with a source, that to the second operand, which has
     * out's type and strides. Both are -1 unless the entry arrives. The slice has size 1, and there
     * are no groups. */
    DIRECTION_RESOLVE,
    DIRECTION_MAP,
};

/* What a scatter leaves in the cells that no update reaches. */
enum start {
    START_IN_PLACE, /* what they hold; `data` has out's address and strides */
    START_DATA,
    START_FILL, /* implies `exclude_self` */
};

/* The axis of the updates that a source index addresses. */
struct sourcing {
    int64_t extent;
    int64_t stride;
    struct index_rules rules;
};

/* A gather with arithmetic: out[e] = the sum over s of a formula of
 *
 *     x = updates[e, s], or updates[source[e], s]     a = data[p, s]
 *     y = weights[e, s]                               b = second[p, s]
 *
 * An entry is here a single element of out, and most slices have size 1. The index and the source
 * are what DIRECTION_RESOLVE wrote, and an entry of -1 gets `fill`. With no components, every entry
 * has place 0. Neither the tables nor the updates are empty. */
struct map {
    enum formula formula;
    enum factor factor;
    bool adds;               /* to what out holds */
    strew_dtype float_dtype; /* that of the whole call */
};

/* All zero unless the reduction is STREW_CUSTOM. A device refuses one that lacks its part. */
struct custom {
    const char *source; /* lives as long as the problem's steps */
    strew_combine_fn *combine;
    void *user;
    unsigned char identity[8]; /* of out's type, or an f32 for f16 and bf16 */
};

/* How groups that are being built lay out their `struct routes`. All zero if they have none. */
struct routing {
    int64_t block_size;
    int64_t capacity; /* the entries of a group that get a slot; at most all that were planned */
    int64_t blocks;   /* the most that any index can fill */
};

/* Batch and slice are never empty: such a call lowers to no problem at all. Entry and place may
 * be. A scatter with no entries is a plain copy or fill, which also sets any arg and count. */
struct problem {
    enum direction direction;
    enum start start;
    /* Types that compute alike are one: bool reduces as u8 under min or max, integer sums and
     * products are unsigned, and gather and assign move u8 to u64, c64 or c128. A conversion
     * or weights keep the true type, which is then out's, and may be fp8 under assign. */
    union {
        strew_dtype types[OPERAND_COUNT]; /* STREW_DTYPE_NONE where an operand is absent */
#define X(id, name, ...) strew_dtype name;
        struct {
            OPERANDS(X)
        } type; /* groups and offsets give the index their own */
#undef X
    };
    strew_reduce reduce;
    bool exclude_self;
    bool unique;
    bool sorted;
    bool only_sorts;        /* the groups that it builds have no offsets, and their order no tail */
    bool deterministic;     /* set only where order matters: rounded arithmetic */
    bool has_groups;        /* `buffers.groups` stands in for the index; batch has size 1 */
    size_t alignment;       /* in bytes, up to 16, of the addresses of out, data and updates */
    unsigned char fill[16]; /* one element, repeated */
    struct index_rules rules;
    struct components components; /* none with offsets */
    int64_t offsets_stride; /* an offset is bad below 0 or the one before it, or above entry.size */
    struct sourcing source;
    struct custom custom;
    struct map map;
    struct routing routing;
    struct dim_set batch; /* the table and the index share it; sorted like the slice */
    struct dim_set entry; /* the index varies and picks the place; in the caller's order */
    struct dim_set slice; /* the index stands still; by falling stride of out or updates */
    struct dim_set place; /* the table's axes that the index addresses; in the caller's order */
    /* For reports of bad indices only. Component c addresses axis first_axis + c. */
    strew_op op;
    int first_axis;
    int site; /* in a formula, which stands in for those; else 0 */
};

/* The groups in slots, each from the start of a block. What stands for no entry or slot is -1. */
struct routes {
    void *inverse;      /* the slot of each planned entry */
    void *offsets;      /* the first slot of each place, and then the end of the last */
    void *order;        /* the entry in each slot */
    void *block_places; /* the place of each block */
};

/* A stable sort of the entries by place, without the skipped ones, of type problem_groups_dtype.
 * The entries kept number offsets[place.size]; beyond them `order` is -1, up to the
 * planned number of entries, and `places` is undefined. All of that may be, in the groups of a
 * formula that has their offsets. */
struct groups {
    void *offsets;      /* place.size + 1 */
    void *order;        /* entry numbers */
    void *places;       /* places[i] is the place of order[i] */
    void *entry_places; /* the place of each entry, or -1. Only prepared groups have these */
    void *workspace;    /* of the step that built them, as it left it */
    struct routes routes;
};

/* The addresses of one run. */
struct buffers {
    union {
        void *addresses[OPERAND_COUNT];
#define X(id, name, ...) void *name;
        struct {
            OPERANDS(X)
        };
#undef X
    };
    struct groups groups;
    void *workspace; /* aligned to 16 bytes; holds anything */
};

/* The operand that has a point for every entry: a gather's out, or a scatter's updates. */
static inline enum operand problem_gathered(const struct problem *problem) {
    return problem->direction == DIRECTION_GATHER ? OPERAND_OUT : OPERAND_UPDATES;
}

/* The operand that the index addresses: a gather's data, or a scatter's out. */
static inline enum operand problem_table(const struct problem *problem) {
    return problem->direction == DIRECTION_GATHER ? OPERAND_DATA : OPERAND_OUT;
}

/* Whether it leaves a back end no strategy to choose. */
static inline bool problem_has_one_way(const struct problem *problem) {
    return problem->direction == DIRECTION_RESOLVE || problem->direction == DIRECTION_MAP;
}

/* Of a gather's data or a scatter's updates. */
static inline strew_dtype problem_input_dtype(const struct problem *problem) {
    return problem->direction == DIRECTION_GATHER ? problem->type.data : problem->type.updates;
}

static inline bool problem_converts(const struct problem *problem) {
    return problem_input_dtype(problem) != problem->type.out;
}

/* Whether the load computes in problem_float_dtype. */
static inline bool problem_loads_floats(const struct problem *problem) {
    return problem_converts(problem) || problem->type.weights;
}

/* Whether the load is one read. */
static inline bool problem_loads_plainly(const struct problem *problem) {
    return !problem_loads_floats(problem) && !problem->type.source_index;
}

static inline bool problem_has_tallies(const struct problem *problem) {
    return problem->type.arg || problem->type.count;
}

static inline bool problem_has_routes(const struct problem *problem) {
    return problem->routing.block_size > 0;
}

/* Whether groups or offsets have partitioned the entries already. */
static inline bool problem_is_grouped(const struct problem *problem) {
    return problem->has_groups || problem->type.offsets;
}

/* Call it when the types are set. It gives those that compute alike one name, so that they share
 * kernels. */
void problem_set_arithmetic(struct problem *problem, strew_reduce reduce, bool deterministic);

/* STREW_F64 if any operand has that type, else STREW_F32. */
strew_dtype problem_float_dtype(const struct problem *problem);

/* So many f32 values can be added one by one to within 1e-4. */
enum { LONGEST_SAFE_SUM = 4096 };

bool problem_adds_singles(const struct problem *problem);

/* Whether a cell may get more f32 updates than that. */
static inline bool problem_may_drift(const struct problem *problem) {
    return problem_adds_singles(problem) && !problem->unique &&
           problem->entry.size > LONGEST_SAFE_SUM;
}

/* All of a scatter's cells, as one set in out's memory order: what a copy or a fill covers. */
void problem_cells(const struct problem *problem, struct dim_set *cells);

/* STREW_I32 or STREW_I64. */
strew_dtype problem_groups_dtype(int64_t entries, int64_t places);

#endif
