/* The reference's scatters: list the entries of each cell, then settle the cells one by one. */
#include <string.h>

#include "tests/support/points.h"
#include "tests/support/reference_job.h"
#include "tests/support/reference_reduce.h"
#include "tests/support/require.h"

struct extents {
    int rank;
    int64_t shape[STREW_MAX_RANK];
};

/* An entry that has a destination. Each cell has a list of these, latest first. */
struct arrival {
    const void *update; /* NULL if its source is skipped */
    const void *weight;
    int64_t ordinal;
    const struct arrival *earlier;
    int64_t slots; /* with the earlier ones */
};

/* The shape that the updates have without a source_index, and within the index's corner. */
static struct extents gathered_extents(const struct job *job) {
    const strew_tensor *source = job->options.source_index;
    const strew_tensor *like = job->is_elements ? job->call->index : job->call->updates;
    struct extents used = {.rank = source ? like->rank - 1 + source->rank : like->rank};
    for (int axis = 0; axis < used.rank; axis++) {
        if (!source || axis < job->outer)
            used.shape[axis] = like->shape[axis];
        else if (axis < job->outer + source->rank)
            used.shape[axis] = source->shape[axis - job->outer];
        else
            used.shape[axis] = like->shape[axis + 1 - source->rank];
    }
    return used;
}

/* Gives each entry its place, unless an offset is bad. */
static bool read_offsets(struct job *job, int64_t entries) {
    const strew_tensor *offsets = job->options.offsets;
    job->bags = require_memory(entries, sizeof *job->bags);
    for (int64_t entry = 0; entry < entries; entry++)
        job->bags[entry] = SKIPPED;
    int128 previous = 0;
    for (int64_t i = 0; i < offsets->shape[0]; i++) {
        int128 offset = number_load(offsets->dtype, point_element(offsets, &i)).integer;
        if (offset < previous || offset > entries) {
            job->facts.report =
                (struct reference_report){true, i, offset, job->outer, entries, REPORT_OFFSETS};
            return false;
        }
        for (int128 entry = previous; i > 0 && entry < offset; entry++)
            job->bags[entry] = i - 1;
        previous = offset;
    }
    return true;
}

static const void *find_update(struct job *job, const int64_t *gathered) {
    const strew_tensor *updates = job->call->updates;
    if (!job->options.source_index)
        return point_element(updates, gathered);
    int64_t at[STREW_MAX_RANK];
    for (int axis = 0; axis < updates->rank; axis++)
        if (axis != job->outer)
            at[axis] = gathered[axis < job->outer ? axis : axis - 1 + job->entry];
    at[job->outer] =
        reference_resolve(job->options.source_index, gathered + job->outer, &job->options.source,
                          job->outer, updates->shape[job->outer], &job->facts.source_report);
    job->facts.source_report.operand = REPORT_SOURCE;
    return at[job->outer] == SKIPPED ? NULL : point_element(updates, at);
}

static int64_t ordinal_of(const struct job *job, const struct extents *used,
                          const int64_t *gathered) {
    int first = job->is_nd ? 0 : job->outer;
    return point_number(job->outer + job->entry - first, used->shape + first, gathered + first);
}

/* `highest` has a slot per cell. That of a line's first cell keeps the line's highest place. */
static void note_order(struct job *job, int64_t *cell, int64_t *highest) {
    int64_t place = point_number(job->addressed, job->table->shape + job->outer, cell + job->outer);
    memset(cell + job->outer, 0, job->addressed * sizeof *cell);
    int64_t *of_line = &highest[point_number(job->table->rank, job->table->shape, cell)];
    if (place < *of_line)
        job->facts.sorted = false;
    *of_line = place;
}

static void collect(struct job *job, const struct extents *used, struct arrival *arrivals,
                    const struct arrival **latest) {
    const strew_tensor *out = job->table;
    const strew_tensor *weights = job->options.weights;
    int64_t *highest = require_memory(points_count(out->rank, out->shape), sizeof *highest);
    FOR_EACH_POINT(point, used) {
        int64_t cell[STREW_MAX_RANK] = {0};
        if (!job_find_cell(job, point.at, cell))
            continue;
        const struct arrival **list = &latest[point_number(out->rank, out->shape, cell)];
        int64_t slots = *list ? (*list)->slots + 1 : 1;
        arrivals[point.number] = (struct arrival){
            .update = find_update(job, point.at),
            .weight = weights ? point_element(weights, point.at + job->outer) : NULL,
            .ordinal = ordinal_of(job, used, point.at),
            .earlier = *list,
            .slots = slots};
        *list = &arrivals[point.number];
        if (slots > job->facts.longest_group)
            job->facts.longest_group = slots;
        note_order(job, cell, highest);
    }
    free(highest);
}

