#include "runtime/jit/workers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { MOST_WORKERS = 32 };

struct work {
    void (*task)(void *context, size_t i);
    void *context;
    size_t count;
    atomic_size_t next;
};

static void *work_drain(void *argument) {
    struct work *work = argument;
    for (size_t i; (i = atomic_fetch_add(&work->next, 1)) < work->count;)
        work->task(work->context, i);
    return NULL;
}

static size_t workers_wanted(size_t count, size_t most) {
    cpu_set_t cpus;
    if (most == 0 && sched_getaffinity(0, sizeof cpus, &cpus) == 0)
        most = (size_t)CPU_COUNT(&cpus);
    if (most == 0 || most > MOST_WORKERS)
        most = MOST_WORKERS;
    return count < most ? count : most;
}

bool workers_run(void (*task)(void *context, size_t i), void *context, size_t count, size_t most,
                 size_t stack_bytes) {
    struct work work = {.task = task, .context = context, .count = count};
    pthread_t threads[MOST_WORKERS];
    size_t started = 0, wanted = workers_wanted(count, most);
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) == 0) {
        pthread_attr_setstacksize(&attributes, stack_bytes);
        while (started < wanted &&
               pthread_create(&threads[started], &attributes, work_drain, &work) == 0)
            started++;
        pthread_attr_destroy(&attributes);
    }
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    return started > 0;
}
