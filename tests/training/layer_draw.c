#include "tests/training/layer.h"

struct drawing {
    struct rng *rng;
    enum draw draw;
    struct layer layer;
    struct dims table, index, gathered, updates;
};

static bool one_in(struct drawing *drawing, int64_t count) {
    return rng_one_in(drawing->rng, count);
}

static int64_t draw_width(struct drawing *drawing) {
    if (one_in(drawing, 60))
        return 0;
    return drawing->draw == DRAW_SMOOTH ? rng_between(drawing->rng, 1, 3)
                                        : RNG_PICK(drawing->rng, int64_t, 1, 2, 3, 4, 8);
}

static void append(struct dims *dims, const struct dims *from, int first, int end) {
    for (int axis = first; axis < end; axis++)
        dims->extent[dims->rank++] = from->extent[axis];
}

static struct dims draw_dims(struct drawing *drawing, int least_rank, int most_rank) {
    struct dims dims = {(int)rng_between(drawing->rng, least_rank, most_rank), {0}};
    for (int axis = 0; axis < dims.rank; axis++)
        dims.extent[axis] = draw_width(drawing);
    return dims;
}

/* Makes either many entries or wide rows, beyond what one block or one team of threads takes. */
static void stretch(struct drawing *drawing, int64_t *entries, int64_t *width) {
    if (drawing->draw == DRAW_SMOOTH)
        *entries *= 2;
    else if (width && one_in(drawing, 3))
        *width = RNG_PICK(drawing->rng, int64_t, 17, 64, 100, 260);
    else
        *entries *= RNG_PICK(drawing->rng, int64_t, 5, 40, 300);
}

static struct array *new_array(struct drawing *drawing, strew_dtype dtype, struct dims dims) {
    return array_new(dtype, dims,
                     RNG_PICK(drawing->rng, enum order, ROW_MAJOR, ROW_MAJOR, ROW_MAJOR, ROW_MAJOR,
                              COLUMN_MAJOR, PADDED_ROWS, REVERSED, MISALIGNED));
}

static void maybe_broadcast(struct drawing *drawing, struct array *input) {
    if (!input || !one_in(drawing, 4))
        return;
    for (int axis = 0; axis < input->dims.rank; axis++)
        input->strides[axis] *= one_in(drawing, 2);
    array_broadcast(input);
}

static struct array *new_integers(struct drawing *drawing, struct dims dims, int64_t largest) {
    strew_dtype dtype = RNG_PICK(drawing->rng, strew_dtype, STREW_I32, STREW_I64);
    if (largest <= INT8_MAX && one_in(drawing, 3))
        dtype = rng_between(drawing->rng, STREW_I8, STREW_U64);
    return new_array(drawing, dtype, dims);
}

/* Component i of each entry addresses extents[i]. Some values are negative, some out of range. */
static struct array *draw_index(struct drawing *drawing, const int64_t *extents, int components,
                                strew_index_rules *rules) {
    rules->base = one_in(drawing, 5) ? 3 : 0;
    struct array *index = new_integers(drawing, drawing->index, rules->base + extents[0]);
    rules->bounds = RNG_PICK(drawing->rng, strew_bounds, STREW_BOUNDS_SKIP, STREW_BOUNDS_SKIP,
                             STREW_BOUNDS_CLAMP, STREW_BOUNDS_WRAP);
    if (one_in(drawing, 3))
        rules->padding = strew_int(-1);
    for (int64_t i = 0; i < index->size; i++) {
        int64_t extent = extents[i % components];
        index->values[i] = (double)(rules->base + rng_between(drawing->rng, -extent - 1, extent));
        if (extent == 0)
            rules->bounds = STREW_BOUNDS_SKIP;
    }
    maybe_broadcast(drawing, index);
    return index;
}

/* An index of one component, which now and then keeps promises. */
static void draw_destinations(struct drawing *drawing, int64_t places) {
    strew_options *options = &drawing->layer.options;
    if (places == 0 || !one_in(drawing, 6)) {
        drawing->layer.index = draw_index(drawing, &places, 1, &options->index);
        return;
    }
    struct array *index = drawing->layer.index = new_integers(drawing, drawing->index, INT32_MAX);
    options->index.padding = strew_int(-1);
    options->unique = index->size <= places;
    options->sorted = !options->unique || one_in(drawing, 2);
    for (int64_t i = 0; i < index->size; i++) {
        int64_t place = i * places / index->size;
        index->values[i] = one_in(drawing, 8) ? -1 : (double)place;
    }
}

