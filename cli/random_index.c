#include "cli/random_index.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/layout.h"
#include "cli/random.h"

/* The index as lines: its entries, in row-major order, form the array [outer][length][inner], and
 * a line runs along `length`. Axes that the index broadcasts have extent 1 here. */
struct grid {
    const strew_call *call;
    uint64_t seed;
    int first_axis; /* of the addressed tensor */
    int axis_count;
    bool has_coordinates;
    strew_tensor entries; /* the index, less any axis of coordinates */
    int64_t shape[STREW_MAX_RANK];
    uint64_t outer, length, inner;
    uint64_t places;
    int64_t elements_per_place; /* of the addressed tensor, that one line reaches at one place */
};

const strew_tensor *addressed_tensor(const strew_call *call) {
    return call->updates ? call->out : call->data;
}

static bool is_nd(const strew_call *call) {
    return call->op == STREW_GATHER_ND || call->op == STREW_SCATTER_ND;
}

int addressed_axis(const strew_call *call) {
    int axis = is_nd(call) ? call->options->batch_dims : call->options->axis;
    return axis < 0 ? axis + addressed_tensor(call)->rank : axis;
}

static void grid_describe(const strew_call *call, struct grid *grid) {
    const strew_tensor *table = addressed_tensor(call);
    const strew_tensor *index = call->index;
    bool is_slices = call->op == STREW_GATHER || call->op == STREW_SCATTER;
    bool is_elements = !is_slices && !is_nd(call);
    int axis = addressed_axis(call);
    int count = call->options->axis_count > 1 ? call->options->axis_count : 1;
    *grid = (struct grid){
        .call = call,
        .first_axis = axis,
        .axis_count = is_nd(call) ? (int)index->shape[index->rank - 1] : count,
        .has_coordinates = is_nd(call),
        .entries = {.rank = index->rank - is_nd(call), .shape = grid->shape},
    };
    int end_axis = axis + grid->axis_count;
    grid->places = (uint64_t)layout_extent(table, axis, end_axis);
    grid->elements_per_place = is_elements ? 1 : layout_extent(table, end_axis, table->rank);
    if (is_slices)
        grid->elements_per_place *= layout_extent(table, 0, axis);

    int first = is_slices ? 0 : axis;
    int end = is_elements ? axis + 1 : grid->entries.rank;
    for (int i = 0; i < grid->entries.rank; i++) {
        bool broadcast = layout_stride(index, i) == 0;
        grid->shape[i] = broadcast ? 1 : index->shape[i];
        if (broadcast && (i < first || i >= end))
            grid->elements_per_place *= index->shape[i];
    }
    grid->outer = (uint64_t)layout_extent(&grid->entries, 0, first);
    grid->length = (uint64_t)layout_extent(&grid->entries, first, end);
    grid->inner = (uint64_t)layout_extent(&grid->entries, end, grid->entries.rank);
}

static enum outcome check_range(const struct grid *grid, int64_t extent) {
    strew_dtype dtype = grid->call->index->dtype;
    int64_t base = grid->call->options->index.base;
    int64_t last = 0;
    uint64_t element = 0;
    if (__builtin_add_overflow(base, extent - 1, &last) ||
        strew_scalar_store(strew_int(base), dtype, &element) != STREW_OK ||
        strew_scalar_store(strew_int(last), dtype, &element) != STREW_OK)
        return FAIL("an index of %s cannot name %" PRId64 " places from %" PRId64,
                    strew_dtype_name(dtype), extent, base);
    return DONE;
}

static enum outcome grid_check(const struct grid *grid) {
    const strew_call *call = grid->call;
    if (grid->places == 0)
        return FAIL("no index is valid on an axis of size 0");
    if (call->options->unique && grid->length > grid->places)
        return FAIL("%" PRIu64 " entries cannot be unique among %" PRIu64 " places", grid->length,
                    grid->places);
    if (!grid->has_coordinates)
        return check_range(grid, (int64_t)grid->places);
    if (grid->axis_count > 1 && layout_stride(call->index, call->index->rank - 1) == 0)
        return FAIL("coordinates that share their memory cannot be drawn");
    for (int i = 0; i < grid->axis_count; i++)
        TRY(check_range(grid, addressed_tensor(call)->shape[grid->first_axis + i]));
    return DONE;
}

