#include "runtime/cpu/reduce/sheet.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cpu/reduce/flow.h"
#include "runtime/cpu/reduce/tally.h"

/* For each place. A uniform index has then missed one in ten million. */
enum { ENTRIES_TO_REACH_ALL = 16 };

enum { PLACES_AHEAD = 6, FETCHED_BYTES = 512 };

/* Rows that are consecutive in the sheet and evenly spaced in `out`. */
struct span {
    int64_t row;
    int64_t count;
    struct series out;
};

/* Is given at most CHUNK rows. */
typedef void span_fn(const struct sheet *sheet, const struct span *span, const void *context);

static bool recipe_counts(const struct recipe *recipe) {
    return recipe->reducer->divide || recipe->slice_counts.size;
}

static int64_t tally_size(const struct recipe *recipe) {
    return recipe_counts(recipe) ? sizeof(int64_t) : sizeof(uint8_t);
}

static int64_t row_size(const struct recipe *recipe) {
    return product_capped(recipe->width, (int64_t)recipe->reducer->size);
}

struct sheet_layout {
    int64_t winners, tallies, bytes;
};

static struct sheet_layout lay_out(const struct recipe *recipe, int64_t band) {
    struct sheet_layout layout = {0};
    int64_t rows = product_capped(band, recipe->places);
    workspace_add(&layout.bytes, rows, row_size(recipe));
    layout.winners = workspace_add(&layout.bytes, recipe->arithmetic.contest ? rows : 0,
                                   recipe->width * (int64_t)sizeof(int64_t));
    layout.tallies = workspace_add(&layout.bytes, rows, tally_size(recipe));
    /* Hardware prefetching would otherwise steal the first lines of the next thread's sheet. */
    if (recipe->workers > 1)
        workspace_add(&layout.bytes, 16, CACHE_LINE);
    return layout;
}

bool sheets_beat_sorting(const struct recipe *recipe, int64_t count) {
    int64_t bytes = product_capped(product_capped(recipe->places, recipe->lanes), row_size(recipe));
    return recipe_sort_is_dear(recipe) || bytes <= CORE_CACHE_BYTES ||
           (!recipe_sort_is_free(recipe) && product_capped(bytes, count) <= SHARED_CACHE_BYTES);
}

int64_t sheet_bytes(const struct recipe *recipe, int64_t band) {
    return lay_out(recipe, band).bytes;
}

struct sheet sheet_at(struct job *job, int64_t band, int64_t slot, int64_t i) {
    const struct recipe *recipe = job->recipe;
    struct sheet_layout layout = lay_out(recipe, band);
    char *memory = job->workspace + slot * layout.bytes;
    struct range lines = range_piece(recipe->lines.size, band, i);
    bool by_place = llabs(dim_set_inner(&recipe->lines)->stride[OPERAND_OUT]) <
                    llabs(dim_set_inner(&job->problem->place)->stride[OPERAND_OUT]);
    return (struct sheet){
        .job = job,
        .slot = slot,
        .lines = lines,
        .line_stride = by_place ? 1 : recipe->places,
        .place_stride = by_place ? range_size(lines) : 1,
        .accumulators = memory,
        .winners = recipe->arithmetic.contest ? (int64_t *)(memory + layout.winners) : NULL,
        .tallies = memory + layout.tallies,
    };
}

void sheets_prepare(const struct job *job) {
    if (job->problem->start == START_DATA)
        job_start_out(job);
    tallies_start(job);
}

static void spans_visit(const struct sheet *sheet, struct span whole, span_fn *visit,
                        const void *context) {
    for (int64_t at = 0; at < whole.count; at += CHUNK) {
        struct series out = {whole.out.first + at * whole.out.step, whole.out.step};
        visit(sheet, &(struct span){whole.row + at, least(whole.count - at, CHUNK), out}, context);
    }
}