static struct array *draw_offsets(struct drawing *drawing) {
    int64_t places = drawing->layer.places, entries = drawing->index.extent[0], offset = 0;
    struct array *offsets = new_integers(drawing, DIMS(places + 1), entries);
    for (int64_t i = 0; i <= places; i++) {
        offset += rng_between(drawing->rng, 0, i ? 2 * entries / places : 1);
        offsets->values[i] = (double)(offset < entries ? offset : entries);
    }
    return offsets;
}

static void draw_slices(struct drawing *drawing, bool is_scatter) {
    struct layer *layer = &drawing->layer;
    struct dims *table = &drawing->table, *index = &drawing->index;
    bool by_offsets = is_scatter && one_in(drawing, 4);
    int axis = layer->options.axis = (int)rng_below(drawing->rng, table->rank);
    *index = draw_dims(drawing, by_offsets || !one_in(drawing, 10), by_offsets ? 1 : 2);
    if (index->rank > 0)
        stretch(drawing, &index->extent[0], &table->extent[table->rank - 1]);
    if (layer_is_softmax(layer))
        table->extent[axis]++;
    layer->places = table->extent[axis];
    append(&drawing->gathered, table, 0, axis);
    append(&drawing->gathered, index, 0, index->rank);
    append(&drawing->gathered, table, axis + 1, table->rank);
    drawing->updates = drawing->gathered;
    if (by_offsets)
        layer->offsets = draw_offsets(drawing);
    else
        draw_destinations(drawing, layer->places);
    layer->by_groups = is_scatter && !by_offsets && one_in(drawing, 3);
}

static void draw_elements(struct drawing *drawing) {
    struct layer *layer = &drawing->layer;
    struct dims *index = &drawing->index;
    int axis = layer->options.axis = (int)rng_below(drawing->rng, drawing->table.rank);
    *index = drawing->table;
    for (int i = 0; i < index->rank; i++)
        index->extent[i] -= index->extent[i] > 1 && one_in(drawing, 3);
    index->extent[axis] = draw_width(drawing);
    stretch(drawing, &index->extent[axis], NULL);
    drawing->gathered = drawing->updates = *index;
    for (int i = 0; i < index->rank; i++)
        drawing->updates.extent[i] += one_in(drawing, 4);

    struct dims merged = drawing->table;
    int64_t places = merged.extent[axis];
    if (one_in(drawing, 4)) {
        layer->options.axis_count = 2;
        drawing->table.rank = axis + 1;
        places *= drawing->table.extent[drawing->table.rank++] = draw_width(drawing);
        append(&drawing->table, &merged, axis + 1, merged.rank);
    }
    draw_destinations(drawing, places);
}

static void draw_coordinates(struct drawing *drawing) {
    struct layer *layer = &drawing->layer;
    struct dims *table = &drawing->table, *index = &drawing->index;
    int batch = layer->options.batch_dims = table->rank > 1 && one_in(drawing, 3);
    int components = (int)rng_between(drawing->rng, 1, table->rank - batch);
    append(index, table, 0, batch);
    index->extent[index->rank++] = draw_width(drawing);
    stretch(drawing, &index->extent[batch], NULL);
    drawing->gathered = *index;
    append(&drawing->gathered, table, batch + components, table->rank);
    drawing->updates = drawing->gathered;
    index->extent[index->rank++] = components;
    layer->index = draw_index(drawing, &table->extent[batch], components, &layer->options.index);
}

static double draw_value(struct drawing *drawing, bool is_contribution) {
    bool is_factor = is_contribution && drawing->layer.options.reduce == STREW_PROD;
    if (drawing->draw == DRAW_SMOOTH && is_factor && one_in(drawing, 6))
        return 0;
    if (drawing->draw == DRAW_SMOOTH)
        return (0.5 + rng_fraction(drawing->rng)) * (one_in(drawing, 2) ? 1 : -1);
    /* Hundreds of factors must stay within f16, and a source repeats them. */
    double rare = drawing->layer.source ? 1 : 2;
    if (is_factor)
        return one_in(drawing, 50) ? 0 : one_in(drawing, 1000) ? rare : one_in(drawing, 2) ? 1 : -1;
    return (double)rng_between(drawing->rng, -4, 4) / 2;
}

static struct array *draw_floats(struct drawing *drawing, strew_dtype dtype, struct dims dims,
                                 bool is_contribution) {
    struct array *array = new_array(drawing, dtype, dims);
    for (int64_t i = 0; i < array->size; i++)
        array->values[i] = draw_value(drawing, is_contribution);
    return array;
}

