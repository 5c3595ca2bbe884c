#include "runtime/cpu/reduce/feed.h"

#include "runtime/cpu/partition/index.h"

static void entries_list(const struct sorted *sorted, int64_t begin, int64_t count,
                         int64_t *restrict entries) {
    if (sorted->offsets) {
        for (int64_t i = 0, first = sorted->first_entry + begin; i < count; i++)
            entries[i] = first + i;
    } else if (sorted->is_wide) {
        for (int64_t i = 0; i < count; i++)
            entries[i] = ((const int64_t *)sorted->order)[begin + i];
    } else {
        for (int64_t i = 0; i < count; i++)
            entries[i] = ((const int32_t *)sorted->order)[begin + i];
    }
}

/* Moves those of the entries in `range` whose source is not skipped to `kept` and on, with any
 * `others` that go with them. Returns where they end. */
static int64_t feed_keep_sourced(struct feed *feed, struct job *job, struct range range,
                                 int64_t kept, int64_t *others) {
    for (int64_t i = range.begin; i < range.end; i++) {
        int64_t source = feed->updates[i];
        if (source == PLACE_BAD)
            job_note_bad_source(job, feed->entries[i]);
        feed->entry_room[kept] = feed->entries[i];
        feed->update_room[kept] = source;
        if (others)
            others[kept] = others[i];
        kept += source >= 0;
    }
    return kept;
}

static void feed_drop_skipped(struct feed *feed, struct job *job, struct runs *runs) {
    feed->count = 0;
    for (int64_t r = 0; r < runs->count; r++) {
        struct range range = {runs->bounds[r] - runs->bounds[0],
                              runs->bounds[r + 1] - runs->bounds[0]};
        runs->arrivals[r] =
            feed_keep_sourced(feed, job, range, feed->count, runs->width > 0 ? runs->slots : NULL) -
            feed->count;
        feed->count += runs->arrivals[r];
    }
    feed->listed = feed->count;
}

/* Returns false if a source is skipped. `updates` then holds what sources_resolve made of them. */
static bool feed_locate(struct feed *feed, const struct job *job) {
    const struct problem *problem = job->problem;
    int64_t count = feed->listed, room[FEED_ROOM];
    if (problem->type.source_index) {
        const int64_t *at =
            points_locate(&problem->entry, OPERAND_SOURCE, feed->entries, count, room);
        feed->updates = feed->update_room;
        return sources_resolve(problem, job->buffers->source_index, at, count, feed->update_room);
    }
    feed->updates =
        points_locate(&problem->entry, OPERAND_UPDATES, feed->entries, count, feed->update_room);
    return true;
}

static void feed_scale_sources(struct feed *feed, const struct problem *problem) {
    int64_t stride = problem->source.stride;
    for (int64_t i = 0, count = problem->type.source_index && stride != 1 ? feed->listed : 0;
         i < count; i++)
        feed->update_room[i] *= stride;
}

void feed_list(struct feed *feed, const struct strip *strip, const struct sorted *sorted,
               struct runs *runs) {
    struct job *job = strip->job;
    int64_t begin = runs->bounds[0], end = runs->bounds[runs->count];
    feed->count = end - begin;
    feed->listed =
        feed->count + (strip_takes_runs(strip) ? least(FEED_AHEAD, sorted->count - end) : 0);
    feed->lengths = runs->arrivals;
    feed->entries = feed->entry_room;
    feed->updates = feed->update_room;
    int64_t first = sorted->first_entry + begin;
    if (sorted->offsets && sources_pair(job, (struct range){first, first + feed->listed},
                                        feed->entry_room, feed->update_room))
        return;
    entries_list(sorted, begin, feed->listed, feed->entry_room);
    if (!feed_locate(feed, job))
        feed_drop_skipped(feed, job, runs);
    feed_scale_sources(feed, job->problem);
}

