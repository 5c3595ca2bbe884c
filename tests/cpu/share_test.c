/* Sharing items among workers, in whatever order a team starts them. */
#include <criterion/criterion.h>
#include <pthread.h>

#include "runtime/cpu/job/job.h"
#include "tests/cpu/fixture.h"

enum { MAX_WORKERS = 7, MAX_ITEMS = 1000 };

struct record {
    atomic_int runs[MAX_ITEMS];
    atomic_int worker[MAX_ITEMS];
    _Atomic int64_t order[MAX_ITEMS];
    atomic_int count;
};

static void item_record(void *context, int64_t item, int worker) {
    struct record *record = context;
    record->runs[item]++;
    record->worker[item] = worker;
    record->order[record->count++ % MAX_ITEMS] = item;
}

struct runner {
    pthread_t thread;
    pthread_barrier_t *start;
    strew_task_fn *task;
    void *context;
    size_t number;
};

static void *runner_main(void *argument) {
    const struct runner *runner = argument;
    pthread_barrier_wait(runner->start);
    runner->task(runner->context, runner->number);
    return NULL;
}

static void run_at_once(void *user, strew_task_fn *task, void *context, size_t count) {
    (void)user;
    struct runner runners[MAX_WORKERS];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, (unsigned)count);
    for (size_t i = 0; i < count; i++) {
        runners[i] = (struct runner){0, &start, task, context, i};
        cr_assert_eq(pthread_create(&runners[i].thread, NULL, runner_main, &runners[i]), 0);
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(runners[i].thread, NULL);
    pthread_barrier_destroy(&start);
}

static void expect_each_item_once(strew_parallel_for_fn *team, int workers, int count) {
    const struct job job = {.team.parallel_for = team};
    for (int in_turn = 0; in_turn < 2; in_turn++) {
        struct record record = {0};
        (in_turn ? job_share_in_turn : job_share)(&job, workers, item_record, &record, count);
        cr_assert_eq(record.count, count);
        for (int item = 0; item < count; item++)
            cr_assert(record.runs[item] == 1 && record.worker[item] < workers,
                      "item %d of %d, with %d workers", item, count, workers);
    }
}

Test(share, every_item_runs_once) {
    const int counts[] = {0, 1, 2, 5, 8, 57, MAX_ITEMS};
    for (int workers = 1; workers <= MAX_WORKERS; workers++) {
        for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
            expect_each_item_once(run_backwards, workers, counts[i]);
            expect_each_item_once(run_at_once, workers, counts[i]);
        }
    }
}

Test(share, a_worker_does_its_own_stretch_and_then_helps_from_the_back) {
    struct record record = {0};
    job_share(&(struct job){.team.parallel_for = run_backwards}, 2, item_record, &record, 6);
    const int64_t expected[] = {3, 4, 5, 2, 1, 0};
    for (int i = 0; i < 6; i++)
        cr_expect_eq(record.order[i], expected[i]);
}
