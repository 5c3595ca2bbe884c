#include "tests/support/reference.h"

#include <string.h>

#include "tests/support/points.h"
#include "tests/support/reference_job.h"
#include "tests/support/require.h"

static void gather(struct job *job) {
    const strew_tensor *out = job->call->out;
    FOR_EACH_POINT(point, out) {
        int64_t cell[STREW_MAX_RANK] = {0};
        void *to = point_element(out, point.at);
        if (!job_find_cell(job, point.at, cell))
            number_store(out->dtype, to, number_of_scalar(job->options.fill));
        else if (job->table->dtype == out->dtype)
            memcpy(to, point_element(job->table, cell), number_type(out->dtype)->size);
        else
            number_store(out->dtype, to,
                         number_load(job->table->dtype, point_element(job->table, cell)));
    }
}

struct reference_facts reference_run(const strew_call *call) {
    struct job job = job_of(call);
    if (call->updates)
        job_scatter(&job);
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
        int64_t place = reference_resolve(index, entry.at, rules, 0, destinations, &report);
        if (place != SKIPPED)
            offsets[place + 1]++;
    }
    for (int64_t place = 0; place < destinations; place++)
        offsets[place + 1] += offsets[place];

    int64_t *placed = require_memory(destinations, sizeof *placed);
    FOR_EACH_POINT(entry, index) {
        int64_t place = reference_resolve(index, entry.at, rules, 0, destinations, &report);
        if (place != SKIPPED)
            order[offsets[place] + placed[place]++] = entry.number;
    }
    free(placed);
    return report;
}
