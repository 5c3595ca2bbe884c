/* Reductions and softmax: along an axis, by an index or groups, and between offsets. */
#include "tests/formula/random/draw.h"
#include "tests/formula/random/fold.h"

/* The input is seen as [outer, entries, inner], and the result as [outer, size, inner]. */
struct partition {
    const char *keywords;
    struct shape input;
    int first_axis; /* the entries' axes */
    int end_axis;
    int64_t size;
    int64_t *places; /* for each entry; negative for none */
    bool has_index;
};

static enum fold draw_fold(struct trial *trial, struct want want, bool may_normalise) {
    struct rng *rng = &trial->rng;
    if (want.type == WHOLE)
        return (enum fold)rng_between(rng, FOLD_SUM, FOLD_ARGMAX);
    if (want.exact)
        return rng_one_in(rng, 2) ? FOLD_MIN : FOLD_MAX;
    if (may_normalise && rng_one_in(rng, 5))
        return rng_one_in(rng, 3) ? FOLD_LOG_SOFTMAX : FOLD_SOFTMAX;
    return RNG_PICK(rng, enum fold, FOLD_SUM, FOLD_SUM, FOLD_SUM, FOLD_PROD, FOLD_MIN, FOLD_MAX,
                    FOLD_MEAN, FOLD_VAR, FOLD_STD, FOLD_LOGSUMEXP);
}

static struct value draw_input(struct trial *trial, struct want want, enum fold fold,
                               const struct partition *partition) {
    struct rng *rng = &trial->rng;
    struct shape shape = partition->input;
    if (fold == FOLD_COUNT)
        return value_of_whole("", 0);
    if (partition->has_index && fold < FOLD_SOFTMAX && rng_one_in(rng, 8)) {
        if (partition->end_axis == shape.rank && want.type == WHOLE)
            return draw_number(trial, WHOLE);
        shape.shape[rng_below(rng, partition->end_axis)] = 1;
    }
    if (fold == FOLD_ARGMIN || fold == FOLD_ARGMAX)
        return draw(trial, want_exactly(want, rng_one_in(rng, 3) ? WHOLE : SINGLE, shape));
    bool takes_integers = want.type == WHOLE || (fold >= FOLD_MEAN && rng_one_in(rng, 6));
    enum type type = !takes_integers ? SINGLE : rng_one_in(rng, 6) ? TRUTH : WHOLE;
    return draw(trial, want_below(want, type, shape));
}

static struct value fold_partition(struct trial *trial, enum fold fold, int ddof,
                                   struct value input, const struct value *kept,
                                   const struct partition *partition, struct shape shape) {
    struct shape all = partition->input;
    int64_t outer = shape_count(shape_part(all, 0, partition->first_axis));
    int64_t length = shape_count(shape_part(all, partition->first_axis, partition->end_axis));
    int64_t inner = shape_count(shape_part(all, partition->end_axis, all.rank));
    int64_t *homes = arena_take(shape_count(all), sizeof *homes);
    int64_t *entries = arena_take(shape_count(all), sizeof *entries);
    for (int64_t at = 0; at < outer * length * inner; at++) {
        entries[at] = at / inner % length;
        int64_t place = partition->places[entries[at]];
        bool arrives = place >= 0 && (!kept || kept->cells[at].whole);
        homes[at] =
            arrives ? (at / inner / length * partition->size + place) * inner + at % inner : -1;
    }
    int64_t count = outer * partition->size * inner;
    struct group *groups = groups_collect(value_broadcast(input, all), homes, entries, count);
    struct value result = value_create("", fold_type(fold, input.type), shape);
    for (int64_t i = 0; i < count; i++) {
        if (fold >= FOLD_SOFTMAX)
            normalise_group(fold, groups[i], result.cells);
        else
            result.cells[i] = fold_group(fold, groups[i], ddof);
        if (groups[i].count > trial->longest_group)
            trial->longest_group = groups[i].count;
    }
    return result;
}

