#include "runtime/cpu/partition/index.h"
#include "runtime/cpu/strategies/strategy.h"

/* With offsets or a source, an entry's offset in out is its number. */
struct resolve {
    struct job *job;
    int64_t parts;
};

static void place_store(const struct job *job, void *to, int64_t offset, int64_t place) {
    if (job->problem->type.out == STREW_I32)
        ((int32_t *)to)[offset] = (int32_t)place;
    else
        ((int64_t *)to)[offset] = place;
}

static int64_t integer_at(strew_dtype dtype, const void *integers, int64_t offset) {
    int64_t value;
    integers_pick(dtype, integers, &offset, 1, &value);
    return value;
}

static void part_from_index(void *context, int64_t part, int worker) {
    (void)worker;
    const struct resolve *resolve = context;
    struct job *job = resolve->job;
    struct range range = range_part(job->problem->entry.size, resolve->parts, part);
    struct stretch at;
    while (stretch_take(&job->problem->entry, &range, CHUNK, &at)) {
        int64_t places[CHUNK];
        struct series index = {at.offset[OPERAND_INDEX], at.stride[OPERAND_INDEX]};
        places_resolve(job, &(struct entries){.count = at.count, .index = index}, places);
        for (int64_t i = 0; i < at.count; i++)
            place_store(job, job->buffers->out, at.offset[OPERAND_OUT] + i * at.stride[OPERAND_OUT],
                        places[i]);
    }
}

/* One thread, since bad offsets could make threads meet. */
static void run_from_offsets(struct job *job) {
    const struct problem *problem = job->problem;
    int64_t entry = 0, entries = problem->entry.size;
    for (int64_t place = 0; place <= problem->place.size; place++) {
        int64_t offset = integer_at(problem->type.offsets, job->buffers->offsets,
                                    place * problem->offsets_stride);
        if (offset < entry || offset > entries)
            job->met_bad_index = true;
        for (int64_t end = least(offset, entries); entry < end; entry++)
            place_store(job, job->buffers->out, entry, place - 1);
    }
    for (; entry < entries; entry++)
        place_store(job, job->buffers->out, entry, PLACE_SKIPPED);
}

static void part_of_sources(void *context, int64_t part, int worker) {
    (void)worker;
    const struct resolve *resolve = context;
    struct job *job = resolve->job;
    struct range range = range_part(job->problem->entry.size, resolve->parts, part);
    struct stretch at;
    while (stretch_take(&job->problem->entry, &range, CHUNK, &at)) {
        int64_t offsets[CHUNK], places[CHUNK], sources[CHUNK];
        for (int64_t i = 0; i < at.count; i++)
            offsets[i] = at.offset[OPERAND_SOURCE] + i * at.stride[OPERAND_SOURCE];
        sources_resolve(job->problem, job->buffers->source_index, offsets, at.count, sources);
        integers_load(job->problem->type.out, job->buffers->out, (struct series){at.first, 1},
                      at.count, places);
        for (int64_t i = 0; i < at.count; i++) {
            if (places[i] >= 0 && sources[i] == PLACE_BAD)
                job_note_bad_source(job, at.first + i);
            if ((places[i] | sources[i]) < 0)
                places[i] = sources[i] = PLACE_SKIPPED;
            place_store(job, job->buffers->out, at.first + i, places[i]);
            place_store(job, job->buffers->addresses[OPERAND_SECOND], at.first + i, sources[i]);
        }
    }
}

static void resolve_run(struct job *job) {
    const struct problem *problem = job->problem;
    struct resolve resolve = {job, items_for(job->workers)};
    if (problem->type.offsets)
        run_from_offsets(job);
    else
        job_share(job, job->workers, part_from_index, &resolve, resolve.parts);
    if (problem->type.source_index)
        job_share(job, job->workers, part_of_sources, &resolve, resolve.parts);
}

const struct cpu_strategy cpu_resolve = {
    {"each entry's place is written down"},
    .run = resolve_run,
};
