/* The part of a map that computes, in the type Float. */

static const struct converter *TYPED(converter)(const struct job *job, strew_dtype dtype) {
    return &job->recipe->loops->converters[dtype][sizeof(Float) > 4];
}

static void TYPED(load)(const struct block *block, const struct map_pass *mapping,
                        enum operand operand, Float *values) {
    strew_dtype dtype = mapping->job->problem->types[operand];
    const void *from = mapping->job->buffers->addresses[operand];
    if (!dtype)
        return;
    int64_t width = mapping->row.stride[operand] ? block->width : 1;
    TYPED(converter)
    (mapping->job, dtype)
        ->widen(&(struct rows){values, block->starts, from, block->offsets[operand], block->count,
                               width, FETCH_FROM});
    for (int64_t i = 0; i < block->count && width < block->width; i++)
        for (int64_t j = 1; j < block->width; j++)
            values[block->starts[i] + j] = values[block->starts[i]];
}

/* `rows` gives `values` as `from`, and out as `to`. */
static void TYPED(store)(const struct job *job, struct rows rows, Float *values) {
    const struct problem *problem = job->problem;
    if (problem->map.adds) {
        Float held[CHUNK];
        TYPED(converter)
        (job, problem->type.out)
            ->widen(&(struct rows){held, rows.from_offsets, rows.to, rows.to_offsets, rows.count,
                                   rows.width, 0});
        for (int64_t i = 0; i < rows.count * rows.width; i++)
            values[i] += held[i];
    }
    if (!dtype_is_integer(problem->type.out)) {
        TYPED(converter)(job, problem->type.out)->narrow(&rows);
        return;
    }
    union {
        int32_t narrow[CHUNK];
        int64_t wide[CHUNK];
    } integers;
    for (int64_t i = 0; i < rows.count * rows.width; i++) {
        if (problem->type.out == STREW_I32)
            integers.narrow[i] = (int32_t)values[i];
        else
            integers.wide[i] = (int32_t)values[i];
    }
    rows.from = &integers;
    job->recipe->mover->move(&rows);
}

/* A block's inputs. Those that are absent keep the values that they start with. */
struct TYPED(arrays) {
    Float x[CHUNK], y[CHUNK], a[CHUNK], b[CHUNK];
    int64_t n[CHUNK], ordinal[CHUNK];
    Float fill;
};

static void TYPED(arrays_load)(struct TYPED(arrays) * in, const struct block *block,
                               const struct map_pass *mapping) {
    const struct map *map = &mapping->job->problem->map;
    strew_dtype second = mapping->job->problem->types[OPERAND_SECOND];
    TYPED(load)(block, mapping, OPERAND_UPDATES, in->x);
    TYPED(load)(block, mapping, OPERAND_WEIGHTS, in->y);
    TYPED(load)(block, mapping, OPERAND_DATA, in->a);
    if (second && dtype_is_integer(second))
        block_load_integers(block, mapping, in->n);
    else
        TYPED(load)(block, mapping, OPERAND_SECOND, in->b);
    for (int64_t i = 0; i < block->count && map->formula == FORMULA_IF_WINNER; i++)
        for (int64_t j = 0; j < block->width; j++)
            in->ordinal[block->starts[i] + j] = block->offsets[COLUMN_ORDINAL][i];
}

static inline bool TYPED(are_tied)(Float p, Float q) {
    return ((p == q) & (copysign((Float)1, p) == copysign((Float)1, q))) | ((p != p) & (q != q));
}

#define are_tied TYPED(are_tied)
#define X(name, expression)                                                                        \
    static void TYPED(name)(const struct TYPED(arrays) * in, int64_t count, Float *restrict to) {  \
        for (int64_t i = 0; i < count; i++) {                                                      \
            __attribute__((unused)) Float x = in->x[i], y = in->y[i], c = x * y, a = in->a[i],     \
                                          b = in->b[i];                                            \
            __attribute__((unused)) int64_t n = in->n[i], ordinal = in->ordinal[i];                \
            to[i] = (Float)(expression);                                                           \
        }                                                                                          \
    }
FORMULAS(X)
#undef X
#undef are_tied