/* Whether all of the sheet's rows are evenly spaced in `out`, however short its lines are. */
static bool sheet_is_one_span(const struct sheet *sheet) {
    const struct dim_set *lines = &sheet->job->recipe->lines, *places = &sheet->job->problem->place;
    return lines->rank == 1 && places->rank == 1 && sheet->place_stride == 1 &&
           lines->dims[0].stride[OPERAND_OUT] == places->size * places->dims[0].stride[OPERAND_OUT];
}

/* Lines that lie side by side have a short stretch of `out` at each place, too far from the last
 * for the hardware to foresee. */
static void sheet_fetch_place(const struct sheet *sheet, int64_t place) {
    const struct job *job = sheet->job;
    const char *first =
        job_out(job, dim_set_offset(&job->problem->place, place, OPERAND_OUT) +
                         dim_set_offset(&job->recipe->lines, sheet->lines.begin, OPERAND_OUT));
    int64_t bytes = least(range_size(sheet->lines) * recipe_row_bytes(job->recipe), FETCHED_BYTES);
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch(first + at, 1);
}

static void sheet_visit(const struct sheet *sheet, struct range places, span_fn *visit,
                        const void *context) {
    const struct dim_set *line_set = &sheet->job->recipe->lines;
    const struct dim_set *place_set = &sheet->job->problem->place;
    if (range_size(places) == place_set->size && sheet_is_one_span(sheet)) {
        struct series out = {dim_set_offset(line_set, sheet->lines.begin, OPERAND_OUT),
                             place_set->dims[0].stride[OPERAND_OUT]};
        spans_visit(sheet, (struct span){0, range_size(sheet->lines) * place_set->size, out}, visit,
                    context);
        return;
    }
    bool by_place = sheet->place_stride > 1;
    struct range outer = by_place ? places : sheet->lines;
    for (int64_t at = outer.begin; at < outer.end; at++) {
        int64_t out = dim_set_offset(by_place ? place_set : line_set, at, OPERAND_OUT);
        if (by_place && at + PLACES_AHEAD < outer.end)
            sheet_fetch_place(sheet, at + PLACES_AHEAD);
        struct range range = by_place ? sheet->lines : places;
        struct stretch inner;
        while (stretch_take(by_place ? line_set : place_set, &range, INT64_MAX, &inner)) {
            int64_t line = by_place ? inner.first : at, place = by_place ? at : inner.first;
            struct span span = {
                .row =
                    (line - sheet->lines.begin) * sheet->line_stride + place * sheet->place_stride,
                .count = inner.count,
                .out = {out + inner.offset[OPERAND_OUT], inner.stride[OPERAND_OUT]},
            };
            spans_visit(sheet, span, visit, context);
        }
    }
}

static void span_read(const struct sheet *sheet, const struct span *span, const void *context) {
    (void)context;
    const struct recipe *recipe = sheet->job->recipe;
    bool is_packed = span->out.step == recipe->width;
    int64_t count = is_packed ? 1 : span->count;
    int64_t here[CHUNK], out[CHUNK];
    for (int64_t i = 0; i < count; i++) {
        here[i] = (span->row + i) * recipe->width;
        out[i] = span->out.first + i * span->out.step;
    }
    recipe->arithmetic.widen_out(&(struct rows){sheet->accumulators, here, sheet->job->buffers->out,
                                                out, count, recipe->width * (span->count / count),
                                                0});
}

/* Tallies the chunk's rows unless `tallies` is NULL, and turns their numbers into offsets. */
static void chunk_arrive(struct chunk *restrict chunk, const struct recipe *recipe, void *tallies) {
    int64_t count = chunk->count, width = recipe->width;
    if (recipe_counts(recipe)) {
        for (int64_t i = 0; i < count; i++)
            ((int64_t *)tallies)[chunk->table[i]]++;
    } else if (tallies) {
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)tallies)[chunk->table[i]] = 1;
    }
    for (int64_t i = 0; width > 1 && i < count; i++)
        chunk->table[i] *= width;
}