void feed_list_chunk(struct feed *feed, struct job *job, struct chunk *chunk) {
    feed->count = feed->listed = chunk->count;
    feed->lengths = NULL;
    feed->entries = chunk->gathered;
    if (!feed_locate(feed, job)) {
        feed->count = feed->listed = chunk->count =
            feed_keep_sourced(feed, job, (struct range){0, chunk->count}, 0, chunk->table);
        feed->entries = feed->entry_room;
    }
    feed_scale_sources(feed, job->problem);
}

static const char *strip_updates(const struct strip *strip) {
    return job_updates(strip->job, strip->offset[OPERAND_UPDATES]);
}

/* Sorted entries find their updates at random, and those in the index's order their rows. */
static unsigned feed_hints(const struct feed *feed, const struct job *job) {
    if (feed->lengths)
        return FETCH_FROM;
    return (recipe_table_is_far(job->recipe) ? FETCH_TO : 0) |
           (job->problem->source.extent * recipe_row_bytes(job->recipe) > CORE_CACHE_BYTES
                ? FETCH_FROM
                : 0);
}

static bool strip_has_weight_rows(const struct strip *strip) {
    return strip->job->recipe->row.stride[OPERAND_WEIGHTS] != 0;
}

/* Widens the weights of some entries, a row or a single one for each, to `to`. */
static void weights_load(const struct strip *strip, const int64_t *entries, int64_t count, void *to,
                         const int64_t *to_offsets) {
    const struct job *job = strip->job;
    int64_t size = (int64_t)strew_dtype_size(job->problem->type.weights);
    int64_t room[FOLD_ENTRIES];
    job->recipe->arithmetic.widen_weights(&(struct rows){
        to, to_offsets, (const char *)job->buffers->weights + strip->offset[OPERAND_WEIGHTS] * size,
        points_locate(&job->problem->entry, OPERAND_WEIGHTS, entries, count, room), count,
        strip_has_weight_rows(strip) ? strip->width : 1, 0});
}

static void stage_weigh(struct stage *stage, const struct strip *strip, const int64_t *entries,
                        int64_t count) {
    const struct recipe *recipe = strip->job->recipe;
    int64_t size = recipe->arithmetic.size, width = strip->width;
    _Alignas(CACHE_LINE) char weights[STAGE_BYTES];
    weights_load(strip, entries, count, weights, stage->offsets);
    const struct mover *mover = &recipe->loops->movers[__builtin_ctzll((uint64_t)size)];
    for (int64_t i = 0; width > 1 && !strip_has_weight_rows(strip) && i < count; i++) {
        char *first = weights + i * width * size;
        mover->copy(first + size, 1, first, 0, width - 1);
    }
    recipe->arithmetic.product->merge(stage->values, weights, count * width);
}

/* Fills the stage with the values of the feed's entries from `first` on, and returns how many. */
static int64_t stage_load(struct stage *stage, const struct feed *feed, const struct strip *strip,
                          int64_t first) {
    const struct arithmetic *arithmetic = &strip->job->recipe->arithmetic;
    int64_t count = least(stage->capacity, feed->count - first);
    arithmetic->widen_input(&(struct rows){stage->values, stage->offsets, strip_updates(strip),
                                           feed->updates + first, count, strip->width,
                                           feed_hints(feed, strip->job) & FETCH_FROM});
    if (arithmetic->widen_weights)
        stage_weigh(stage, strip, feed->entries + first, count);
    return count;
}

static void feed_accumulate_staged(const struct feed *feed, const struct strip *strip,
                                   char *accumulators, int64_t *winners, const int64_t *to) {
    const struct arithmetic *arithmetic = &strip->job->recipe->arithmetic;
    const struct dim_set *entry = &strip->job->problem->entry;
    int64_t size = arithmetic->size;
    struct stage stage;
    stage_init(&stage, strip->width, size, feed->count);
    for (int64_t at = 0; at < feed->count; at += stage.capacity) {
        int64_t count = stage_load(&stage, feed, strip, at);
        struct rows rows = {accumulators,
                            to + at,
                            stage.values,
                            stage.offsets,
                            count,
                            strip->width,
                            feed_hints(feed, strip->job) & FETCH_TO};
        int64_t room[STAGE_ROWS];
        if (winners)
            arithmetic->contest(
                &rows, winners,
                points_locate(entry, COLUMN_ORDINAL, feed->entries + at, count, room));
        else
            arithmetic_accumulate(arithmetic, &rows);
    }
}