/* The type whose arithmetic a cell is computed in. */
static strew_dtype working_dtype(const struct job *job) {
    const strew_tensor *weights = job->options.weights;
    bool is_wide =
        job->call->updates->dtype == STREW_F64 || (weights && weights->dtype == STREW_F64);
    return is_wide ? STREW_F64 : job->table->dtype;
}

static struct slot slot_of(const struct job *job, const struct arrival *arrival) {
    struct slot slot = {.is_filled = arrival->update != NULL, .ordinal = arrival->ordinal};
    if (slot.is_filled)
        slot.value = number_load(job->call->updates->dtype, arrival->update);
    if (slot.is_filled && arrival->weight)
        slot.value = reference_multiply(working_dtype(job), slot.value,
                                        number_load(job->options.weights->dtype, arrival->weight));
    return slot;
}

/* Writes a cell that some update reaches, and returns its `arg`. */
static int64_t assign_cell(const struct job *job, void *to, const struct arrival *latest) {
    strew_dtype dtype = job->table->dtype;
    while (!latest->update)
        latest = latest->earlier;
    if (job->call->updates->dtype == dtype && !latest->weight)
        memcpy(to, latest->update, number_type(dtype)->size);
    else
        number_store(dtype, to, slot_of(job, latest).value);
    return latest->ordinal;
}

/* Likewise. */
static int64_t reduce_cell(const struct job *job, void *to, const void *start,
                           const struct arrival *latest, struct slot *room) {
    strew_dtype dtype = job->table->dtype;
    for (const struct arrival *arrival = latest; arrival; arrival = arrival->earlier)
        room[arrival->slots - 1] = slot_of(job, arrival);
    struct slot self = {.is_filled = start && !job->options.exclude_self, .ordinal = -1};
    if (self.is_filled)
        self.value = number_load(dtype, start);
    struct slot result =
        reference_reduce(working_dtype(job), job->options.reduce, self, room, latest->slots);
    number_store(dtype, to, result.value);
    return result.ordinal;
}

static void store_tally(const strew_tensor *tensor, const int64_t *at, int64_t value) {
    if (tensor)
        memcpy(point_element(tensor, at), &value, sizeof value);
}

static void settle_cell(const struct job *job, const int64_t *cell, const struct arrival *latest,
                        struct slot *room) {
    strew_dtype dtype = job->table->dtype;
    void *to = point_element(job->table, cell);
    const void *start = job->call->data ? point_element(job->call->data, cell) : NULL;
    int64_t count = 0;
    for (const struct arrival *arrival = latest; arrival; arrival = arrival->earlier)
        count += arrival->update != NULL;

    int64_t winner = -1;
    if (count > 0 && job->options.reduce == STREW_ASSIGN)
        winner = assign_cell(job, to, latest);
    else if (count > 0)
        winner = reduce_cell(job, to, start, latest, room);
    else if (start)
        memmove(to, start, number_type(dtype)->size);
    else
        number_store(dtype, to, number_of_scalar(job->options.fill));
    store_tally(job->options.arg, cell, winner);
    store_tally(job->options.count, job->is_elements || job->is_nd ? cell : cell + job->outer,
                count);
}

void job_scatter(struct job *job) {
    const strew_tensor *out = job->table;
    struct extents used = gathered_extents(job);
    int64_t points = points_count(used.rank, used.shape);
    struct arrival *arrivals = require_memory(points, sizeof *arrivals);
    const struct arrival **latest =
        require_memory(points_count(out->rank, out->shape), sizeof(void *));
    if (points > 0 && (!job->options.offsets || read_offsets(job, used.shape[job->outer])))
        collect(job, &used, arrivals, latest);
    job->facts.unique = job->facts.longest_group <= 1;

    struct slot *room = require_memory(job->facts.longest_group, sizeof *room);
    FOR_EACH_POINT(cell, out) {
        settle_cell(job, cell.at, latest[cell.number], room);
    }
    free(room);
    free(latest);
    free(arrivals);
    free(job->bags);
}
