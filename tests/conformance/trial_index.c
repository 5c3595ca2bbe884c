/* Draws a trial's index and source_index with their rules: first the places, then values that spell
 * them. */
#include <math.h>
#include <sys/param.h>

#include "tests/conformance/trial.h"
#include "tests/support/points.h"

enum pattern { UNIFORM, SKEWED, ONE_HOT_PLACE, RISING, RISING_SKEWED, DISTINCT, DISTINCT_RISING };

struct drawing {
    struct trial *trial;
    strew_dtype dtype;
    const strew_index_rules *rules;
    enum pattern pattern;
    int64_t entries;
    int64_t places;
    int64_t step;       /* of DISTINCT: has no factor in common with `places` */
    int64_t odd_one_in; /* how rare padding and values out of range are; 0 for none */
    bool keeps_promise; /* so odd values must not be clamped or wrapped into range */
    struct rng lines;
};

static int128 clamped(strew_dtype dtype, int128 value) {
    return MIN(MAX(value, number_lowest(dtype)), number_highest(dtype));
}

static int64_t draw_base(struct trial *trial, strew_dtype dtype, int64_t extent) {
    int128 lowest = number_lowest(dtype);
    int128 last = number_highest(dtype) - extent + 1;
    int128 base = RNG_PICK(&trial->luck, int128, 1, 1, 7, lowest ? -3 : 3, lowest, last);
    if (!trial->profile->long_group && rng_one_in(&trial->luck, 8))
        base = RNG_PICK(&trial->luck, int128, INT64_MIN, INT64_MAX, -1, (int128)1 << 32);
    return (int64_t)clamped(STREW_I64, base);
}

static strew_scalar draw_padding(struct trial *trial, strew_dtype dtype) {
    int128 highest = number_highest(dtype);
    /* Some are beyond the index's type, and must not match the value with the same low bits. */
    int128 padding = RNG_PICK(&trial->luck, int128, -1, -1, 0, 1, highest, highest + 1, UINT64_MAX,
                              number_lowest(dtype), (int128)1 << 32);
    if (trial->profile->long_group)
        padding = highest;
    return padding > INT64_MAX ? strew_uint((uint64_t)padding) : strew_int((int64_t)padding);
}

static void draw_rules(struct trial *trial, strew_dtype dtype, int64_t extent,
                       strew_index_rules *rules) {
    rules->bounds = RNG_PICK(&trial->luck, strew_bounds, STREW_BOUNDS_ERROR, STREW_BOUNDS_ERROR,
                             STREW_BOUNDS_SKIP, STREW_BOUNDS_CLAMP, STREW_BOUNDS_WRAP);
    rules->no_negative = rng_one_in(&trial->luck, 4);
    if (rng_one_in(&trial->luck, 4))
        rules->base = draw_base(trial, dtype, extent);
    if (rng_one_in(&trial->luck, 3))
        rules->padding = draw_padding(trial, dtype);
}

static enum pattern draw_pattern(struct trial *trial, bool keeps_promise) {
    if (trial->profile->long_group)
        return trial->options.sorted ? RISING_SKEWED : ONE_HOT_PLACE;
    if (!keeps_promise)
        return (enum pattern)rng_between(&trial->luck, UNIFORM, DISTINCT);
    if (trial->options.unique)
        return trial->options.sorted ? DISTINCT_RISING : DISTINCT;
    return rng_one_in(&trial->luck, 2) ? RISING : RISING_SKEWED;
}

static int64_t draw_coprime(struct rng *luck, int64_t number) {
    for (int64_t step = 1 + rng_below(luck, number);; step++) {
        int64_t a = step;
        for (int64_t b = number; b;) {
            int64_t rest = a % b;
            a = b;
            b = rest;
        }
        if (a == 1)
            return step;
    }
}

static int64_t draw_place(const struct drawing *drawing, int64_t line, int64_t entry) {
    struct rng *luck = &drawing->trial->luck;
    struct rng of_line = rng_fork(drawing->lines, line);
    int64_t places = drawing->places;
    int64_t shift = rng_below(&of_line, places);
    double progress = (double)entry / (double)drawing->entries;
    switch (drawing->pattern) {
    case SKEWED:
        return (shift + (int64_t)((double)places * pow(rng_fraction(luck), 6))) % places;
    case ONE_HOT_PLACE:
        return rng_one_in(luck, 32) ? rng_below(luck, places) : shift;
    case RISING_SKEWED:
        if (progress < 0.04)
            return (int64_t)(progress / 0.04 * (double)shift);
        return shift + (int64_t)(fmax(progress - 0.96, 0) * 24 * (double)(places - shift));
    case RISING:
    case DISTINCT_RISING:
        return (entry * places + shift) / drawing->entries;
    case DISTINCT:
        return (entry * drawing->step + shift) % places;
    default:
        return rng_below(luck, places);
    }
}

/* One of the values that the rules resolve to `place`. */
static int128 spell_place(const struct drawing *drawing, int64_t place, int64_t extent) {
    const strew_index_rules *rules = drawing->rules;
    struct rng *luck = &drawing->trial->luck;
    int128 plain = (int128)place + rules->base;
    int128 other = plain;
    if (rules->bounds == STREW_BOUNDS_WRAP)
        other += (int128)extent * RNG_PICK(luck, int64_t, -1, 1, -3, 1000003, INT64_MIN / 1000003);
    else if (!rules->no_negative && rules->base == 0)
        other -= extent;
    bool fits = other == clamped(drawing->dtype, other);
    return fits && rng_one_in(luck, 4) ? other : plain;
}

