#include "runtime/cpu/partition/index.h"

/* The rules for one component. */
struct axis {
    struct index_rules rules;
    bool is_u64;
    int64_t extent;
    struct plain plain; /* padding aside; empty for the few bases with which wrapping misleads */
    uint64_t padding;   /* if there is none, a value that is not plain anyway */
};

static inline struct axis axis_make(const struct index_rules *rules, strew_dtype dtype,
                                    int64_t extent) {
    bool is_u64 = dtype == STREW_U64;
    bool may_wrap = rules->base > INT64_MAX - extent || (is_u64 && rules->base < 0);
    return (struct axis){
        .rules = *rules,
        .is_u64 = is_u64,
        .extent = extent,
        .plain = {(uint64_t)rules->base, may_wrap ? 0 : (uint64_t)extent},
        .padding = rules->has_padding ? (uint64_t)rules->padding : (uint64_t)rules->base - 1,
    };
}

static inline struct axis axis_of(const struct problem *problem, int component) {
    return axis_make(&problem->rules, problem->type.index, problem->components.extent[component]);
}

static inline int64_t axis_resolve(const struct axis *axis, int64_t value) {
    uint64_t plain = (uint64_t)value - axis->plain.base;
    if (plain < axis->plain.extent && (uint64_t)value != axis->padding)
        return (int64_t)plain;
    if (axis->rules.has_padding && value == axis->rules.padding)
        return PLACE_SKIPPED;

    __int128 place = (axis->is_u64 ? (__int128)(uint64_t)value : value) - axis->rules.base;
    if (axis->rules.from_end && place < 0 && place >= -axis->extent)
        place += axis->extent;
    if (place >= 0 && place < axis->extent)
        return (int64_t)place;
    if (axis->rules.bounds == STREW_BOUNDS_SKIP)
        return PLACE_SKIPPED;
    if (axis->rules.bounds == STREW_BOUNDS_ERROR || axis->extent == 0)
        return PLACE_BAD;
    if (axis->rules.bounds == STREW_BOUNDS_CLAMP)
        return place < 0 ? 0 : axis->extent - 1;
    int64_t remainder = (int64_t)(place % axis->extent);
    return remainder < 0 ? remainder + axis->extent : remainder;
}

#define INDEX_TYPES(X)                                                                             \
    X(STREW_I8, int8_t)                                                                            \
    X(STREW_I16, int16_t)                                                                          \
    X(STREW_I32, int32_t)                                                                          \
    X(STREW_U8, uint8_t)                                                                           \
    X(STREW_U16, uint16_t)                                                                         \
    X(STREW_U32, uint32_t)

void integers_load(strew_dtype dtype, const void *integers, struct series at, int64_t count,
                   int64_t *values) {
    switch (dtype) {
#define X(dtype, type)                                                                             \
    case dtype:                                                                                    \
        for (int64_t i = 0; i < count; i++)                                                        \
            values[i] = (int64_t)((const type *)integers)[at.first + i * at.step];                 \
        break;
        INDEX_TYPES(X)
#undef X
    default:
        for (int64_t i = 0; i < count; i++)
            values[i] = ((const int64_t *)integers)[at.first + i * at.step];
    }
}

void integers_pick(strew_dtype dtype, const void *integers, const int64_t *offsets, int64_t count,
                   int64_t *values) {
    switch (dtype) {
#define X(dtype, type)                                                                             \
    case dtype:                                                                                    \
        for (int64_t i = 0; i < count; i++)                                                        \
            values[i] = (int64_t)((const type *)integers)[offsets[i]];                             \
        break;
        INDEX_TYPES(X)
#undef X
    default:
        for (int64_t i = 0; i < count; i++)
            values[i] = ((const int64_t *)integers)[offsets[i]];
    }
}

/* One component of `count` entries. */
static void values_load(const struct problem *problem, const void *index, struct series at,
                        int component, int64_t count, int64_t *values) {
    at.first += component * problem->components.stride;
    integers_load(problem->type.index, index, at, count, values);
}