static strew_dtype draw_dtype(struct drawing *drawing, strew_dtype usual) {
    if (drawing->draw == DRAW_SMOOTH)
        return STREW_F64;
    if (usual && !one_in(drawing, 4))
        return usual;
    return RNG_PICK(drawing->rng, strew_dtype, STREW_F16, STREW_BF16, STREW_F32, STREW_F32,
                    STREW_F64);
}

static void draw_fused(struct drawing *drawing, strew_dtype usual) {
    struct layer *layer = &drawing->layer;
    int axis = layer->options.axis;
    if (one_in(drawing, 2)) {
        drawing->updates = drawing->table;
        drawing->updates.extent[axis] = draw_width(drawing) * 2;
        layer->source =
            draw_index(drawing, &drawing->updates.extent[axis], 1, &layer->options.source);
    }
    if (one_in(drawing, 2)) {
        struct dims dims = drawing->index;
        append(&dims, &drawing->table, axis + 1,
               (int)rng_between(drawing->rng, axis + 1, drawing->table.rank));
        layer->values[WEIGHTS] = draw_floats(drawing, draw_dtype(drawing, usual), dims, true);
    }
}

static void draw_scatter(struct drawing *drawing, strew_dtype dtype) {
    struct layer *layer = &drawing->layer;
    strew_reduce reduce = layer->options.reduce =
        rng_between(drawing->rng, STREW_ASSIGN, STREW_MAX);
    if (layer->op == STREW_SCATTER)
        draw_fused(drawing, dtype);
    if ((reduce == STREW_ASSIGN || reduce >= STREW_MIN) && one_in(drawing, 4))
        layer->arg = new_array(drawing, STREW_I64, drawing->table);
    if (one_in(drawing, 3))
        return;
    layer->values[DATA] = draw_floats(drawing, dtype, drawing->table, true);
    layer->options.exclude_self = one_in(drawing, 3);
    layer->in_place = one_in(drawing, 2) && (reduce == STREW_ASSIGN || reduce == STREW_SUM ||
                                             reduce == STREW_MEAN || layer->options.exclude_self);
}

static void draw_gradients(struct drawing *drawing) {
    struct layer *layer = &drawing->layer;
    enum role surely = layer->values[UPDATES] ? UPDATES : DATA;
    for (enum role role = DATA; role < ROLE_COUNT; role++)
        if (layer->values[role] && one_in(drawing, 3))
            surely = role;
    for (enum role role = OUT; role < ROLE_COUNT; role++) {
        const struct array *values = layer->values[role];
        if (values && (role == OUT || role == surely || !one_in(drawing, 4)))
            layer->gradients[role] = draw_floats(drawing, draw_dtype(drawing, values->tensor.dtype),
                                                 values->dims, false);
    }
    layer->accumulates = one_in(drawing, 3);
}

struct layer layer_draw(struct rng *rng, enum draw draw) {
    struct drawing drawing = {rng, .draw = draw};
    struct layer *layer = &drawing.layer;
    strew_op op = layer->op =
        rng_one_in(rng, 3) ? STREW_SCATTER : rng_between(rng, STREW_GATHER, STREW_LOGSUMEXP);
    strew_dtype dtype = draw_dtype(&drawing, 0);
    bool is_gather = op < STREW_SCATTER;
    drawing.table = draw_dims(&drawing, 1, 3);
    if (op == STREW_GATHER_ELEMENTS || op == STREW_SCATTER_ELEMENTS)
        draw_elements(&drawing);
    else if (op == STREW_GATHER_ND || op == STREW_SCATTER_ND)
        draw_coordinates(&drawing);
    else
        draw_slices(&drawing, !is_gather);

    if (layer_is_softmax(layer))
        layer->options.destinations = layer->places;
    else if (!is_gather)
        draw_scatter(&drawing, dtype);
    layer->values[is_gather ? DATA : UPDATES] = draw_floats(
        &drawing, draw_dtype(&drawing, dtype), is_gather ? drawing.table : drawing.updates, true);
    bool is_gathered = is_gather || op == STREW_SOFTMAX || op == STREW_LOG_SOFTMAX;
    layer->values[OUT] =
        draw_floats(&drawing, dtype, is_gathered ? drawing.gathered : drawing.table, false);
    draw_gradients(&drawing);
    maybe_broadcast(&drawing, layer->gradients[OUT]);
    /* Repeated values would tie where it must be smooth, and overflow as factors. */
    bool may_repeat = draw == DRAW_COARSE && layer->options.reduce != STREW_PROD;
    for (int role = DATA; may_repeat && role < ROLE_COUNT; role++)
        maybe_broadcast(&drawing, layer->values[role]);
    return *layer;
}
