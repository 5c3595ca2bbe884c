/* The one form that every operation is lowered to, and all that a back end sees of a call.
 *
 * For each point b of `batch`, e of `entry` and s of `slice`, with p the place that index[b, e]
 * resolves to:
 *
 *     gather:   out[b, e, s] = data[b, p, s]
 *     scatter:  out[b, p, s] = reduce(out[b, p, s], updates[b, e, s]), in order of e
 *
 * Points are numbered in row-major order within their set. */
#ifndef STREW_RUNTIME_PROBLEM_H
#define STREW_RUNTIME_PROBLEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernel_templates/formulas.h"
#include "strew/operations.h"
#include "strew/reducer.h"
#include "strew/tensor.h"

enum operand {
    OPERAND_OUT,
    OPERAND_DATA,
    OPERAND_INDEX,
    OPERAND_UPDATES,
    OPERAND_OFFSETS, /* in no dimension: see struct fused */
    OPERAND_SOURCE,  /* moves with the entry, and then the updates do not */
    OPERAND_WEIGHTS,
    OPERAND_ARG,
    OPERAND_ARRIVALS, /* the `count` output; may stand still along slice dimensions */
    /* The rest have no memory. */
    OPERAND_POSITION, /* row-major in the caller's index, which reports of bad values name */
    OPERAND_ORDINAL,  /* what `arg` calls an update */
    OPERAND_COUNT,
    OPERAND_SECOND = OPERAND_ARG, /* where there is no arg: see DIRECTION_RESOLVE and struct map */
};

/* Those that kernels read and write in vectors, and that a plan's alignment is about. */
static inline bool operand_is_packed(int operand) {
    return operand == OPERAND_OUT || operand == OPERAND_DATA || operand == OPERAND_UPDATES;
}

struct dim {
    int64_t extent;
    int64_t stride[OPERAND_COUNT]; /* in elements; 0 for operands that the set does not move */
};

/* Outermost first, with neighbours merged and no extent of 1. An empty set starts with a 0. */
struct dim_set {
    int rank;
    int64_t size; /* the product of the extents */
    struct dim dims[STREW_MAX_RANK];
};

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

enum direction {
    DIRECTION_GATHER,
    DIRECTION_SCATTER,
    DIRECTION_GROUP, /* sorts the entries into `buffers.groups`; batch and slice have size 1 */
    /* The next two serve softmax and backward calls. Their batch has size 1.
     *
     * Writes each entry's place to `out` and, with a source, that to `second`, which has out's
     * type and strides. Both are -1 unless the entry arrives; groups leave such entries as they
     * are. The slice has size 1. */
    DIRECTION_RESOLVE,
    DIRECTION_MAP,
};

/* What a scatter leaves in the cells that no update reaches. */
enum start {
    START_IN_PLACE, /* what they hold; `data` has out's address and strides */
    START_DATA,
    START_FILL, /* implies `exclude_self` */
};

/* The optional operands. A type is STREW_DTYPE_NONE where its operand is absent. Offsets, a source
 * and weights come with a batch of size 1 and at most one place dimension.
 *
 * Floats are converted and weighted in problem_float_dtype. An entry whose source is skipped keeps
 * its slot in the deterministic order, and does not arrive. Only the sources of entries that have a
 * destination are resolved. A bad index or offset is reported ahead of a bad source. */
struct fused {
    strew_dtype input_dtype; /* of a gather's data or a scatter's updates, if it is not out's */
    strew_dtype
        offsets_dtype; /* an offset is bad below 0 or the one before it, or above entry.size */
    strew_dtype source_dtype;
    strew_dtype weights_dtype;
    bool has_arg;
    bool has_arrivals;
    int64_t offsets_stride;
    int64_t source_extent; /* of the updates' axis that the source addresses */
    int64_t source_stride;
    struct index_rules source_rules;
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
    bool adds; /* to what out holds */
    strew_dtype float_dtype;
    strew_dtype x, y, a, b; /* STREW_DTYPE_NONE where absent */
};

/* All zero unless the reduction is STREW_CUSTOM. A device refuses one that lacks its part. */
struct custom {
    const char *source; /* lives as long as the problem's steps */
    strew_combine_fn *combine;
    void *user;
    unsigned char identity[8]; /* of out's type, or an f32 for f16 and bf16 */
};

/* Batch and slice are never empty: such a call lowers to no problem at all. Entry and place may
 * be. A scatter with no entries is a plain copy or fill, which also sets any arg and count. */
