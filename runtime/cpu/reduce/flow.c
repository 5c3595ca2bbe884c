#include "runtime/cpu/reduce/flow.h"

void flow_start(struct flow *flow, struct job *job, struct region region, struct spill spill) {
    flow->spill = spill;
    flow->sweep.table = NULL;
    flow->strip.job = job;
    flow->region = region;
    flow->line = region.lines.begin - 1;
    flow->rest = (struct range){0, 0};
}

void flow_allow_sweep(struct flow *flow, void *sums, int64_t stride, uint8_t *flags) {
    const struct problem *problem = flow->strip.job->problem;
    const struct recipe *recipe = flow->strip.job->recipe;
    const int64_t *along = dim_set_inner(&problem->entry)->stride;
    flow->sweep = (struct sweep){
        .width = recipe->width, .is_wide = problem->type.index == STREW_I64, .tallies = flags};
    bool is_plain_sum = recipe->arithmetic.weigh && problem->reduce == STREW_SUM &&
                        problem->type.updates == STREW_F32 && problem->type.weights == STREW_F32 &&
                        !problem->type.source_index && !problem->type.count;
    bool is_packed = recipe->lines.size == 1 && problem->entry.rank == 1 &&
                     along[OPERAND_INDEX] == 1 && along[OPERAND_WEIGHTS] == 1 &&
                     along[OPERAND_UPDATES] == recipe->width && stride == recipe->width &&
                     recipe->row.stride[OPERAND_WEIGHTS] == 0;
    /* It fetches nothing ahead. */
    if (is_plain_sum && is_packed && recipe_table_bytes(recipe) <= SHARED_CACHE_BYTES / 4 &&
        index_can_sweep(problem, &flow->sweep.plain))
        flow->sweep.table = sums;
}

/* It leaves the last entry, and one whose row is due to be spilt. Returns how many to list next. */
static int64_t flow_sweep(struct flow *flow) {
    const struct job *job = flow->strip.job;
    struct sweep *sweep = &flow->sweep;
    int64_t first = flow->rest.begin;
    sweep->count =
        least(range_size(flow->rest), flow->spill.offsets ? flow->spill.due : INT64_MAX) - 1;
    sweep->index.first = (char *)job->buffers->index + first * (sweep->is_wide ? 8 : 4);
    sweep->gathered.first = (char *)job_updates(job, first * sweep->width);
    sweep->next.first = (char *)((float *)job->buffers->weights + first);
    int64_t done = job->recipe->loops->weigh_sweep(sweep);
    flow->rest.begin += done;
    flow->spill.due -= done;
    return done == sweep->count ? 1 : CHUNK;
}

bool flow_next(struct flow *flow) {
    struct job *job = flow->strip.job;
    if (range_size(flow->rest) == 0) {
        if (++flow->line >= flow->region.lines.end)
            return false;
        flow->strip = (struct strip){.job = job, .width = job->recipe->width};
        dim_set_locate(&job->recipe->lines, flow->line, flow->strip.offset);
        flow->rest = flow->region.entries;
    }
    int64_t count = flow->sweep.table && range_size(flow->rest) > 0 ? flow_sweep(flow) : CHUNK;
    struct range entries = {flow->rest.begin, least(flow->rest.begin + count, flow->rest.end)};
    flow->rest.begin = entries.end;
    chunk_clear(&flow->chunk);
    chunk_add_places(&flow->chunk, job, flow->strip.offset[OPERAND_INDEX], entries);
    return true;
}

void flow_spill(struct flow *flow, int64_t base, const int64_t *offsets) {
    struct spill *spill = &flow->spill;
    int64_t count = flow->feed.count;
    for (spill->due -= count; spill->offsets && spill->due <= 0; spill->due += spill_gap(spill))
        spill_take(spill, &(int64_t){base + offsets[count + spill->due - 1]}, 1);
    if (range_size(flow->rest) == 0) {
        spill_return(spill);
        spill->due = spill_gap(spill);
    }
}