static void TYPED(evaluate)(const struct TYPED(arrays) * in, const struct block *block,
                            const struct map *map, Float *values) {
#define X(name, expression) TYPED(name),
    static void (*const formulas[])(const struct TYPED(arrays) *, int64_t, Float *) = {FORMULAS(X)};
#undef X
    int64_t count = block->count * block->width;
    formulas[map->formula](in, count, values);
    const Float *factors = map->factor == FACTOR_X ? in->x : in->y;
    for (int64_t i = 0; i < count && map->factor != FACTOR_NONE; i++)
        values[i] = TIMES_FACTOR(map->formula, values[i], factors[i],
                                 TYPED(are_tied)(in->x[i] * in->y[i], in->b[i]),
                                 in->n[i] == in->ordinal[i]);
    for (int64_t i = 0; i < block->count; i++)
        for (int64_t j = 0; j < block->width && block->places[i] < 0; j++)
            values[block->starts[i] + j] = in->fill;
}

/* The sum that is under way, in the order of formulas.h. A sum's fill is 0. */
struct TYPED(sum) {
    Float partials[PARTIAL_SUMS];
    int64_t terms;
};

static void TYPED(sum_add)(struct TYPED(sum) * sum, const Float *terms, int64_t count) {
    for (int64_t done = 0, length; done < count; done += length, sum->terms += length) {
        Float *partials = sum->partials + sum->terms % PARTIAL_SUMS;
        length = least(count - done, sum->partials + PARTIAL_SUMS - partials);
        for (int64_t j = 0; j < length; j++)
            partials[j] += terms[done + j];
    }
}

static Float TYPED(sum_take)(struct TYPED(sum) * sum) {
    Float *partials = sum->partials;
    int64_t used = least(sum->terms, PARTIAL_SUMS);
    for (int64_t left = used; left > 1; left = (left + 1) / 2)
        for (int64_t j = 0; j < left; j += 2)
            partials[j / 2] = partials[j] + (j + 1 < left ? partials[j + 1] : 0);
    Float total = partials[0];
    memset(partials, 0, (size_t)used * sizeof *partials);
    sum->terms = 0;
    return total;
}

static void TYPED(store_sums)(const struct job *job, const struct block *block,
                              struct TYPED(sum) * sum, const Float *values) {
    Float totals[CHUNK];
    int64_t offsets[CHUNK], numbers[CHUNK], count = 0;
    for (int64_t i = 0; i < block->count; i++) {
        TYPED(sum_add)(sum, values + block->starts[i], block->width);
        if (sum->terms < job->problem->slice.size)
            continue;
        offsets[count] = block->offsets[OPERAND_OUT][i];
        numbers[count] = count;
        totals[count++] = TYPED(sum_take)(sum);
    }
    if (count > 0)
        TYPED(store)
    (job, (struct rows){job->buffers->out, offsets, totals, numbers, count, 1, 0}, totals);
}

static void TYPED(part_map)(void *context, int64_t part, int worker) {
    (void)worker;
    const struct map_pass *mapping = context;
    const struct job *job = mapping->job;
    const struct problem *problem = job->problem;
    struct TYPED(arrays) in = {0};
    for (int i = 0; i < CHUNK; i++)
        in.y[i] = 1;
    if (!dtype_is_integer(problem->type.out))
        TYPED(converter)
    (job, problem->type.out)
        ->widen(&(struct rows){&in.fill, &(int64_t){0}, problem->fill, &(int64_t){0}, 1, 1, 0});

    struct range units = range_part(mapping->units, mapping->parts, part);
    int64_t unit_rows = mapping->rows.size / mapping->units, column = 0;
    struct range rows = {units.begin * unit_rows, units.end * unit_rows};
    struct TYPED(sum) sum = {0};
    struct block block;
    while (block_take(&block, mapping, &rows, &column)) {
        Float values[CHUNK];
        TYPED(arrays_load)(&in, &block, mapping);
        TYPED(evaluate)(&in, &block, &problem->map, values);
        if (problem->slice.rank > 0)
            TYPED(store_sums)(job, &block, &sum, values);
        else
            TYPED(store)
        (job,
         (struct rows){job->buffers->out, block.offsets[OPERAND_OUT], values, block.starts,
                       block.count, block.width, 0},
         values);
    }
}
