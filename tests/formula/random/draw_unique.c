/* unique(i), and the values that have its length. */
#include <stdlib.h>

#include "tests/formula/random/draw.h"
#include "tests/formula/random/elementwise.h"

bool may_use_unique(const struct trial *trial) {
    const strew_index_rules *rules = &trial->options.index;
    return rules->bounds <= STREW_BOUNDS_SKIP && rules->base == 0 && !rules->padding.kind;
}

static int compare_wholes(const void *a, const void *b) {
    int64_t first = ((const struct cell *)a)->whole, second = ((const struct cell *)b)->whole;
    return (first > second) - (first < second);
}

static struct value unique_of(struct trial *trial, struct value index) {
    int64_t count = shape_count(index.shape), length = 0;
    struct value values =
        value_create(arena_print("unique(%s)", index.text), WHOLE, shape_of_length(count));
    for (int64_t at = 0; at < count; at++)
        values.cells[at].whole = index.cells[at].whole;
    qsort(values.cells, count, sizeof *values.cells, compare_wholes);
    for (int64_t at = 0; at < count; at++) {
        int64_t whole = values.cells[at].whole;
        if (whole < 0)
            trial->may_report |= trial->options.index.bounds == STREW_BOUNDS_ERROR;
        else if (length == 0 || whole != values.cells[length - 1].whole)
            values.cells[length++].whole = whole;
    }
    values.shape = shape_of_length(length);
    return values;
}

struct distinct draw_distinct(struct trial *trial, struct shape row) {
    struct shape entries = draw_shape(trial, rng_one_in(&trial->rng, 4) ? 2 : 1, row);
    int64_t extent = draw_extent(trial, row);
    struct index of =
        draw_index(trial, entries, extent, trial->options.sorted ? RISING : ANY_ORDER, 1);
    return (struct distinct){of, {.value = unique_of(trial, of.value), .extent = extent}};
}

static struct value draw_rows_read(struct trial *trial, struct distinct distinct,
                                   struct want want) {
    struct shape row = want.shape;
    want.shape = shape_join(shape_of_length(distinct.of.extent), row);
    /* A value that `unique` reports arrives nowhere in a reduction that is read at its rows. */
    bool is_reported = false;
    for (int64_t at = 0; at < shape_count(distinct.of.value.shape); at++)
        is_reported |= distinct.of.value.cells[at].whole < 0 &&
                       trial->options.index.bounds == STREW_BOUNDS_ERROR &&
                       !trial->options.index.no_negative;
    struct value table = rng_one_in(&trial->rng, 3) || is_reported
                             ? draw_leaf(trial, want)
                             : draw_by_index(trial, want, distinct.of);
    return read_selection(table, select_rows(trial, distinct.values, row));
}

struct value draw_distinct_rows(struct trial *trial, struct distinct distinct, struct want want) {
    struct rng *rng = &trial->rng;
    if (want.type == WHOLE && want.shape.rank == 0 && rng_one_in(rng, 2))
        return distinct.values.value;
    if (want.depth <= 1 || trial->name_count >= NAMES_TO_STOP_AT || rng_one_in(rng, 3))
        return draw_rows_read(trial, distinct, want);
    want.depth--;
    struct value rows = draw_distinct_rows(trial, distinct, want);
    struct value other =
        rng_one_in(rng, 2) ? draw_distinct_rows(trial, distinct, want) : draw_operand(trial, want);
    return APPLY(RNG_PICK(rng, enum operation, ADD, SUBTRACT, MULTIPLY, MAXIMUM), rows, other);
}