static void draw_places(const struct grid *grid, const struct distribution *distribution,
                        uint64_t *places) {
    struct line line = {.entries = grid->length, .places = grid->places};
    for (uint64_t outer = 0; outer < grid->outer; outer++)
        for (uint64_t entry = 0; entry < grid->length; entry++)
            for (uint64_t inner = 0; inner < grid->inner; inner++) {
                line.seed = random_at(grid->seed, outer * grid->inner + inner);
                *places++ = distribution->place(&line, entry);
            }
}

/* A radix sort, since qsort would take longer than the rest of a benchmark. */
static void sort_line(const struct grid *grid, uint64_t *line, uint64_t *spare) {
    uint64_t step = grid->inner;
    for (int shift = 0; shift < 64 && (grid->places - 1) >> shift; shift += 8) {
        uint64_t starts[256 + 1] = {0};
        for (uint64_t i = 0; i < grid->length; i++) {
            spare[i] = line[i * step];
            starts[(spare[i] >> shift & 255) + 1]++;
        }
        for (int digit = 0; digit < 256; digit++)
            starts[digit + 1] += starts[digit];
        for (uint64_t i = 0; i < grid->length; i++)
            line[starts[spare[i] >> shift & 255]++ * step] = spare[i];
    }
}

static enum outcome sort_lines(const struct grid *grid, uint64_t *places) {
    uint64_t *spare = calloc(grid->length, sizeof *spare);
    if (!spare)
        return FAIL_NO_MEMORY();
    for (uint64_t outer = 0; outer < grid->outer; outer++)
        for (uint64_t inner = 0; inner < grid->inner; inner++)
            sort_line(grid, places + outer * grid->length * grid->inner + inner, spare);
    free(spare);
    return DONE;
}

static enum outcome count_reached(const struct grid *grid, const uint64_t *places,
                                  int64_t *reached) {
    uint8_t *seen = calloc(grid->outer * grid->places * grid->inner / 8 + 1, 1);
    if (!seen)
        return FAIL_NO_MEMORY();
    int64_t distinct = 0;
    for (uint64_t outer = 0; outer < grid->outer; outer++)
        for (uint64_t entry = 0; entry < grid->length; entry++)
            for (uint64_t inner = 0; inner < grid->inner; inner++) {
                uint64_t cell = (outer * grid->places + *places++) * grid->inner + inner;
                distinct += !(seen[cell / 8] >> cell % 8 & 1);
                seen[cell / 8] |= 1 << cell % 8;
            }
    free(seen);
    *reached = distinct * grid->elements_per_place;
    return DONE;
}

static void store_integer(void *origin, size_t size, int64_t offset, uint64_t value) {
    if (size == 8)
        ((uint64_t *)origin)[offset] = value;
    else if (size == 4)
        ((uint32_t *)origin)[offset] = (uint32_t)value;
    else if (size == 2)
        ((uint16_t *)origin)[offset] = (uint16_t)value;
    else
        ((uint8_t *)origin)[offset] = (uint8_t)value;
}

static void store_places(const struct grid *grid, const uint64_t *places, void *origin) {
    const strew_tensor *index = grid->call->index;
    const int64_t *extents = addressed_tensor(grid->call)->shape + grid->first_axis;
    uint64_t base = (uint64_t)grid->call->options->index.base;
    size_t size = strew_dtype_size(index->dtype);
    int64_t strides[STREW_MAX_RANK] = {0};
    int64_t position[STREW_MAX_RANK] = {0};
    for (int axis = 0; axis < index->rank; axis++)
        strides[axis] = layout_stride(index, axis);

    int64_t offset = 0;
    for (int64_t left = layout_elements(&grid->entries); left > 0; left--) {
        uint64_t place = *places++;
        for (int i = grid->has_coordinates ? grid->axis_count - 1 : 0; i > 0; i--) {
            store_integer(origin, size, offset + i * strides[index->rank - 1],
                          base + place % (uint64_t)extents[i]);
            place /= (uint64_t)extents[i];
        }
        store_integer(origin, size, offset, base + place);

        int axis = grid->entries.rank - 1;
        for (; axis >= 0 && position[axis] == grid->shape[axis] - 1; axis--) {
            offset -= position[axis] * strides[axis];
            position[axis] = 0;
        }
        if (axis >= 0) {
            position[axis]++;
            offset += strides[axis];
        }
    }
}

