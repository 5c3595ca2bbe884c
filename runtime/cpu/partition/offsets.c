#include "runtime/cpu/partition/offsets.h"

#include "runtime/cpu/partition/index.h"

struct reading {
    struct job *job;
    int64_t first;
    int64_t parts;
    int64_t *copy;
};

static void offsets_load(const struct problem *problem, const void *offsets, int64_t first,
                         int64_t count, int64_t *values) {
    int64_t stride = problem->offsets_stride;
    integers_load(problem->type.offsets, offsets, (struct series){first * stride, stride}, count,
                  values);
}

/* A u64 that is too large for an i64 looks negative, and so is bad as it should be. */
static bool offset_is_bad(int64_t value, int64_t before, int64_t entries) {
    return (value < 0) | (value < before) | (value > entries);
}

static void part_read(void *context, int64_t part, int worker) {
    (void)worker;
    const struct reading *reading = context;
    struct job *job = reading->job;
    struct range range = range_part(job->recipe->places + 1, reading->parts, part);
    int64_t *copy = reading->copy, entries = job->problem->entry.size, before = 0;
    if (range.begin > 0)
        offsets_load(job->problem, job->buffers->offsets, range.begin - 1, 1, &before);
    offsets_load(job->problem, job->buffers->offsets, range.begin, range_size(range),
                 copy + range.begin);
    bool met_bad = false;
    for (int64_t i = range.begin; i < range.end; i++) {
        met_bad |= offset_is_bad(copy[i], before, entries);
        before = copy[i];
        copy[i] = (int64_t)((uint64_t)copy[i] - (uint64_t)reading->first);
    }
    if (met_bad)
        atomic_store_explicit(&job->met_bad_index, true, memory_order_relaxed);
}

int64_t offsets_bytes(const struct recipe *recipe) {
    return product_capped(least(recipe->places, INT64_MAX - 1) + 1, sizeof(int64_t));
}

struct sorted offsets_read(struct job *job, char *workspace) {
    const struct recipe *recipe = job->recipe;
    if (job->problem->entry.size == 0) /* as in a call that was planned with none */
        return (struct sorted){0};
    int workers = (int)least(recipe_workers_for_bytes(recipe, offsets_bytes(recipe)), job->workers);
    struct reading reading = {job, 0, items_for(workers), (int64_t *)workspace};
    offsets_load(job->problem, job->buffers->offsets, 0, 1, &reading.first);
    job_share(job, workers, part_read, &reading, reading.parts);
    return (struct sorted){.count = reading.copy[recipe->places],
                           .offsets = reading.copy,
                           .place_count = recipe->places,
                           .first_entry = reading.first};
}

bool offsets_find_bad(const struct problem *problem, const void *offsets, struct bad_index *bad) {
    if (problem->entry.size == 0)
        return false;
    for (int64_t i = 0, before = 0, value; i <= problem->place.size; i++, before = value) {
        offsets_load(problem, offsets, i, 1, &value);
        if (!offset_is_bad(value, before, problem->entry.size))
            continue;
        *bad = (struct bad_index){.op = problem->op,
                                  .operand = BAD_OFFSETS,
                                  .position = i,
                                  .value = value,
                                  .is_unsigned = problem->type.offsets == STREW_U64,
                                  .axis = problem->first_axis,
                                  .extent = problem->entry.size};
        return true;
    }
    return false;
}
