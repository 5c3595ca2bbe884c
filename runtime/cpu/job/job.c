#include "runtime/cpu/job/job.h"

#include "runtime/cpu/threads/float_mode.h"
#include "runtime/cpu/threads/pool.h"

void job_note_bad_source(struct job *job, int64_t entry) {
    int64_t lowest = atomic_load(&job->bad_source);
    while (entry < lowest && !atomic_compare_exchange_weak(&job->bad_source, &lowest, entry))
        continue;
}

/* Consecutive items. Their owners take them from the front, and helpers from the back. */
struct lot {
    _Atomic int64_t unclaimed;
    _Atomic int64_t begin;
    _Atomic int64_t end;
};

struct share {
    item_fn *item;
    void *context;
    struct lot *lots;
    int64_t lot_count;
};

static bool lot_claim(struct lot *lot, bool is_owner, int64_t *item) {
    /* The load keeps the cache line shared while every worker looks for a last item. */
    if (atomic_load(&lot->unclaimed) <= 0 || atomic_fetch_sub(&lot->unclaimed, 1) <= 0)
        return false;
    *item = is_owner ? atomic_fetch_add(&lot->begin, 1) : atomic_fetch_sub(&lot->end, 1) - 1;
    return true;
}

static void share_work(void *context, size_t worker) {
    const struct share *share = context;
    uint64_t mode = float_mode_enter();
    for (int64_t away = 0; away < share->lot_count; away++) {
        struct lot *lot = &share->lots[((int64_t)worker + away) % share->lot_count];
        for (int64_t item; lot_claim(lot, away == 0, &item);)
            share->item(share->context, item, (int)worker);
    }
    float_mode_leave(mode);
}

static void lots_run(struct team team, int workers, int max_lots, item_fn *item, void *context,
                     int64_t count) {
    int64_t busy = least(workers, count);
    if (busy <= 1) {
        for (int64_t i = 0; i < count; i++)
            item(context, i, 0);
        return;
    }
    struct lot lots[POOL_MAX_THREADS];
    struct share share = {item, context, lots, least(busy, max_lots)};
    for (int64_t i = 0; i < share.lot_count; i++) {
        struct range items = range_part(count, share.lot_count, i);
        atomic_init(&lots[i].unclaimed, range_size(items));
        atomic_init(&lots[i].begin, items.begin);
        atomic_init(&lots[i].end, items.end);
    }
    team.parallel_for(team.user, share_work, &share, (size_t)busy);
}

void team_share(struct team team, int workers, item_fn *item, void *context, int64_t count) {
    lots_run(team, workers, workers, item, context, count);
}

void job_share_in_turn(const struct job *job, int workers, item_fn *item, void *context,
                       int64_t count) {
    lots_run(job->team, workers, 1, item, context, count);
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