static enum outcome fill_index(const struct grid *grid, const struct distribution *distribution,
                               uint64_t *places, struct random_index *index) {
    struct span span = layout_span(grid->call->index);
    index->span = calloc(span.bytes, 1);
    if (!index->span)
        return FAIL_NO_MEMORY();
    draw_places(grid, distribution, places);
    if (distribution->sorted)
        TRY(sort_lines(grid, places));
    store_places(grid, places, index->span + span.origin);
    return count_reached(grid, places, &index->reached);
}

static enum outcome draw_index(const strew_call *call, const struct distribution *distribution,
                               uint64_t seed, struct random_index *index) {
    if (layout_elements(call->index) == 0)
        return DONE;
    struct grid grid;
    grid_describe(call, &grid);
    grid.seed = seed;
    TRY(grid_check(&grid));
    uint64_t *places = calloc((size_t)layout_elements(&grid.entries), sizeof *places);
    if (!places)
        return FAIL_NO_MEMORY();
    enum outcome outcome = fill_index(&grid, distribution, places, index);
    free(places);
    return outcome;
}

static enum outcome make_even_bags(const strew_call *call, struct random_index *index) {
    const strew_options *options = call->options;
    const strew_tensor *offsets = options->offsets;
    int64_t places = offsets->shape[0] - 1;
    int64_t entries = options->source_index ? options->source_index->shape[0]
                                            : call->updates->shape[addressed_axis(call)];
    uint64_t element = 0;
    if (strew_scalar_store(strew_int(entries), offsets->dtype, &element) != STREW_OK)
        return FAIL("offsets of %s cannot count %" PRId64 " entries",
                    strew_dtype_name(offsets->dtype), entries);
    if (options->unique && entries > places)
        return FAIL("%" PRId64 " entries cannot be unique among %" PRId64 " places", entries,
                    places);
    struct span span = layout_span(offsets);
    index->span = calloc(span.bytes, 1);
    if (!index->span)
        return FAIL_NO_MEMORY();
    for (int64_t place = 1; place <= places; place++)
        store_integer(index->span + span.origin, strew_dtype_size(offsets->dtype),
                      place * layout_stride(offsets, 0),
                      (uint64_t)((__int128)place * entries / places));
    if (places > 0)
        index->reached =
            layout_elements(call->out) / places * (entries < places ? entries : places);
    return DONE;
}

/* A source_index is the index of a gather from the updates. */
static enum outcome draw_sources(const strew_call *call, struct random_index *index) {
    strew_options options =
        STREW_OPTIONS(.axis = call->options->axis, .index = call->options->source);
    strew_call gather = {.op = STREW_GATHER,
                         .data = call->updates,
                         .index = call->options->source_index,
                         .options = &options};
    struct random_index sources = {0};
    enum outcome outcome = draw_index(&gather, distribution_keeping(NULL, &options), 1, &sources);
    index->source_span = sources.span;
    index->source_reached = sources.reached;
    return outcome;
}

enum outcome random_index_create(const strew_call *call, const struct distribution *distribution,
                                 struct random_index *index) {
    /* A softmax has the index of a scatter, into a table that no tensor shows. */
    strew_call scatter = *call;
    int64_t shape[STREW_MAX_RANK] = {0};
    strew_tensor table = {.dtype = STREW_U8, .shape = shape};
    if (call->op >= STREW_SOFTMAX)
        scatter.op = STREW_SCATTER;
    if (call->op == STREW_SOFTMAX || call->op == STREW_LOG_SOFTMAX) {
        table.rank = call->updates->rank + 1 - (call->index ? call->index->rank : 1);
        for (int axis = 0; axis < table.rank; axis++)
            shape[axis] = 1;
        scatter.out = &table;
        shape[addressed_axis(&scatter)] =
            call->index ? call->options->destinations : call->options->offsets->shape[0] - 1;
    }
    TRY(call->index ? draw_index(&scatter, distribution, index->seed, index)
                    : make_even_bags(&scatter, index));
    return call->options->source_index ? draw_sources(call, index) : DONE;
}

void random_index_release(struct random_index *index) {
    free(index->source_span);
    free(index->span);
    *index = (struct random_index){0};
}