static void feed_contest(const struct feed *feed, const struct strip *strip, char *accumulators,
                         int64_t *winners, const int64_t *to) {
    int64_t room[FOLD_ENTRIES];
    strip->job->recipe->arithmetic.contest(
        &(struct rows){accumulators, to, strip_updates(strip), feed->updates, feed->count,
                       strip->width, 0},
        winners,
        points_locate(&strip->job->problem->entry, COLUMN_ORDINAL, feed->entries, feed->count,
                      room));
}

/* Whether the feed's weights are f32 values that follow one another. */
static bool feed_weights_are_packed(const struct feed *feed, const struct problem *problem) {
    bool is_rising = !feed->lengths || problem->type.offsets;
    return is_rising && feed->entries[feed->count - 1] - feed->entries[0] == feed->count - 1 &&
           problem->type.weights == STREW_F32 && problem->entry.rank == 1 &&
           problem->entry.dims[0].stride[OPERAND_WEIGHTS] == 1;
}

/* Returns one for each entry, in `room` or where they lie. */
static const float *feed_weights(const struct feed *feed, const struct strip *strip, float *room) {
    if (feed_weights_are_packed(feed, strip->job->problem))
        return (const float *)strip->job->buffers->weights + strip->offset[OPERAND_WEIGHTS] +
               feed->entries[0];
    int64_t offsets[FOLD_ENTRIES];
    for (int64_t i = 0; i < feed->count; i++)
        offsets[i] = i;
    weights_load(strip, feed->entries, feed->count, room, offsets);
    return room;
}

void feed_accumulate(const struct feed *feed, const struct strip *strip, char *accumulators,
                     int64_t *winners, const int64_t *to) {
    const struct arithmetic *arithmetic = &strip->job->recipe->arithmetic;
    if (feed->count == 0)
        return;
    if (winners && arithmetic->input_is_wide && !feed->lengths) {
        feed_contest(feed, strip, accumulators, winners, to);
        return;
    }
    bool weighs = arithmetic->weigh && !strip_has_weight_rows(strip);
    if (!arithmetic->accumulate && !weighs) {
        feed_accumulate_staged(feed, strip, accumulators, winners, to);
        return;
    }
    float room[FOLD_ENTRIES];
    const float *weights = weighs ? feed_weights(feed, strip, room) : NULL;
    struct rows rows = {accumulators, to,           strip_updates(strip),        feed->updates,
                        feed->count,  strip->width, feed_hints(feed, strip->job)};
    if (feed->lengths && strip_takes_runs(strip))
        arithmetic->runs(&(struct run_rows){(float *)accumulators, feed->lengths, rows.from,
                                            rows.from_offsets, weights, rows.count, feed->listed,
                                            rows.width, NULL});
    else if (weighs)
        arithmetic->weigh(&rows, weights);
    else
        arithmetic->accumulate(&rows);
}

void feed_assign(const struct feed *feed, const struct strip *strip, const int64_t *to,
                 unsigned hints) {
    const struct arithmetic *arithmetic = &strip->job->recipe->arithmetic;
    if (feed->count == 0)
        return;
    if (arithmetic->move) {
        arithmetic->move(&(struct rows){strip_out(strip), to, strip_updates(strip), feed->updates,
                                        feed->count, strip->width, hints});
        return;
    }
    struct stage stage;
    stage_init(&stage, strip->width, arithmetic->size, feed->count);
    for (int64_t at = 0; at < feed->count; at += stage.capacity) {
        int64_t count = stage_load(&stage, feed, strip, at);
        arithmetic->narrow(&(struct rows){strip_out(strip), to + at, stage.values, stage.offsets,
                                          count, strip->width, hints & ~(unsigned)FETCH_FROM});
    }
}