bool sources_resolve(const struct problem *problem, const void *source, const int64_t *offsets,
                     int64_t count, int64_t *places) {
    struct axis axis =
        axis_make(&problem->source.rules, problem->type.source_index, problem->source.extent);
    integers_pick(problem->type.source_index, source, offsets, count, places);
    int64_t signs = 0;
    for (int64_t i = 0; i < count; i++) {
        places[i] = axis_resolve(&axis, places[i]);
        signs |= places[i];
    }
    return signs >= 0;
}

bool sources_pair(const struct job *job, struct range range, int64_t *entries, int64_t *updates) {
    const struct problem *problem = job->problem;
    const struct dim_set *entry = &job->problem->entry;
    bool is_wide = problem->type.source_index == STREW_I64;
    if ((!is_wide && problem->type.source_index != STREW_I32) || entry->rank != 1 ||
        entry->dims[0].stride[OPERAND_SOURCE] != 1)
        return false;
    struct axis axis =
        axis_make(&problem->source.rules, problem->type.source_index, problem->source.extent);
    const char *source = job->buffers->source_index;
    int64_t size = is_wide ? 8 : 4, next_end = least(range.end + range_size(range), entry->size);
    /* Reading the rows in between makes the hardware lose track of the source. */
    for (int64_t at = range.end * size; at < next_end * size; at += CACHE_LINE)
        __builtin_prefetch(source + at, 0, 2);
    pair_fn *pair = is_wide ? job->recipe->loops->pair_i64 : job->recipe->loops->pair_i32;
    return pair(&(struct plain_values){.values = source + range.begin * size,
                                       .count = range_size(range),
                                       .plain = axis.plain,
                                       .padding = axis.padding,
                                       .place_stride = problem->source.stride,
                                       .gathered = {range.begin, 1}},
                updates, entries);
}

struct bad_index source_describe(const struct problem *problem, const void *source, int64_t entry) {
    int64_t offset = dim_set_offset(&problem->entry, entry, OPERAND_SOURCE);
    struct bad_index bad = {.op = problem->op,
                            .operand = BAD_SOURCE,
                            .position = entry,
                            .is_unsigned = problem->type.source_index == STREW_U64,
                            .axis = problem->first_axis,
                            .extent = problem->source.extent};
    integers_pick(problem->type.source_index, source, &offset, 1, &bad.value);
    return bad;
}

void places_resolve(struct job *job, const struct entries *entries, int64_t *places) {
    const struct problem *problem = job->problem;
    int64_t count = entries->count;
    int64_t values[CHUNK];
    bool met_bad = false;
    for (int64_t i = 0; i < count; i++)
        places[i] = 0;
    for (int c = 0; c < problem->components.count; c++) {
        struct axis axis = axis_of(problem, c);
        values_load(problem, job->buffers->index, entries->index, c, count, values);
        for (int64_t i = 0; i < count; i++) {
            int64_t place = axis_resolve(&axis, values[i]);
            met_bad |= place == PLACE_BAD;
            places[i] = (place | places[i]) < 0 ? PLACE_SKIPPED : places[i] * axis.extent + place;
        }
    }
    if (met_bad)
        atomic_store_explicit(&job->met_bad_index, true, memory_order_relaxed);
}

static void chunk_add_any(struct chunk *chunk, struct job *job, struct entries entries) {
    const struct problem *problem = job->problem;
    int64_t places[CHUNK];
    places_resolve(job, &entries, places);
    int64_t count = chunk->count;
    for (int64_t i = 0; i < entries.count; i++) {
        int64_t gathered = entries.gathered.first + i * entries.gathered.step;
        if (places[i] < 0) {
            chunk->skipped[chunk->skipped_count++] = gathered;
            continue;
        }
        int64_t offset = entries.place_stride
                             ? places[i] * entries.place_stride
                             : dim_set_offset(&problem->place, places[i], problem_table(problem));
        chunk->table[count] = entries.table.first + i * entries.table.step + offset;
        chunk->gathered[count++] = gathered;
    }
    chunk->count = count;
}

