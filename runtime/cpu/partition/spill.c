#include "runtime/cpu/partition/spill.h"

enum { SHORTEST_GAP = 512, GAP_BITS = 10 };

static int64_t float_parts(const struct problem *problem) {
    return problem->type.out == STREW_C64 ? 2 : 1;
}

static int64_t capacity(const struct recipe *recipe) {
    return product_capped(recipe->entries / SHORTEST_GAP, recipe->lanes);
}

int64_t spill_bytes(const struct problem *problem, const struct recipe *recipe) {
    int64_t bytes = 0;
    if (problem_may_drift(problem)) {
        workspace_add(&bytes, capacity(recipe), sizeof(int64_t));
        workspace_add(&bytes, product_capped(capacity(recipe), recipe->width),
                      float_parts(problem) * (int64_t)sizeof(float));
    }
    return bytes;
}

struct spill spill_start(const struct job *job, int64_t worker, void *table, int64_t width) {
    if (!job->spills)
        return (struct spill){0};
    int64_t parts = float_parts(job->problem);
    int64_t *offsets = (int64_t *)(job->spills + worker * job->recipe->spill_bytes);
    return (struct spill){table,
                          parts,
                          parts * width,
                          .offsets = offsets,
                          .due = SHORTEST_GAP,
                          .rows = (float *)(offsets + capacity(job->recipe))};
}

/* The gaps vary, or an index with a period would have rows that are never moved. They are the same
 * on every run, and so is the result. */
int64_t spill_gap(struct spill *spill) {
    spill->random = spill->random * 747796405U + 2891336453U;
    return SHORTEST_GAP + (spill->random >> (32 - GAP_BITS));
}

void spill_take(struct spill *spill, const int64_t *offsets, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        float *from = spill->table + offsets[i] * spill->parts;
        float *to = spill->rows + spill->count * spill->width;
        spill->offsets[spill->count++] = offsets[i];
        for (int64_t j = 0; j < spill->width; j++) {
            to[j] = from[j];
            from[j] = -0.0f;
        }
    }
}

/* That is a long sum too, so it spills in turn, into the part of the list that it has read. */
void spill_return(struct spill *spill) {
    while (spill->count > 0) {
        int64_t count = spill->count, next = spill_gap(spill);
        spill->count = 0;
        for (int64_t i = 0; i < count; i++) {
            int64_t offset = spill->offsets[i];
            float *to = spill->table + offset * spill->parts;
            const float *from = spill->rows + i * spill->width;
            for (int64_t j = 0; j < spill->width; j++)
                to[j] += from[j];
            if (i == next) {
                spill_take(spill, &offset, 1);
                next += spill_gap(spill);
            }
        }
    }
}
