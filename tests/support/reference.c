#include "tests/support/reference.h"

#include <string.h>

#include "tests/support/points.h"
#include "tests/support/reference_reduce.h"
#include "tests/support/require.h"

enum { SKIPPED = -1 };

/* A call, with the table (the tensor that the index addresses) cut into three runs of axes:
 * `outer` ones, `addressed` ones, and the rest. The gathered tensor has `entry` axes in place of
 * the addressed ones. */
struct job {
    const strew_call *call;
    strew_options options;
    const strew_tensor *table;
    bool is_elements;
    bool is_nd;
    int outer;
    int addressed;
    int entry;
    struct reference_facts facts;
};

static struct job job_of(const strew_call *call) {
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
        job.entry = job.is_elements ? 1 : call->index->rank;
    }
    return job;
}

/* The place that the index's value at `at` names on an axis, or SKIPPED. */
static int64_t resolve(const strew_tensor *index, const int64_t *at, const strew_index_rules *rules,
                       int axis, int64_t extent, struct reference_report *report) {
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
        *report = (struct reference_report){true, position, value, axis, extent};
    return SKIPPED;
}

static bool resolve_components(struct job *job, const int64_t *gathered, int64_t *cell) {
    const strew_tensor *index = job->call->index;
    int64_t at[STREW_MAX_RANK];
    memcpy(at, gathered, sizeof at);
    bool kept = true;
    for (int axis = job->outer; axis < job->outer + job->addressed; axis++) {
        at[index->rank - 1] = axis - job->outer;
        cell[axis] = resolve(index, at, &job->options.index, axis, job->table->shape[axis],
                             &job->facts.report);
        kept = kept && cell[axis] != SKIPPED;
    }
    return kept;
}

/* Finds the table's cell for a point of the gathered tensor, unless its entry is skipped. */
static bool find_cell(struct job *job, const int64_t *gathered, int64_t *cell) {
    for (int axis = 0; axis < job->outer; axis++)
        cell[axis] = gathered[axis];
    for (int axis = job->outer + job->addressed; axis < job->table->rank; axis++)
        cell[axis] = gathered[axis - job->addressed + job->entry];
    if (job->is_nd)
        return resolve_components(job, gathered, cell);

    const int64_t *extents = job->table->shape + job->outer;
    int64_t place = resolve(job->call->index, job->is_elements ? gathered : gathered + job->outer,
                            &job->options.index, job->outer, points_count(job->addressed, extents),
                            &job->facts.report);
    if (place == SKIPPED)
        return false;
    point_locate(job->addressed, extents, place, cell + job->outer);
    return true;
}

static void gather(struct job *job) {
    const strew_tensor *out = job->call->out;
    FOR_EACH_POINT(point, out) {
        int64_t cell[STREW_MAX_RANK] = {0};
        void *to = point_element(out, point.at);
        if (find_cell(job, point.at, cell))
            memcpy(to, point_element(job->table, cell), number_type(out->dtype)->size);
        else
            number_store(out->dtype, to, number_of_scalar(job->options.fill));
    }
}

/* Each cell has a list of these, latest first. */
struct arrival {
    const void *update;
    const struct arrival *earlier;
    int64_t count; /* with the earlier ones */
};

/* `highest` has a slot per cell. That of a line's first cell keeps the line's highest place. */
static void note_order(struct job *job, int64_t *cell, int64_t *highest) {
    int64_t place = point_number(job->addressed, job->table->shape + job->outer, cell + job->outer);
    memset(cell + job->outer, 0, job->addressed * sizeof *cell);
    int64_t *of_line = &highest[point_number(job->table->rank, job->table->shape, cell)];
    if (place < *of_line)
        job->facts.sorted = false;
    *of_line = place;
}

static void collect(struct job *job, const strew_tensor *used, struct arrival *arrivals,
                    const struct arrival **latest) {
    const strew_tensor *out = job->table;
    int64_t *highest = require_memory(points_count(out->rank, out->shape), sizeof *highest);
    FOR_EACH_POINT(point, used) {
        int64_t cell[STREW_MAX_RANK] = {0};
        if (!find_cell(job, point.at, cell))
            continue;
        const struct arrival **list = &latest[point_number(out->rank, out->shape, cell)];
        int64_t count = *list ? (*list)->count + 1 : 1;
        arrivals[point.number] =
            (struct arrival){point_element(job->call->updates, point.at), *list, count};
        *list = &arrivals[point.number];
        if (count > job->facts.longest_group)
            job->facts.longest_group = count;
        note_order(job, cell, highest);
    }
    job->facts.unique = job->facts.longest_group <= 1;
    free(highest);
}

static void settle_cell(const struct job *job, const int64_t *cell, const struct arrival *latest,
                        struct number *room) {
    strew_dtype dtype = job->table->dtype;
    void *to = point_element(job->table, cell);
    const void *start = job->call->data ? point_element(job->call->data, cell) : NULL;
    if (!latest && !start) {
        number_store(dtype, to, number_of_scalar(job->options.fill));
    } else if (!latest || job->options.reduce == STREW_ASSIGN) {
        memmove(to, latest ? latest->update : start, number_type(dtype)->size);
    } else {
        for (const struct arrival *arrival = latest; arrival; arrival = arrival->earlier)
            room[arrival->count - 1] = number_load(dtype, arrival->update);
        bool has_self = start && !job->options.exclude_self;
        struct number self = has_self ? number_load(dtype, start) : (struct number){0};
        number_store(dtype, to,
                     reference_reduce(dtype, job->options.reduce, has_self ? &self : NULL, room,
                                      latest->count));
    }
}

static void scatter(struct job *job) {
    const strew_tensor *out = job->table;
    const strew_tensor *used = job->is_elements ? job->call->index : job->call->updates;
    struct arrival *arrivals =
        require_memory(points_count(used->rank, used->shape), sizeof *arrivals);
    const struct arrival **latest =
        require_memory(points_count(out->rank, out->shape), sizeof(void *));
    collect(job, used, arrivals, latest);

    struct number *room = require_memory(job->facts.longest_group, sizeof *room);
    FOR_EACH_POINT(cell, out) {
        settle_cell(job, cell.at, latest[cell.number], room);
    }
    free(room);
    free(latest);
    free(arrivals);
}

struct reference_facts reference_run(const strew_call *call) {
    struct job job = job_of(call);
    if (call->updates)
        scatter(&job);
    else
        gather(&job);
    return job.facts;
}

struct reference_report reference_groups(const strew_tensor *index, int64_t destinations,
                                         const strew_index_rules *rules, int64_t *offsets,
                                         int64_t *order) {
    struct reference_report report = {0};
    memset(offsets, 0, (destinations + 1) * sizeof *offsets);
    FOR_EACH_POINT(entry, index) {
        int64_t place = resolve(index, entry.at, rules, 0, destinations, &report);
        if (place != SKIPPED)
            offsets[place + 1]++;
    }
    for (int64_t place = 0; place < destinations; place++)
        offsets[place + 1] += offsets[place];

    int64_t *placed = require_memory(destinations, sizeof *placed);
    FOR_EACH_POINT(entry, index) {
        int64_t place = resolve(index, entry.at, rules, 0, destinations, &report);
        if (place != SKIPPED)
            order[offsets[place] + placed[place]++] = entry.number;
    }
    free(placed);
    return report;
}