/* Padding, or a value at the edge of the axis or of a type, or `usual` if those would not do. */
static int128 draw_odd_value(const struct drawing *drawing, int128 usual, int64_t extent) {
    const strew_index_rules *rules = drawing->rules;
    struct rng *luck = &drawing->trial->luck;
    strew_dtype dtype = drawing->dtype;
    int128 padding = number_of_scalar(rules->padding).integer;
    if (rules->padding.kind && rng_one_in(luck, 2))
        return !drawing->keeps_promise || padding == clamped(dtype, padding) ? padding : usual;

    int128 base = rules->base;
    int128 value = clamped(
        dtype, RNG_PICK(luck, int128, base + extent, base + extent + 1, base - 1, base - extent,
                        base - extent - 1, INT64_MIN, INT64_MAX, UINT64_MAX, INT32_MIN, INT32_MAX,
                        usual + ((int128)1 << 32), usual - ((int128)1 << 32),
                        usual + ((int128)1 << 63), (int64_t)rng_next(luck) >> 40));
    bool is_skipped = rules->bounds <= STREW_BOUNDS_SKIP &&
                      (value - base >= extent || value - base < -(int128)extent);
    return is_skipped || !drawing->keeps_promise ? value : usual;
}

static void write_value(const struct drawing *drawing, void *to, int64_t place, int64_t extent) {
    int128 value = spell_place(drawing, place, extent);
    if (drawing->odd_one_in && rng_one_in(&drawing->trial->luck, drawing->odd_one_in))
        value = draw_odd_value(drawing, value, extent);
    number_store(drawing->dtype, to, (struct number){.integer = value});
}

static void write_entry(const struct drawing *drawing, const strew_tensor *index, int64_t *at,
                        int64_t place) {
    if (!trial_is(drawing->trial, ND_FORMS)) {
        write_value(drawing, point_element(index, at), place, drawing->places);
        return;
    }
    const struct axes *addressed = &drawing->trial->axes[AXES_ADDRESSED];
    for (int component = addressed->rank - 1; component >= 0; component--) {
        int64_t extent = addressed->shape[component];
        at[index->rank - 1] = component;
        write_value(drawing, point_element(index, at), place % MAX(extent, 1), extent);
        place /= MAX(extent, 1);
    }
}

static void write_index(const struct drawing *drawing) {
    const struct trial *trial = drawing->trial;
    const struct array *array = &trial->arrays[TRIAL_INDEX];
    strew_tensor index = array_tensor(array, array->host);
    strew_tensor entries = index;
    entries.rank -= trial_is(trial, ND_FORMS);
    int64_t inner = trial_is(trial, ELEMENT_FORMS) ? trial_count(trial, AXES_INNER) : 1;
    FOR_EACH_POINT(point, &entries) {
        int64_t entry = point.number / inner % drawing->entries;
        int64_t line = point.number - entry * inner;
        write_entry(drawing, &index, point.at,
                    drawing->places ? draw_place(drawing, line, entry) : 0);
    }
}

void trial_draw_index(struct trial *trial) {
    draw_rules(trial, trial->index_dtype, trial_count(trial, AXES_ADDRESSED),
               &trial->options.index);
    struct drawing drawing = {.trial = trial,
                              .dtype = trial->index_dtype,
                              .rules = &trial->options.index,
                              .entries = trial_count(trial, AXES_ENTRY),
                              .places = trial_count(trial, AXES_ADDRESSED)};
    bool is_long = trial->profile->long_group;
    drawing.keeps_promise = (trial->options.unique || trial->options.sorted) &&
                            (is_long || !rng_one_in(&trial->luck, 6));
    drawing.pattern = draw_pattern(trial, drawing.keeps_promise);
    drawing.step = draw_coprime(&trial->luck, drawing.places);
    drawing.odd_one_in = RNG_PICK(&trial->luck, int64_t, 0, 0, 2, 20, 1 + drawing.entries / 2);
    if (is_long && drawing.odd_one_in)
        drawing.odd_one_in = 200;
    drawing.lines.state = rng_next(&trial->luck);
    write_index(&drawing);
}

/* Pads a stretch of entries, long enough that whole runs and cells have nothing else. */
static void pad_a_stretch(struct trial *trial, const strew_tensor *source) {
    struct rng *luck = &trial->luck;
    int64_t entries = trial_count(trial, AXES_ENTRY);
    int64_t length = RNG_PICK(luck, int64_t, 70, 150, 4300, entries / 2, entries - 1);
    int64_t first =
        rng_one_in(luck, 2) || length >= entries ? 0 : rng_between(luck, 0, entries - length);
    trial->options.source.padding = number_lowest(source->dtype)
                                        ? strew_int(-1)
                                        : strew_uint((uint64_t)number_highest(source->dtype));
    FOR_EACH_POINT(point, source) {
        if (point.number >= first && point.number < first + length)
            number_store(source->dtype, point_element(source, point.at),
                         number_of_scalar(trial->options.source.padding));
    }
}

void trial_draw_source(struct trial *trial) {
    struct rng *luck = &trial->luck;
    const struct array *array = &trial->arrays[TRIAL_SOURCE];
    strew_tensor source = array_tensor(array, array->host);
    int64_t rows = trial->arrays[TRIAL_UPDATES].shape[trial->axes[AXES_OUTER].rank];
    draw_rules(trial, array->dtype, rows, &trial->options.source);
    struct drawing drawing = {
        .trial = trial,
        .dtype = array->dtype,
        .rules = &trial->options.source,
        .odd_one_in = RNG_PICK(luck, int64_t, 0, 2, 20, 1 + trial_count(trial, AXES_ENTRY) / 2)};
    FOR_EACH_POINT(point, &source) {
        write_value(&drawing, point_element(&source, point.at), rng_below(luck, rows), rows);
    }
    if (rng_one_in(luck, trial->profile->long_group ? 2 : 6))
        pad_a_stretch(trial, &source);
}