static bool index_is_tuned(const struct problem *problem) {
    return problem->components.count == 1 &&
           (problem->type.index == STREW_I64 || problem->type.index == STREW_I32);
}

bool index_can_sweep(const struct problem *problem, struct plain *plain) {
    if (!index_is_tuned(problem))
        return false;
    struct axis axis = axis_of(problem, 0);
    *plain = axis.plain;
    return axis.padding - plain->base >= plain->extent;
}

/* The usual case, in one vector loop: a packed i32 or i64 index with every value in range. */
static bool chunk_add_plain(struct chunk *chunk, const struct job *job,
                            const struct entries *entries) {
    const struct problem *problem = job->problem;
    bool is_wide = problem->type.index == STREW_I64;
    if (!index_is_tuned(problem) || entries->index.step != 1 || entries->place_stride == 0)
        return false;
    struct axis axis = axis_of(problem, 0);
    struct plain_values plain = {
        .values = (const char *)job->buffers->index + entries->index.first * (is_wide ? 8 : 4),
        .count = entries->count,
        .plain = axis.plain,
        .padding = axis.padding,
        .place_stride = entries->place_stride,
        .table = entries->table,
        .gathered = entries->gathered,
    };
    pair_fn *pair = is_wide ? job->recipe->loops->pair_i64 : job->recipe->loops->pair_i32;
    if (!pair(&plain, chunk->table + chunk->count, chunk->gathered + chunk->count))
        return false;
    chunk->count += entries->count;
    return true;
}

void chunk_add(struct chunk *chunk, struct job *job, const struct entries *entries) {
    if (!chunk_add_plain(chunk, job, entries))
        chunk_add_any(chunk, job, *entries);
}

void chunk_add_places(struct chunk *chunk, struct job *job, int64_t index_offset,
                      struct range entries) {
    struct stretch stretch;
    while (stretch_take(&job->problem->entry, &entries, CHUNK, &stretch))
        chunk_add(chunk, job,
                  &(struct entries){
                      .count = stretch.count,
                      .index = {index_offset + stretch.offset[OPERAND_INDEX],
                                stretch.stride[OPERAND_INDEX]},
                      .gathered = {stretch.first, 1},
                      .place_stride = 1,
                  });
}

/* `stretch` has the batch's offsets added in. */
static void stretch_find_bad(const struct problem *problem, const void *index,
                             const struct stretch *stretch, struct bad_index *bad) {
    struct series at = {stretch->offset[OPERAND_INDEX], stretch->stride[OPERAND_INDEX]};
    int64_t values[CHUNK];
    for (int c = 0; c < problem->components.count; c++) {
        struct axis axis = axis_of(problem, c);
        values_load(problem, index, at, c, stretch->count, values);
        for (int64_t i = 0; i < stretch->count; i++) {
            int64_t position =
                stretch->offset[COLUMN_POSITION] + i * stretch->stride[COLUMN_POSITION] + c;
            if (position < bad->position && axis_resolve(&axis, values[i]) == PLACE_BAD)
                *bad = (struct bad_index){.op = problem->op,
                                          .position = position,
                                          .value = values[i],
                                          .is_unsigned = axis.is_u64,
                                          .axis = problem->first_axis + c,
                                          .extent = axis.extent};
        }
    }
}

bool index_find_bad(const struct problem *problem, const void *index, struct bad_index *bad) {
    bad->position = INT64_MAX;
    for (int64_t b = 0; b < problem->batch.size; b++) {
        struct range range = {0, problem->entry.size};
        struct stretch stretch;
        while (stretch_take(&problem->entry, &range, CHUNK, &stretch)) {
            dim_set_locate(&problem->batch, b, stretch.offset);
            if (stretch.offset[COLUMN_POSITION] < bad->position)
                stretch_find_bad(problem, index, &stretch, bad);
        }
    }
    return bad->position != INT64_MAX;
}
