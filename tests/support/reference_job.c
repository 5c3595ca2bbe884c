#include "tests/support/reference_job.h"

#include <string.h>

#include "tests/support/points.h"

struct job job_of(const strew_call *call) {
    struct job job = {
        .call = call,
        .table = call->updates ? call->out : call->data,
        .is_elements = call->op == STREW_GATHER_ELEMENTS || call->op == STREW_SCATTER_ELEMENTS,
        .is_nd = call->op == STREW_GATHER_ND || call->op == STREW_SCATTER_ND,
        .facts.sorted = true,
    };
    if (call->options)
        job.options = *call->options;
    if (job.is_nd) {
        job.outer = job.options.batch_dims;
        job.addressed = (int)call->index->shape[call->index->rank - 1];
        job.entry = call->index->rank - 1 - job.outer;
    } else {
        job.outer = job.options.axis + (job.options.axis < 0 ? job.table->rank : 0);
        job.addressed = job.options.axis_count ? job.options.axis_count : 1;
        job.entry = job.is_elements || job.options.offsets ? 1 : call->index->rank;
    }
    return job;
}

int64_t reference_resolve(const strew_tensor *index, const int64_t *at,
                          const strew_index_rules *rules, int axis, int64_t extent,
                          struct reference_report *report) {
    int128 value = number_load(index->dtype, point_element(index, at)).integer;
    if (rules->padding.kind && value == number_of_scalar(rules->padding).integer)
        return SKIPPED;
    int128 place = value - rules->base;
    if (!rules->no_negative && rules->base == 0 && place >= -extent && place < 0)
        place += extent;
    if (place >= 0 && place < extent)
        return (int64_t)place;
    if (rules->bounds == STREW_BOUNDS_SKIP)
        return SKIPPED;
    if (rules->bounds == STREW_BOUNDS_CLAMP && extent > 0)
        return place < 0 ? 0 : extent - 1;
    if (rules->bounds == STREW_BOUNDS_WRAP && extent > 0)
        return (int64_t)((place % extent + extent) % extent);
    int64_t position = point_number(index->rank, index->shape, at);
    if (!report->found || position < report->position)
        *report = (struct reference_report){true, position, value, axis, extent, REPORT_INDEX};
    return SKIPPED;
}

static bool resolve_components(struct job *job, const int64_t *gathered, int64_t *cell) {
    const strew_tensor *index = job->call->index;
    int64_t at[STREW_MAX_RANK];
    memcpy(at, gathered, sizeof at);
    bool kept = true;
    for (int axis = job->outer; axis < job->outer + job->addressed; axis++) {
        at[index->rank - 1] = axis - job->outer;
        cell[axis] = reference_resolve(index, at, &job->options.index, axis,
                                       job->table->shape[axis], &job->facts.report);
        kept = kept && cell[axis] != SKIPPED;
    }
    return kept;
}

bool job_find_cell(struct job *job, const int64_t *gathered, int64_t *cell) {
    for (int axis = 0; axis < job->outer; axis++)
        cell[axis] = gathered[axis];
    for (int axis = job->outer + job->addressed; axis < job->table->rank; axis++)
        cell[axis] = gathered[axis - job->addressed + job->entry];
    if (job->is_nd)
        return resolve_components(job, gathered, cell);

    const int64_t *extents = job->table->shape + job->outer;
    int64_t place =
        job->bags ? job->bags[gathered[job->outer]]
                  : reference_resolve(job->call->index,
                                      job->is_elements ? gathered : gathered + job->outer,
                                      &job->options.index, job->outer,
                                      points_count(job->addressed, extents), &job->facts.report);
    if (place == SKIPPED)
        return false;
    point_locate(job->addressed, extents, place, cell + job->outer);
    return true;
}
