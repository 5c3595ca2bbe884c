/* Index tensors, computed indices, and the places that they name. */
#include <inttypes.h>

#include "tests/formula/random/draw.h"
#include "tests/formula/random/elementwise.h"

int64_t resolve(struct trial *trial, int64_t value, int64_t extent) {
    const strew_index_rules *rules = &trial->options.index;
    if (rules->padding.kind && value == (int64_t)rules->padding.integer)
        return SKIPPED;
    int128 place = (int128)value - rules->base;
    if (place < 0 && place >= -extent && !rules->no_negative && rules->base == 0)
        place += extent;
    if (place >= 0 && place < extent)
        return (int64_t)place;
    if (rules->bounds == STREW_BOUNDS_SKIP)
        return SKIPPED;
    if (rules->bounds == STREW_BOUNDS_CLAMP && extent > 0)
        return place < 0 ? 0 : extent - 1;
    if (rules->bounds == STREW_BOUNDS_WRAP && extent > 0)
        return (int64_t)((place % extent + extent) % extent);
    trial->may_report = true;
    return REPORTED;
}

static void fill_in_any_order(struct trial *trial, struct value index, int64_t extent,
                              bool is_signed) {
    struct rng *rng = &trial->rng;
    const strew_index_rules *rules = &trial->options.index;
    bool counts_back = is_signed && !rules->no_negative && rules->base == 0 &&
                       trial->profile->theme != UNIQUE_ROWS && rng_one_in(rng, 3);
    bool has_bad = trial->has_bad_indices && rng_one_in(rng, 2);
    bool is_skewed = trial->profile->long_group || rng_one_in(rng, 4);
    int64_t favourite = rng_below(rng, extent), padding = (int64_t)rules->padding.integer;
    for (int64_t at = 0; at < shape_count(index.shape); at++) {
        int64_t place = is_skewed && !rng_one_in(rng, 4) ? favourite : rng_below(rng, extent);
        if (counts_back && rng_one_in(rng, 3))
            place -= extent;
        if (has_bad && rng_one_in(rng, 8))
            place = is_signed && rng_one_in(rng, 2) ? -extent - 1 : extent + rng_below(rng, 3);
        bool pads = rules->padding.kind && (is_signed || padding >= 0) && rng_one_in(rng, 10);
        index.cells[at].whole = pads ? padding : place + rules->base;
    }
}

static void fill_rising(struct trial *trial, struct value index, int64_t extent) {
    int64_t count = shape_count(index.shape), at = 0;
    int64_t *counts = arena_take(extent + 1, sizeof *counts);
    for (int64_t i = 0; i < count; i++)
        counts[rng_below(&trial->rng, rng_one_in(&trial->rng, 3) ? extent : (extent + 3) / 4)]++;
    for (int64_t place = 0; at < count; place++)
        while (counts[place]-- > 0)
            index.cells[at++].whole = place + trial->options.index.base;
}

static void fill_distinct(struct trial *trial, struct value index, int64_t extent) {
    int64_t *places = arena_take(extent, sizeof *places);
    for (int64_t i = 0; i < extent; i++) {
        int64_t other = rng_below(&trial->rng, i + 1);
        places[i] = places[other];
        places[other] = i;
    }
    for (int64_t at = 0; at < shape_count(index.shape); at++)
        index.cells[at].whole = places[at] + trial->options.index.base;
}

struct name *add_index(struct trial *trial, enum role role, struct shape shape, int64_t extent,
                       enum order order) {
    strew_dtype dtype = draw_dtype(trial, WHOLE);
    if (number_highest(dtype) < extent + 8 || rng_one_in(&trial->rng, 2))
        dtype = rng_one_in(&trial->rng, 2) ? STREW_I32 : STREW_I64;
    struct value index = value_create("", WHOLE, shape);
    if (order == RISING)
        fill_rising(trial, index, extent);
    else if (order == DISTINCT)
        fill_distinct(trial, index, extent);
    else
        fill_in_any_order(trial, index, extent, number_lowest(dtype) < 0);
    struct name *name =
        add_tensor(trial, role, dtype, order == ANY_ORDER ? REPEATING : STRIDED, index);
    name->extent = extent;
    name->order = order;
    return name;
}

struct name *find_index(struct trial *trial, enum role role, struct shape shape, int64_t extent,
                        enum order order) {
    for (int i = trial->name_count - 1; i >= 0; i--) {
        struct name *name = &trial->names[i];
        if (name->role == role && (order == ANY_ORDER || name->order == order) &&
            (shape.rank == FREE || shape_equals(name->value.shape, shape)) &&
            (extent == FREE || name->extent == extent) && !rng_one_in(&trial->rng, 3))
            return name;
    }
    return NULL;
}

struct index index_of_name(struct name *name) {
    return (struct index){name->value, name->extent, name};
}

static struct value literal(int64_t whole) {
    return value_of_whole(arena_print("%" PRId64, whole), whole);
}

/* Any integers, brought into the axis or to just beyond it. */
static struct value draw_computed(struct trial *trial, struct want want, int64_t extent) {
    struct value any = draw(trial, want);
    struct value index = APPLY(REMAINDER, any, literal(extent + trial->has_bad_indices));
    int64_t base = trial->options.index.base;
    return base ? APPLY(ADD, index, literal(base)) : index;
}

static struct value draw_looked_up(struct trial *trial, struct shape shape, int64_t extent) {
    struct shape length = draw_shape(trial, 1, (struct shape){0});
    struct name *map = add_index(trial, ROLE_INDEX, length, extent, ANY_ORDER);
    struct index into = draw_index(trial, shape, length.shape[0], ANY_ORDER, 0);
    return read_selection(map->value, select_rows(trial, into, (struct shape){0}));
}

struct index draw_index(struct trial *trial, struct shape shape, int64_t extent, enum order order,
                        int depth) {
    struct name *old = find_index(trial, ROLE_INDEX, shape, extent, order);
    if (old)
        return index_of_name(old);
    if (order != ANY_ORDER || depth <= 0 || trial->name_count >= NAMES_TO_STOP_AT ||
        !rng_one_in(&trial->rng, 3))
        return index_of_name(add_index(trial, ROLE_INDEX, shape, extent, order));
    struct want want = {.shape = shape, .type = WHOLE, .depth = depth - 1, .exact = true};
    return (struct index){.value = rng_one_in(&trial->rng, 3) ? draw_looked_up(trial, shape, extent)
                                                              : draw_computed(trial, want, extent),
                          .extent = extent};
}