static struct value draw_call(struct trial *trial, struct want want, enum fold fold,
                              const struct partition *partition) {
    struct value input = draw_input(trial, want, fold, partition), kept = {0};
    const char *keywords = partition->keywords;
    int ddof = fold == FOLD_VAR || fold == FOLD_STD ? (int)rng_below(&trial->rng, 3) : 0;
    if (ddof > 0)
        keywords = arena_print("%s, ddof=%d", keywords, ddof);
    if (rng_one_in(&trial->rng, 4)) {
        kept = draw(trial, want_exactly(want, TRUTH, draw_narrower(trial, partition->input)));
        keywords = arena_print("%s, where=%s", keywords, kept.text);
        kept = value_broadcast(kept, partition->input);
    }
    struct value result =
        fold_partition(trial, fold, ddof, input, kept.cells ? &kept : NULL, partition, want.shape);
    result.text = arena_print("%s(%s%s%s)", fold_name(fold), input.text,
                              fold == FOLD_COUNT ? "" : ", ", keywords);
    return result;
}

/* Only the first reduction of a trial is long, or their lengths would multiply. */
static int64_t draw_length(struct trial *trial, struct want want, struct shape beside) {
    int64_t least = trial->profile->long_group;
    if (least && want.depth == trial->profile->depth)
        return rng_between(&trial->rng, 2 * least, 3 * least);
    return draw_extent(trial, beside);
}

struct value draw_along_axis(struct trial *trial, struct want want) {
    struct rng *rng = &trial->rng;
    struct shape shape = want.shape;
    enum fold fold = draw_fold(trial, want, shape.rank > 0);
    int axis = (int)rng_below(rng, shape.rank + (fold < FOLD_SOFTMAX));
    bool keeps = fold < FOLD_SOFTMAX && axis < shape.rank && shape.shape[axis] == 1;
    if (fold < FOLD_SOFTMAX) {
        axis = !keeps && rng_one_in(rng, 3) ? shape.rank : axis;
        struct shape length = shape_of_length(draw_length(trial, want, shape));
        shape = shape_join(shape_join(shape_part(shape, 0, axis), length),
                           shape_part(shape, axis + keeps, shape.rank));
    }
    struct partition partition = {
        .input = shape, .first_axis = axis, .end_axis = axis + 1, .size = 1};
    partition.places = arena_take(shape.shape[axis], sizeof *partition.places);
    partition.keywords = arena_print("axis=%d%s", rng_one_in(rng, 3) ? axis - shape.rank : axis,
                                     keeps ? ", keepdims=True" : "");
    return draw_call(trial, want, fold, &partition);
}

static struct partition partition_by(struct trial *trial, struct index index, struct shape row,
                                     bool size_is_implied) {
    struct partition partition = {.keywords = arena_print("by=%s", index.value.text),
                                  .input = shape_join(index.value.shape, row),
                                  .end_axis = index.value.shape.rank,
                                  .size = index.extent,
                                  .has_index = true};
    partition.places = arena_take(shape_count(index.value.shape), sizeof *partition.places);
    for (int64_t at = 0; at < shape_count(index.value.shape); at++)
        partition.places[at] = resolve(trial, index.value.cells[at].whole, index.extent);
    if (index.name && (index.name->has_size || index.name->role == ROLE_GROUPS))
        return partition;
    if (size_is_implied && !rng_one_in(&trial->rng, 4))
        return partition;
    if (index.name)
        index.name->has_size = true;
    partition.keywords =
        arena_print("%s, size=%s", partition.keywords, draw_constant(trial, index.extent));
    return partition;
}

static struct partition draw_offsets(struct trial *trial, int64_t length, int64_t size,
                                     struct shape row) {
    struct rng *rng = &trial->rng;
    int64_t first = rng_one_in(rng, 4) ? rng_below(rng, length / 4 + 1) : 0;
    int64_t end = length - (rng_one_in(rng, 4) ? rng_below(rng, length / 4 + 1) : 0);
    struct partition partition = {
        .input = shape_join(shape_of_length(length), row), .end_axis = 1, .size = size};
    partition.places = arena_take(length, sizeof *partition.places);
    for (int64_t at = 0; at < length; at++)
        partition.places[at] = SKIPPED;
    struct value offsets = value_create("", WHOLE, shape_of_length(size + 1));
    offsets.cells[0].whole = first;
    for (int64_t place = 0; place < size; place++) {
        int64_t left = end - first, most = rng_one_in(rng, 4) ? left : left / (size - place);
        for (int64_t count = place == size - 1 ? left : rng_below(rng, most + 1); count > 0;
             count--)
            partition.places[first++] = place;
        offsets.cells[place + 1].whole = first;
    }
    strew_dtype dtype = draw_dtype(trial, WHOLE);
    dtype = number_highest(dtype) < length ? STREW_I32 : dtype;
    partition.keywords = arena_print(
        "offsets=%s", add_tensor(trial, ROLE_OFFSETS, dtype, STRIDED, offsets)->value.text);
    return partition;
}

