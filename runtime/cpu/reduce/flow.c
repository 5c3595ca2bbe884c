#include "runtime/cpu/reduce/flow.h"

void flow_start(struct flow *flow, struct job *job, struct region region) {
    flow->strip.job = job;
    flow->region = region;
    flow->line = region.lines.begin - 1;
    flow->rest = (struct range){0, 0};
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
    struct range entries = {flow->rest.begin, least(flow->rest.begin + CHUNK, flow->rest.end)};
    flow->rest.begin = entries.end;
    chunk_clear(&flow->chunk);
    chunk_add_places(&flow->chunk, job, flow->strip.offset[OPERAND_INDEX], entries);
    return true;
}