struct problem {
    enum direction direction;
    enum start start;
    /* Types that compute alike are one: bool reduces as u8 under min or max, integer sums and
     * products are unsigned, and gather and assign move u8 to u64, c64 or c128. A conversion
     * or weights keep the true type, which is then out's, and may be fp8 under assign. */
    strew_dtype dtype;
    strew_dtype index_dtype; /* with groups: theirs */
    strew_reduce reduce;
    bool exclude_self;
    bool unique;
    bool sorted;
    bool deterministic;     /* set only where order matters: rounded arithmetic */
    bool has_groups;        /* `buffers.groups` stands in for the index; batch has size 1 */
    size_t alignment;       /* in bytes, up to 16, of the addresses of out, data and updates */
    unsigned char fill[16]; /* one element, repeated */
    struct index_rules rules;
    struct components components; /* none with offsets */
    struct fused fused;
    struct custom custom;
    struct map map;
    struct dim_set batch; /* the table and the index share it; sorted like the slice */
    struct dim_set entry; /* the index varies and picks the place; in the caller's order */
    struct dim_set slice; /* the index stands still; by falling stride of out or updates */
    struct dim_set place; /* the table's axes that the index addresses; in the caller's order */
    /* For reports of bad indices only. Component c addresses axis first_axis + c. */
    strew_op op;
    int first_axis;
};

/* A stable sort of the entries by place, without the skipped ones, of type problem_groups_dtype.
 * The entries kept number offsets[place.size]; beyond them `order` is -1, up to the
 * planned number of entries, and `places` is undefined. */
struct groups {
    void *offsets;   /* place.size + 1 */
    void *order;     /* entry numbers */
    void *places;    /* places[i] is the place of order[i] */
    void *workspace; /* of the step that built them, as it left it */
};

/* The addresses of one run. */
struct buffers {
    void *out;
    const void *data;
    const void *index;
    const void *updates;
    const void *offsets;
    const void *source;
    const void *weights;
    union {
        int64_t *arg;
        void *second;
    };
    int64_t *arrivals;
    struct groups groups;
    void *workspace; /* aligned to 16 bytes; holds anything */
};

/* Appends a dimension as it is. Call dim_set_merge when all are in. */
void dim_set_add(struct dim_set *set, struct dim dim);

/* Appends dimensions with only the strides of the cells' operands, which lets more of them merge.
 */
void dim_set_add_cells(struct dim_set *set, const struct dim *dims, int count);

/* Drops extents of 1, merges neighbours that all operands cross evenly, and sets `size`. */
void dim_set_merge(struct dim_set *set);

/* A stable sort by falling magnitude of one operand's stride. */
void dim_set_sort(struct dim_set *set, enum operand by);

/* Adds the offsets of point `number` to `offset`. */
void dim_set_locate(const struct dim_set *set, int64_t number, int64_t offset[OPERAND_COUNT]);

/* The operand that has a point for every entry: a gather's out, or a scatter's updates. */
static inline enum operand problem_gathered(const struct problem *problem) {
    return problem->direction == DIRECTION_GATHER ? OPERAND_OUT : OPERAND_UPDATES;
}

/* The operand that the index addresses: a gather's data, or a scatter's out. */
static inline enum operand problem_table(const struct problem *problem) {
    return problem->direction == DIRECTION_GATHER ? OPERAND_DATA : OPERAND_OUT;
}

static inline bool problem_is_fused(const struct problem *problem) {
    const struct fused *fused = &problem->fused;
    return fused->input_dtype || fused->offsets_dtype || fused->source_dtype ||
           fused->weights_dtype || fused->has_arg || fused->has_arrivals;
}

/* Whether it leaves a back end no strategy to choose. */
static inline bool problem_has_one_way(const struct problem *problem) {
    return problem->direction == DIRECTION_RESOLVE || problem->direction == DIRECTION_MAP;
}

/* Of a gather's data or a scatter's updates. */
static inline strew_dtype problem_input_dtype(const struct problem *problem) {
    return problem->fused.input_dtype ? problem->fused.input_dtype : problem->dtype;
}

/* STREW_F64 if out, the input or the weights have that type, else STREW_F32. */
strew_dtype problem_float_dtype(const struct problem *problem);

/* So many f32 values can be added one by one to within 1e-4. */
enum { LONGEST_SAFE_SUM = 4096 };

/* Whether it adds in f32, and a cell may get more updates than that. */
bool problem_may_drift(const struct problem *problem);

/* All of a scatter's cells, as one set in out's memory order: what a copy or a fill covers. */
void problem_cells(const struct problem *problem, struct dim_set *cells);

/* STREW_I32 or STREW_I64. */
strew_dtype problem_groups_dtype(int64_t entries, int64_t places);

#endif
