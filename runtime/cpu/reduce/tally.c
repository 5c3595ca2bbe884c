#include "runtime/cpu/reduce/tally.h"

struct tally_pass {
    const struct mover *mover;
    const struct dim_set *cells;
    enum operand operand;
    int64_t *tally;
    int64_t value;
    int64_t parts;
};

static void part_set(void *context, int64_t part, int worker) {
    (void)worker;
    const struct tally_pass pass = *(const struct tally_pass *)context;
    struct range range = range_part(pass.cells->size, pass.parts, part);
    struct stretch cells;
    while (stretch_take(pass.cells, &range, INT64_MAX, &cells))
        pass.mover->copy(pass.tally + cells.offset[pass.operand], cells.stride[pass.operand],
                         &pass.value, 0, cells.count);
}

static void tally_start(const struct job *job, const struct dim_set *cells, enum operand operand,
                        int64_t *tally, int64_t value) {
    int workers = recipe_workers_for_bytes(job->recipe, product_capped(cells->size, sizeof value));
    struct tally_pass pass = {tally_mover(job), cells, operand, tally, value, items_for(workers)};
    job_share(job, workers, part_set, &pass, pass.parts);
}

void tallies_start(const struct job *job) {
    const struct recipe *recipe = job->recipe;
    if (job->problem->type.arg)
        tally_start(job, &recipe->cells, OPERAND_ARG, job->buffers->arg, WINNER_DATA);
    if (job->problem->type.count)
        tally_start(job, &recipe->counts, OPERAND_ARRIVALS, job->buffers->count, 0);
}

void tally_winners(const struct strip *strip, int64_t place, const int64_t *winners, int64_t step) {
    const struct job *job = strip->job;
    const struct dim row = job->recipe->row;
    int64_t *arg = (int64_t *)job->buffers->arg + strip->offset[OPERAND_ARG] +
                   dim_set_offset(&job->problem->place, place, OPERAND_ARG);
    for (int64_t j = 0, first = strip->offset[COLUMN_ORDINAL], width = strip->width; j < width;
         j++) {
        int64_t winner = winners[j * step];
        arg[j * row.stride[OPERAND_ARG]] =
            winner < 0 ? WINNER_DATA : first + winner + j * row.stride[COLUMN_ORDINAL];
    }
}

void tally_arrivals(const struct strip *strip, int64_t place, int64_t arrivals) {
    const struct job *job = strip->job;
    const struct dim_set *counts = &job->recipe->slice_counts;
    int64_t *first = (int64_t *)job->buffers->count + strip->offset[OPERAND_ARRIVALS] +
                     dim_set_offset(&job->problem->place, place, OPERAND_ARRIVALS);
    for (int64_t i = 0; i < counts->size; i++)
        first[dim_set_offset(counts, i, OPERAND_ARRIVALS)] += arrivals;
}
