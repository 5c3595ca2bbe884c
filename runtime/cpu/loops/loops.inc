/* Defines `const struct loops LOOPS`. The portable and the AVX2 files each include it once.
 *
 * A loop is an always-inlined skeleton that is given constant sizes and a constant function for
 * one row. That leaves no call and no switch in it, and the compiler supplies the vectors. */
#include <math.h>
#include <string.h>

#include "runtime/cpu/loops/loops.h"

#include "runtime/cpu/loops/fetch.inc"

typedef void row_fn(void *restrict to, const void *restrict from, int64_t width);

/* What is done to each pair of rows: `row`, or else `weigh` with the pair's weight. */
struct action {
    row_fn *row;
    void (*weigh)(void *restrict to, const void *restrict from, int64_t width, float weight);
    const float *weights;
};

INLINE void action_do(struct action action, int64_t i, void *to, const void *from, int64_t width) {
    if (action.weigh)
        action.weigh(to, from, width, action.weights[i]);
    else
        action.row(to, from, width);
}

INLINE void elements_act(struct rows rows, int64_t to_size, int64_t from_size,
                         struct action action) {
    char *to = rows.to;
    const char *from = rows.from;
    int64_t i = 0;
    if (rows.hints & (FETCH_TO | FETCH_FROM)) {
        for (; i + FETCH_ELEMENTS < rows.count; i++) {
            line_fetch(to + rows.to_offsets[i + FETCH_ELEMENTS] * to_size, SECOND_LEVEL);
            line_fetch(from + rows.from_offsets[i + FETCH_ELEMENTS] * from_size, SECOND_LEVEL);
            action_do(action, i, to + rows.to_offsets[i] * to_size,
                      from + rows.from_offsets[i] * from_size, 1);
        }
    }
#pragma GCC unroll 4
    for (; i < rows.count; i++)
        action_do(action, i, to + rows.to_offsets[i] * to_size,
                  from + rows.from_offsets[i] * from_size, 1);
}

INLINE void short_rows_act(struct rows rows, int64_t to_size, int64_t from_size,
                           struct action action, int64_t units) {
    char *to = rows.to;
    const char *from = rows.from;
    for (int64_t i = rows.hints ? -FETCH_ROWS : 0; i < rows.count; i++) {
        int64_t next = i + FETCH_ROWS;
        if ((rows.hints & FETCH_TO) && next < rows.count)
            short_row_fetch((uintptr_t)(to + rows.to_offsets[next] * to_size),
                            rows.width * to_size);
        if ((rows.hints & FETCH_FROM) && next < rows.count)
            short_row_fetch((uintptr_t)(from + rows.from_offsets[next] * from_size),
                            rows.width * from_size);
        if (i >= 0)
            action_do(action, i, to + rows.to_offsets[i] * to_size,
                      from + rows.from_offsets[i] * from_size, rows.width * units);
    }
}

INLINE void long_rows_act(struct rows rows, int64_t to_size, int64_t from_size,
                          struct action action, int64_t units) {
    int64_t ahead = rows_ahead(rows.width * from_size);
    int64_t segment = rows.hints & (FETCH_TO | FETCH_FROM) ? SEGMENT_BYTES / from_size : rows.width;
    for (int64_t i = -ahead; i < rows.count; i++) {
        unsigned hints = i + ahead < rows.count ? rows.hints : 0;
        for (int64_t column = 0; column < rows.width; column += segment) {
            int64_t width = rows.width - column < segment ? rows.width - column : segment;
            char *to = (char *)rows.to + column * to_size;
            const char *from = (const char *)rows.from + column * from_size;
            if (hints & FETCH_TO)
                bytes_fetch(to + rows.to_offsets[i + ahead] * to_size, width * to_size,
                            SECOND_LEVEL);
            if (hints & FETCH_FROM)
                bytes_fetch(from + rows.from_offsets[i + ahead] * from_size, width * from_size,
                            SECOND_LEVEL);
            if (i >= 0)
                action_do(action, i, to + rows.to_offsets[i] * to_size,
                          from + rows.from_offsets[i] * from_size, width * units);
        }
    }
}

/* The action works in units of which an element has `units`. */
INLINE void rows_act(struct rows rows, int64_t to_size, int64_t from_size, struct action action,
                     int64_t units) {
    if (rows.width * (to_size > from_size ? to_size : from_size) <= SHORT_ROW_BYTES)
        short_rows_act(rows, to_size, from_size, action, units);
    else
        long_rows_act(rows, to_size, from_size, action, units);
}

INLINE void elements_apply(struct rows rows, int64_t to_size, int64_t from_size, row_fn *row) {
    elements_act(rows, to_size, from_size, (struct action){.row = row});
}

INLINE void rows_apply(struct rows rows, int64_t to_size, int64_t from_size, row_fn *row,
                       int64_t units) {
    rows_act(rows, to_size, from_size, (struct action){.row = row}, units);
}

#include "runtime/cpu/loops/sweep.inc"

#include "runtime/cpu/loops/index.inc"
#include "runtime/cpu/loops/move.inc"
#include "runtime/cpu/loops/number.inc"
#include "runtime/cpu/loops/reduce.inc"

#include "runtime/cpu/loops/convert.inc"

#ifdef LOOPS_AVX2
#include "runtime/cpu/loops/runs.inc"

#include "runtime/cpu/loops/element_runs.inc"
#endif

const struct loops LOOPS = {
    .name = LOOPS_NAME,
    .pair_i32 = pair_i32,
    .pair_i64 = pair_i64,
    .movers = {MOVERS(MOVER_ENTRY)},
    .reducers = {REDUCERS(REDUCER_ENTRY, REDUCER_ENTRY)},
    .converters = {CONVERTER_ENTRIES},
    .weigh_sweep = weigh_sweep,
    .weighers = {WEIGHERS(WEIGHER_ENTRY)},
#ifdef LOOPS_AVX2
    .set = SET_AVX2,
    .runners = RUNNERS,
#endif
    .contests = {CONTESTS(CONTEST_ENTRY)},
};