static void chunk_reduce(const struct region_walk *walk, struct chunk *chunk) {
    const struct sheet *sheet = walk->context;
    const struct recipe *recipe = walk->job->recipe;
    chunk_arrive(chunk, recipe, walk->tallies);
    recipe->reducer->accumulate(&(struct rows){
        sheet->accumulators, chunk->table, walk->job->buffers->updates, chunk->gathered,
        chunk->count, recipe->width, recipe_table_is_far(recipe) ? FETCH_TO : 0});
}

/* Does what the walk would, through a feed. */
static void sheet_feed(const struct region_walk *walk) {
    const struct sheet *sheet = walk->context;
    struct flow flow;
    flow_start(&flow, walk->job, walk->region, walk->spill);
    flow_allow_sweep(&flow, sheet->accumulators, walk->job->recipe->width, walk->tallies);
    while (flow_next(&flow)) {
        int64_t *rows = flow.chunk.table,
                first = (flow.line - sheet->lines.begin) * sheet->line_stride;
        feed_list_chunk(&flow.feed, walk->job, &flow.chunk);
        for (int64_t i = 0; range_size(sheet->lines) > 1 && i < flow.feed.count; i++)
            rows[i] = first + rows[i] * sheet->place_stride;
        chunk_arrive(&flow.chunk, walk->job->recipe, walk->tallies);
        feed_accumulate(&flow.feed, &flow.strip, sheet->accumulators, sheet->winners, rows);
        flow_spill(&flow, 0, rows);
    }
}

void sheet_reduce(const struct sheet *sheet, struct range entries, bool is_first) {
    const struct recipe *recipe = sheet->job->recipe;
    int64_t rows = range_size(sheet->lines) * recipe->places;
    memset(sheet->tallies, 0, (size_t)(rows * tally_size(recipe)));
    bool has_self = is_first && !sheet->job->problem->exclude_self;
    for (int64_t j = 0; sheet->winners && j < rows * recipe->width; j++)
        sheet->winners[j] = has_self ? WINNER_DATA : WINNER_NONE;
    if (has_self)
        sheet_visit(sheet, (struct range){0, recipe->places}, span_read, NULL);
    else
        recipe->reducer->clear(sheet->accumulators, rows * recipe->width);
    struct region_walk walk = {
        .job = sheet->job,
        .region = {sheet->lines, entries, {0, recipe->width}},
        .consume = chunk_reduce,
        .context = sheet,
        .sweep = recipe->width == 1 ? recipe->reducer->sweep : NULL,
        .table = sheet->accumulators,
        .table_size = (int64_t)recipe->reducer->size,
        .tallies = sheet->tallies,
        .tally_size = tally_size(recipe),
        .spill = spill_start(sheet->job, sheet->slot, sheet->accumulators, recipe->width),
        .line_stride = sheet->line_stride,
        .place_stride = sheet->place_stride,
    };
    /* Many entries soon reach every row, and from then on need not set flags. */
    int64_t first = product_capped(recipe->places, ENTRIES_TO_REACH_ALL);
    if (!recipe_counts(recipe) && first < range_size(entries)) {
        walk.region.entries.end = entries.begin + first;
        (recipe->is_fed ? sheet_feed : walk_run)(&walk);
        walk.region.entries = (struct range){entries.begin + first, entries.end};
        if (!memchr(sheet->tallies, 0, (size_t)rows))
            walk.tallies = NULL;
    }
    (recipe->is_fed ? sheet_feed : walk_run)(&walk);
}

