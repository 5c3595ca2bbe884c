/* The inner loops, compiled once for each instruction set. Most take a list of pairs of rows, so
 * they know nothing of ranks, strides or index rules. */
#ifndef STREW_RUNTIME_CPU_LOOPS_LOOPS_H
#define STREW_RUNTIME_CPU_LOOPS_LOOPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "strew/operations.h"
#include "strew/tensor.h"

enum { CACHE_LINE = 64 };

/* Hints, which never change a result. */
enum {
    FETCH_TO = 1, /* these rows lie at random, outside the cache */
    FETCH_FROM = 2,
    STREAM_TO = 4, /* too much is written for the cache to hold */
};

/* `count` pairs of packed rows of `width` elements. Offsets count each side's own elements. */
struct rows {
    void *to;
    const int64_t *to_offsets;
    const void *from;
    const int64_t *from_offsets;
    int64_t count;
    int64_t width;
    unsigned hints;
};

typedef void rows_fn(const struct rows *rows);

/* The index values that need no rule but the base, which is nearly all of them in most calls:
 * value - base, in wrapping arithmetic, is below `extent`. */
struct plain {
    uint64_t base;
    uint64_t extent;
};

/* Evenly spaced addresses. All in bytes. */
struct trail {
    char *first;
    int64_t step;
    int64_t ahead; /* to what will be needed soon, and may lie outside the tensor */
};

/* Entries of an i32 or i64 index. With short rows, a list of offsets would cost more than the work
 * itself, so these loops read the index as they go. */
struct sweep {
    int64_t count;
    int64_t width;
    bool is_wide;        /* i64 */
    bool fetches_places; /* of later entries, in the table; only if it is packed */
    struct plain plain;
    struct trail index;
    struct trail gathered;
    struct trail next; /* only fetched: memory that a later sweep will use */
    char *table;
    void *tallies; /* as in struct sheet, or NULL */
    /* Entry i's offset, in the table and in the tallies, is place * place_stride + i * lane_step.
     */
    int64_t place_stride;
    int64_t lane_step;
    /* Unless 0, the entries are packed lines of so many, and i above counts the lines. */
    int64_t line_length;
};

/* The usual layout, which has loops of its own. */
static inline bool sweep_is_packed(const struct sweep *sweep, int64_t row_bytes) {
    return sweep->index.step == (sweep->is_wide ? 8 : 4) && sweep->gathered.step == row_bytes &&
           sweep->place_stride == sweep->width && sweep->lane_step == 0 && sweep->plain.base == 0;
}

/* Stops before the first value that is not plain, and returns how many it did. */
typedef int64_t sweep_fn(const struct sweep *sweep);

/* The entries between the fetches of a sweep: a cache line of an i64 index. */
enum { SWEEP_BLOCK = 8 };

/* Up to here, the work around a row costs more than its bytes. Movers sweep such rows, and reducers
 * sweep single elements only. */
enum { SHORT_ROW_BYTES = 2 * CACHE_LINE };

/* One reduction of one type. It works on accumulators, which may be wider than the elements. */
struct reducer {
    size_t size;    /* of an accumulator */
    bool is_native; /* accumulators are elements, so `out` can hold them */
    /* Writes the identity. It is exact: combining it with a value gives that value. */
    void (*clear)(void *accumulators, int64_t count);
    void (*merge)(void *to, const void *from, int64_t count);
    rows_fn *widen;      /* elements to accumulators */
    rows_fn *accumulate; /* elements into accumulators, in the list's order */
    rows_fn *narrow;     /* accumulators to elements */
    /* For a mean, else NULL. Divides each `to` row by its number in `from_offsets`.
     * Without `to_offsets`, the rows follow one another. */
    rows_fn *divide;
    sweep_fn *sweep; /* accumulates */
};

/* Moving elements of one size. */
struct mover {
    rows_fn *move;
    sweep_fn *gather;
    sweep_fn *scatter;
    /* `from` is one element, and `from_offsets` is unused. */
    rows_fn *fill;
    /* Strides count elements. One of 0 in `from` repeats an element. */
    void (*copy)(void *to, int64_t to_stride, const void *from, int64_t from_stride, int64_t count);
    /* to[i] = flags[i] ? from[i] : *otherwise; if `otherwise` is NULL, to[i] stays. */
    void (*select)(void *to, const void *from, const uint8_t *flags, const void *otherwise,
                   int64_t count);
};