static enum order order_of_groups(const struct trial *trial) {
    return trial->options.sorted ? RISING : ANY_ORDER;
}

static struct index draw_grouping(struct trial *trial, struct shape entries, int64_t size,
                                  int depth) {
    enum order order = order_of_groups(trial);
    if (!rng_one_in(&trial->rng, 5))
        return draw_index(trial, entries, size, order, depth);
    struct name *old = find_index(trial, ROLE_GROUPS, entries, size, order);
    return index_of_name(old ? old : add_index(trial, ROLE_GROUPS, entries, size, order));
}

static struct value draw_normalised(struct trial *trial, struct want want, enum fold fold) {
    int rank = want.shape.rank > 1 && rng_one_in(&trial->rng, 4) ? 2 : 1;
    struct shape entries = shape_part(want.shape, 0, rank);
    struct shape row = shape_part(want.shape, rank, want.shape.rank);
    struct name *old = find_index(trial, ROLE_INDEX, entries, FREE, order_of_groups(trial));
    int64_t size = draw_extent(trial, row);
    if (!old && rank == 1 && rng_one_in(&trial->rng, 4)) {
        struct partition bags = draw_offsets(trial, entries.shape[0], size, row);
        return draw_call(trial, want, fold, &bags);
    }
    struct index index = old ? index_of_name(old) : draw_grouping(trial, entries, size, want.depth);
    struct partition partition = partition_by(trial, index, row, false);
    return draw_call(trial, want, fold, &partition);
}

static struct value draw_reduced(struct trial *trial, struct want want, enum fold fold,
                                 struct index index) {
    struct shape row = shape_part(want.shape, 1, want.shape.rank);
    if (want.type == WHOLE && row.rank == 0 && rng_one_in(&trial->rng, 3))
        fold = FOLD_COUNT;
    struct partition partition = partition_by(trial, index, row, want.reaches_output);
    return draw_call(trial, want, fold, &partition);
}

struct value draw_by_index(struct trial *trial, struct want want, struct index index) {
    return draw_reduced(trial, want, draw_fold(trial, want, false), index);
}

struct value draw_by_groups(struct trial *trial, struct want want) {
    struct rng *rng = &trial->rng;
    bool is_long = trial->profile->long_group && want.depth == trial->profile->depth;
    enum fold fold = draw_fold(trial, want, !is_long);
    if (fold >= FOLD_SOFTMAX)
        return draw_normalised(trial, want, fold);
    int64_t size = want.shape.shape[0];
    struct shape row = shape_part(want.shape, 1, want.shape.rank);
    struct name *old =
        find_index(trial, ROLE_INDEX, (struct shape){.rank = FREE}, size, order_of_groups(trial));
    if (old && old->value.shape.rank > 0 && old->value.shape.rank + row.rank <= RANK_TO_STOP_AT &&
        shape_count(old->value.shape) * shape_count(row) < 50000)
        return draw_reduced(trial, want, fold, index_of_name(old));
    struct shape entries = shape_of_length(draw_length(trial, want, row));
    if (rng_one_in(rng, 5)) {
        struct partition bags = draw_offsets(trial, entries.shape[0], size, row);
        return draw_call(trial, want, fold, &bags);
    }
    if (rng_one_in(rng, 5))
        entries = shape_join(entries, draw_shape(trial, 1, shape_join(entries, row)));
    return draw_reduced(trial, want, fold, draw_grouping(trial, entries, size, want.depth));
}