static void span_merge(const struct sheet *sheet, const struct span *span, const void *context) {
    const struct sheet *other = context;
    const struct recipe *recipe = sheet->job->recipe;
    int64_t at = span->row * row_size(recipe), end = span->row + span->count;
    if (!sheet->winners)
        recipe->reducer->merge(sheet->accumulators + at, other->accumulators + at,
                               span->count * recipe->width);
    for (int64_t j = span->row * recipe->width; sheet->winners && j < end * recipe->width; j++)
        recipe->arithmetic.contest(
            &(struct rows){sheet->accumulators, &j, other->accumulators, &j, 1, 1, 0},
            sheet->winners, other->winners + j);
    if (recipe_counts(recipe)) {
        for (int64_t row = span->row; row < end; row++)
            ((int64_t *)sheet->tallies)[row] += ((const int64_t *)other->tallies)[row];
    } else {
        uint8_t *flags = sheet->tallies;
        const uint8_t *other_flags = other->tallies;
        for (int64_t row = span->row; row < end; row++)
            flags[row] |= other_flags[row];
    }
}

void sheet_merge(const struct sheet *sheet, const struct sheet *other, struct range places) {
    sheet_visit(sheet, places, span_merge, other);
}

/* Single elements that are packed in `out` too need no lists. */
static void span_write_packed(const struct sheet *sheet, const struct span *span) {
    const struct job *job = sheet->job;
    const struct recipe *recipe = job->recipe;
    const void *values = sheet->accumulators + span->row * row_size(recipe);
    alignas(16) unsigned char narrowed[CHUNK * sizeof job->problem->fill];
    if (recipe->arithmetic.size != recipe->element_size) {
        int64_t zero = 0;
        recipe->arithmetic.narrow(
            &(struct rows){narrowed, &zero, values, &zero, 1, span->count, 0});
        values = narrowed;
    }
    recipe->mover->select(
        job_out(job, span->out.first), values, (const uint8_t *)sheet->tallies + span->row,
        job->problem->start == START_FILL ? job->problem->fill : NULL, span->count);
}

static void span_write_listed(const struct sheet *sheet, const struct span *span) {
    const struct job *job = sheet->job;
    const struct recipe *recipe = job->recipe;
    int64_t here[CHUNK], out[CHUNK], divisors[CHUNK], unreached[CHUNK];
    int64_t count = 0, width = recipe->width, self = !job->problem->exclude_self;
    bool counts = recipe_counts(recipe);
    for (int64_t i = 0; i < span->count; i++) {
        int64_t row = span->row + i;
        int64_t tally =
            counts ? ((int64_t *)sheet->tallies)[row] : ((uint8_t *)sheet->tallies)[row];
        here[count] = row * width;
        divisors[count] = tally + self;
        out[count] = unreached[i - count] = span->out.first + i * span->out.step;
        count += tally != 0;
    }
    if (recipe->reducer->divide)
        recipe->reducer->divide(
            &(struct rows){sheet->accumulators, here, NULL, divisors, count, width, 0});
    recipe->arithmetic.narrow(
        &(struct rows){job->buffers->out, out, sheet->accumulators, here, count, width, 0});
    if (job->problem->start == START_FILL)
        recipe->mover->fill(&(struct rows){job->buffers->out, unreached, job->problem->fill, NULL,
                                           span->count - count, width, 0});
}

static void span_write(const struct sheet *sheet, const struct span *span, const void *context) {
    (void)context;
    const struct recipe *recipe = sheet->job->recipe;
    if (recipe->width == 1 && span->out.step == 1 && !recipe_counts(recipe))
        span_write_packed(sheet, span);
    else
        span_write_listed(sheet, span);
}

void sheet_write(const struct sheet *sheet, struct range places) {
    const struct problem *problem = sheet->job->problem;
    struct strip strip = {.job = sheet->job, .width = sheet->job->recipe->width};
    sheet_visit(sheet, places, span_write, NULL);
    /* These come with one line, whose rows are the places. */
    for (int64_t place = places.begin; sheet->winners && place < places.end; place++)
        tally_winners(&strip, place, sheet->winners + place * strip.width, 1);
    for (int64_t place = places.begin; problem->type.count && place < places.end; place++)
        tally_arrivals(&strip, place, ((const int64_t *)sheet->tallies)[place]);
}