/* Between a float type and f32 or f64. Narrowing rounds once, to nearest even; fp8 saturates. Or
 * between an integer type and 64 bits, where it wraps. */
struct converter {
    rows_fn *widen;
    rows_fn *narrow;
};

/* Adds each row, times its weight, to f32 accumulators. */
typedef void weigh_fn(const struct rows *rows, const float *weights);

/* Row i of bytes stands for its values times scales[scale_offsets[i]], plus the like of the biases.
 * They often lie beside the row, so it pays to read them with it. */
struct decoding {
    const float *scales, *biases;
    const int64_t *scale_offsets, *bias_offsets;
};

/* Runs of rows. The first lengths[0] go to the first row of f32 accumulators, and so on. */
struct run_rows {
    float *to;
    const int64_t *lengths;
    const void *from;
    const int64_t *from_offsets;
    const float *weights;
    int64_t count;                   /* of rows */
    int64_t listed;                  /* in `from_offsets`; those beyond `count` are only fetched */
    int64_t width;                   /* 1, or at least MIN_RUN_WIDTH */
    const struct decoding *decoding; /* for rows of bytes, in place of `weights` */
};

enum { MIN_RUN_WIDTH = 8 };

typedef void runs_fn(const struct run_rows *rows);

/* What stands for a winner's ordinal where the cell's own value leads, and where nothing does. */
enum { WINNER_DATA = -1, WINNER_NONE = -2 };

/* Merges rows of accumulators under min or max, and gives a row's ordinal to those that it wins.
 * `winners` lies as `to` does. */
typedef void contest_fn(const struct rows *rows, int64_t *winners, const int64_t *ordinals);

/* first, first + step, and so on. */
struct series {
    int64_t first;
    int64_t step;
};

/* Packed index values that are expected to be plain. */
struct plain_values {
    const void *values;
    int64_t count;
    struct plain plain;
    uint64_t padding;
    int64_t place_stride;
    struct series table;
    struct series gathered;
};

/* Writes each value's offsets in the table and in the gathered operand. Returns false, and leaves
 * them undefined, if a value is padding or out of range. */
typedef bool pair_fn(const struct plain_values *plain, int64_t *table, int64_t *gathered);

enum { LOOPS_DTYPES = STREW_F8E5M2 + 1, LOOPS_REDUCTIONS = STREW_MAX + 1 };

/* For one type of input. Each is NULL where a list of pairs does as well. */
struct runners {
    runs_fn *plain[LOOPS_REDUCTIONS];
    runs_fn *weighted; /* sums */
    runs_fn *halves;   /* the same, of bytes that hold two values each */
};

enum instruction_set { SET_PORTABLE, SET_AVX2, SET_AVX512 };

struct loops {
    const char *name;
    enum instruction_set set;
    pair_fn *pair_i32;
    pair_fn *pair_i64;
    struct mover movers[5]; /* by the logarithm of the size */
    const struct reducer *reducers[LOOPS_DTYPES][LOOPS_REDUCTIONS];
    struct converter converters[LOOPS_DTYPES][2]; /* with f32 or i64, and with f64 */
    weigh_fn *weighers[LOOPS_DTYPES];
    /* For a packed sweep of f32 rows with flags for tallies. `next` is their packed f32 weights. */
    sweep_fn *weigh_sweep;
    const struct runners *runners;         /* by dtype, or NULL */
    contest_fn *contests[LOOPS_DTYPES][2]; /* min, and max */
};

extern const struct loops loops_portable;

/* Only on x86-64. AVX-512 pays for the runners alone, so its set is AVX2's with those. */
extern const struct loops loops_avx2;
extern const struct runners runners_avx2[LOOPS_DTYPES], runners_avx512[LOOPS_DTYPES];

/* The sets that this processor can run, from the slowest, and then NULL. */
const struct loops *const *loops_supported(void);

/* The last of those. */
const struct loops *loops_best(void);

#endif
