#include "runtime/cpu/feed.h"

#include <string.h>

#include "runtime/cpu/index.h"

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

/* Returns the entries' offsets in an operand, which are in `room` unless they are their numbers. */
static const int64_t *entries_locate(const struct dim_set *entry, enum operand operand,
                                     const int64_t *entries, int64_t count,
                                     int64_t *restrict room) {
    int64_t stride = dim_set_inner(entry)->stride[operand];
    if (entry->rank > 1) {
        for (int64_t i = 0; i < count; i++)
            room[i] = dim_set_offset(entry, entries[i], operand);
    } else if (stride != 1) {
        for (int64_t i = 0; i < count; i++)
            room[i] = entries[i] * stride;
    }
    return entry->rank <= 1 && stride == 1 ? entries : room;
}

/* `updates` holds what sources_resolve made of the sources. */
static void feed_drop_skipped(struct feed *feed, struct job *job, struct runs *runs) {
    int64_t kept = 0, bad = INT64_MAX;
    for (int64_t r = 0, i = 0; r < runs->count; r++) {
        int64_t before = kept;
        for (; i < runs->bounds[r + 1] - runs->bounds[0]; i++) {
            int64_t source = feed->updates[i];
            if (source == PLACE_BAD)
                bad = least(bad, feed->entries[i]);
            feed->entries[kept] = feed->entries[i];
            feed->updates[kept] = source;
            runs->slots[kept] = runs->slots[i];
            kept += source >= 0;
        }
        runs->arrivals[r] = kept - before;
    }
    feed->count = kept;
    job_note_bad_source(job, bad);
}

void feed_list(struct feed *feed, struct job *job, const struct sorted *sorted, struct runs *runs) {
    const struct problem *problem = job->problem;
    int64_t count = feed->count = runs->bounds[runs->count] - runs->bounds[0];
    entries_list(sorted, runs->bounds[0], count, feed->entries);
    if (!problem->fused.source_dtype) {
        const int64_t *offsets =
            entries_locate(&problem->entry, OPERAND_UPDATES, feed->entries, count, feed->updates);
        if (offsets != feed->updates)
            memcpy(feed->updates, offsets, (size_t)count * sizeof *offsets);
        return;
    }
    int64_t room[FOLD_ENTRIES];
    const int64_t *at = entries_locate(&problem->entry, OPERAND_SOURCE, feed->entries, count, room);
    if (!sources_resolve(problem, job->buffers->source, at, count, feed->updates))
        feed_drop_skipped(feed, job, runs);
    int64_t stride = problem->fused.source_stride;
    for (int64_t i = 0, kept = feed->count; i < kept; i++)
        feed->updates[i] *= stride;
}

static const char *strip_updates(const struct strip *strip) {
    return job_updates(strip->job, strip->offset[OPERAND_UPDATES]);
}

static bool strip_has_weight_rows(const struct strip *strip) {
    return strip->job->recipe->row.stride[OPERAND_WEIGHTS] != 0;
}

/* Widens the weights of some entries, a row or a single one for each, to `to`. */
static void weights_load(const struct strip *strip, const int64_t *entries, int64_t count, void *to,
                         const int64_t *to_offsets) {
    const struct job *job = strip->job;
    int64_t size = (int64_t)strew_dtype_size(job->problem->fused.weights_dtype);
    int64_t room[FOLD_ENTRIES];
    job->recipe->arithmetic.widen_weights(&(struct rows){
        to, to_offsets, (const char *)job->buffers->weights + strip->offset[OPERAND_WEIGHTS] * size,
        entries_locate(&job->problem->entry, OPERAND_WEIGHTS, entries, count, room), count,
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
                                           feed->updates + first, count, strip->width, FETCH_FROM});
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
        if (!winners)
            arithmetic_accumulate(arithmetic,
                                  &(struct rows){accumulators, to + at, stage.values, stage.offsets,
                                                 count, strip->width, 0});
        for (int64_t i = at; winners && i < at + count; i++)
            arithmetic->contest(accumulators + to[i] * size, winners + to[i],
                                stage.values + stage.offsets[i - at] * size,
                                dim_set_offset(entry, feed->entries[i], OPERAND_ORDINAL),
                                strip->width);
    }
}

static void feed_weigh(const struct feed *feed, const struct strip *strip,
                       const struct rows *rows) {
    float weights[FOLD_ENTRIES];
    int64_t offsets[FOLD_ENTRIES];
    for (int64_t i = 0; i < feed->count; i++)
        offsets[i] = i;
    weights_load(strip, feed->entries, feed->count, weights, offsets);
    strip->job->recipe->arithmetic.weigh(rows, weights);
}

void feed_accumulate(const struct feed *feed, const struct strip *strip, char *accumulators,
                     int64_t *winners, const int64_t *to) {
    const struct arithmetic *arithmetic = &strip->job->recipe->arithmetic;
    if (feed->count == 0)
        return;
    struct rows rows = {accumulators, to,        strip_updates(strip), feed->updates, feed->count,
                        strip->width, FETCH_FROM};
    if (arithmetic->accumulate)
        arithmetic->accumulate(&rows);
    else if (arithmetic->weigh && !strip_has_weight_rows(strip))
        feed_weigh(feed, strip, &rows);
    else
        feed_accumulate_staged(feed, strip, accumulators, winners, to);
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
