/* The loops that take a problem's values from the input's type to out's. */
#ifndef STREW_RUNTIME_CPU_JOB_ARITHMETIC_H
#define STREW_RUNTIME_CPU_JOB_ARITHMETIC_H

#include "runtime/cpu/job/callback.h"
#include "runtime/cpu/loops/loops.h"
#include "runtime/problem/problem.h"

/* Where no one loop does a job, values pass through a *stage* of this size on the stack. */
enum { STAGE_BYTES = 8 << 10, STAGE_ROWS = 256 };

/* Values are combined as accumulators. Each loop is NULL where the problem has no use for it. */
struct arithmetic {
    int64_t size;                  /* of an accumulator */
    const struct reducer *reducer; /* clears, merges and divides them */
    const struct reducer *product; /* multiplies them */
    struct callback callback;      /* if it has a function, it stands in for the reducer's */
    contest_fn *contest;
    bool input_is_wide; /* its values are accumulators as they stand */
    rows_fn *widen_input;
    rows_fn *widen_weights;
    rows_fn *widen_out;
    rows_fn *narrow;
    /* Short cuts past the stage, where they exist. */
    rows_fn *move; /* the input to out */
    rows_fn *accumulate;
    weigh_fn *weigh; /* for one weight to a row */
    runs_fn *runs;   /* for `accumulate` or `weigh`, if the rows come in runs */
};

struct arithmetic arithmetic_choose(const struct problem *problem, const struct loops *loops);

/* The reducer's loops, or the callback. Rows are accumulators on both sides. */
void arithmetic_clear(const struct arithmetic *arithmetic, void *accumulators, int64_t count);
void arithmetic_merge(const struct arithmetic *arithmetic, void *to, const void *from,
                      int64_t width);
void arithmetic_accumulate(const struct arithmetic *arithmetic, const struct rows *rows);

/* Moves rows of the input to out. The sizes are those of their elements. */
void arithmetic_move(const struct arithmetic *arithmetic, const struct rows *rows, int64_t to_size,
                     int64_t from_size);

struct stage {
    int64_t capacity; /* in rows */
    int64_t offsets[STAGE_ROWS];
    _Alignas(CACHE_LINE) char values[STAGE_BYTES];
};

/* For up to `count` rows. At least one must fit. */
void stage_init(struct stage *stage, int64_t width, int64_t size, int64_t count);

#endif
