#include "runtime/cpu/job.h"

#include "runtime/cpu/float_mode.h"

void job_note_bad_source(struct job *job, int64_t entry) {
    int64_t lowest = atomic_load(&job->bad_source);
    while (entry < lowest && !atomic_compare_exchange_weak(&job->bad_source, &lowest, entry))
        continue;
}

struct share {
    item_fn *item;
    void *context;
    int64_t count;
    _Atomic int64_t next;
};

static void share_work(void *context, size_t worker) {
    struct share *share = context;
    uint64_t mode = float_mode_enter();
    int64_t item;
    while ((item = atomic_fetch_add_explicit(&share->next, 1, memory_order_relaxed)) < share->count)
        share->item(share->context, item, (int)worker);
    float_mode_leave(mode);
}

void job_share(const struct job *job, int workers, item_fn *item, void *context, int64_t count) {
    if (workers > 1 && count > 1) {
        struct share share = {.item = item, .context = context, .count = count};
        job->team.parallel_for(job->team.user, share_work, &share, (size_t)least(workers, count));
        return;
    }
    for (int64_t i = 0; i < count; i++)
        item(context, i, 0);
}

struct start_pass {
    const struct job *job;
    int64_t parts;
};

static void start_part(void *context, int64_t part, int worker) {
    (void)worker;
    const struct start_pass *pass = context;
    const struct job *job = pass->job;
    const struct recipe *recipe = job->recipe;
    struct range range = range_part(recipe->cells.size, pass->parts, part);
    struct stretch cells;
    while (stretch_take(&recipe->cells, &range, INT64_MAX, &cells)) {
        const char *from = (const char *)job->problem->fill;
        int64_t from_stride = 0;
        if (job->problem->start == START_DATA) {
            from = (const char *)job->buffers->data +
                   cells.offset[OPERAND_DATA] * recipe->element_size;
            from_stride = cells.stride[OPERAND_DATA];
        }
        recipe->mover->copy(job_out(job, cells.offset[OPERAND_OUT]), cells.stride[OPERAND_OUT],
                            from, from_stride, cells.count);
    }
}

void job_start_out(const struct job *job) {
    if (job->problem->start == START_IN_PLACE)
        return;
    const struct recipe *recipe = job->recipe;
    int workers =
        recipe_workers_for_bytes(recipe, product_capped(recipe->cells.size, recipe->element_size));
    struct start_pass pass = {job, items_for(workers)};
    job_share(job, workers, start_part, &pass, pass.parts);
}
