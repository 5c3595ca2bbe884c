/* Defines `const struct loops LOOPS`. Each instruction set's file includes it once.
 *
 * A loop is an always-inlined skeleton that is given constant sizes and a constant function for
 * one row. That leaves no call and no switch in it, and the compiler supplies the vectors. */
#include <math.h>
#include <string.h>

#include "runtime/cpu/loops.h"

#define INLINE static inline __attribute__((always_inline))

typedef void row_fn(void *restrict to, const void *restrict from, int64_t width);

enum {
    FETCH_ELEMENTS = 32,   /* how far ahead single elements are fetched */
    FETCH_BYTES = 2048,    /* and rows */
    FETCH_ROW_BYTES = 512, /* the hardware follows a longer row by itself */
};

INLINE void row_fetch(const char *row, int64_t bytes) {
    bytes = bytes < FETCH_ROW_BYTES ? bytes : FETCH_ROW_BYTES;
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch(row + at);
    __builtin_prefetch(row + bytes - 1);
}

INLINE void elements_apply(struct rows rows, int64_t to_size, int64_t from_size, row_fn *row) {
    char *to = rows.to;
    const char *from = rows.from;
    int64_t i = 0;
    if (rows.hints & (FETCH_TO | FETCH_FROM)) {
        for (; i + FETCH_ELEMENTS < rows.count; i++) {
            __builtin_prefetch(to + rows.to_offsets[i + FETCH_ELEMENTS] * to_size);
            __builtin_prefetch(from + rows.from_offsets[i + FETCH_ELEMENTS] * from_size);
            row(to + rows.to_offsets[i] * to_size, from + rows.from_offsets[i] * from_size, 1);
        }
    }
    for (; i < rows.count; i++)
        row(to + rows.to_offsets[i] * to_size, from + rows.from_offsets[i] * from_size, 1);
}

/* `row` is given `length`, which is the width in the unit that it prefers. */
INLINE void rows_apply(struct rows rows, int64_t to_size, int64_t from_size, row_fn *row,
                       int64_t length) {
    char *to = rows.to;
    const char *from = rows.from;
    int64_t ahead = 1 + FETCH_BYTES / (rows.width * from_size + CACHE_LINE);
    for (int64_t i = -ahead; i < rows.count; i++) {
        if ((rows.hints & FETCH_TO) && i + ahead < rows.count)
            row_fetch(to + rows.to_offsets[i + ahead] * to_size, rows.width * to_size);
        if ((rows.hints & FETCH_FROM) && i + ahead < rows.count)
            row_fetch(from + rows.from_offsets[i + ahead] * from_size, rows.width * from_size);
        if (i >= 0)
            row(to + rows.to_offsets[i] * to_size, from + rows.from_offsets[i] * from_size, length);
    }
}

#include "runtime/cpu/loops_index.inc"
#include "runtime/cpu/loops_move.inc"
#include "runtime/cpu/loops_number.inc"
#include "runtime/cpu/loops_reduce.inc"

const struct loops LOOPS = {
    .name = LOOPS_NAME,
    .pair_i32 = pair_i32,
    .pair_i64 = pair_i64,
    .movers = {MOVERS(MOVER_ENTRY)},
    .reducers = {REDUCERS(REDUCER_ENTRY, REDUCER_ENTRY)},
};
