#include "runtime/cpu/threads/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "runtime/base/error.h"

enum {
    /* About what a sleep and a wake-up cost, and more than the gap between the phases of a call. */
    SPIN_NANOSECONDS = 50000,
    /* While others still work, another phase is likely. A longer wait suggests a shortage of cores.
     */
    BUSY_SPIN_NANOSECONDS = 400000,
    YIELD_NANOSECONDS = 10000,
};

/* One call of pool_parallel_for. It lives on its caller's stack. */
struct request {
    struct request *next;
    strew_task_fn *task;
    void *context;
    size_t count;
    size_t claimed;
    atomic_size_t unfinished;
};

struct pool {
    _Atomic pid_t process; /* whose threads these are; negated while a child takes over */
    pthread_mutex_t lock;
    pthread_cond_t posted;
    pthread_cond_t finished;
    struct request *requests; /* those with unclaimed tasks, oldest first */
    atomic_size_t idle;       /* 1 while there is neither a request nor an order to stop */
    atomic_int running;       /* requests that are not finished */
    bool stopping;
    int thread_count;
    pthread_t threads[POOL_MAX_THREADS - 1];
};

static int64_t nanoseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void processor_relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Returns false if it gave up. */
static bool spin_until_zero(struct pool *pool, atomic_size_t *value) {
    int64_t start = nanoseconds_now(), busy = start;
    while (atomic_load_explicit(value, memory_order_acquire) != 0) {
        int64_t now = nanoseconds_now();
        if (atomic_load_explicit(&pool->running, memory_order_relaxed) > 0)
            busy = now;
        if (now - busy > SPIN_NANOSECONDS || now - start > BUSY_SPIN_NANOSECONDS)
            return false;
        /* With more threads than cores, the one that is awaited may need this core. */
        if (now - start > YIELD_NANOSECONDS)
            sched_yield();
        else
            processor_relax();
    }
    return true;
}

/* The lock is held for a few instructions at a time: too short to be worth a sleep. */
static void pool_lock(struct pool *pool) {
    for (int attempt = 0; attempt < 100; attempt++) {
        if (pthread_mutex_trylock(&pool->lock) == 0)
            return;
        processor_relax();
    }
    pthread_mutex_lock(&pool->lock);
}

/* The link that points to `request`, or with NULL the end of the list. */
static struct request **request_link(struct pool *pool, const struct request *request) {
    struct request **link = &pool->requests;
    while (*link != request)
        link = &(*link)->next;
    return link;
}

/* Runs the request's next task. The lock is held before and after. */
static void request_serve(struct pool *pool, struct request *request) {
    size_t i = request->claimed++;
    if (request->claimed == request->count) {
        *request_link(pool, request) = request->next;
        atomic_store(&pool->idle, pool->requests == NULL);
    }
    pthread_mutex_unlock(&pool->lock);
    request->task(request->context, i);
    pool_lock(pool);
    if (atomic_fetch_sub(&request->unfinished, 1) == 1) {
        atomic_fetch_sub(&pool->running, 1);
        pthread_cond_broadcast(&pool->finished);
    }
}

static void pool_await_request(struct pool *pool) {
    pthread_mutex_unlock(&pool->lock);
    bool saw_request = spin_until_zero(pool, &pool->idle);
    pool_lock(pool);
    if (!saw_request && atomic_load(&pool->idle))
        pthread_cond_wait(&pool->posted, &pool->lock);
}

static void *thread_main(void *argument) {
    struct pool *pool = argument;
    pthread_setname_np(pthread_self(), "strew");
    pool_lock(pool);
    while (!pool->stopping) {
        if (pool->requests)
            request_serve(pool, pool->requests);
        else
            pool_await_request(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* Needs the lock. The threads block all signals, which are the host program's business. */
static void pool_grow(struct pool *pool, size_t threads) {
    int wanted = (threads < POOL_MAX_THREADS ? (int)threads : POOL_MAX_THREADS) - 1;
    if (pool->thread_count >= wanted)
        return;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (pool->thread_count < wanted &&
           pthread_create(&pool->threads[pool->thread_count], NULL, thread_main, pool) == 0)
        pool->thread_count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void pool_reset(struct pool *pool, pid_t process) {
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->posted, NULL);
    pthread_cond_init(&pool->finished, NULL);
    pool->requests = NULL;
    pool->thread_count = 0;
    atomic_store(&pool->idle, 1);
    atomic_store(&pool->running, 0);
    atomic_store(&pool->process, process);
}

/* A fork copies no threads, and copies the lock in any state, so a child starts afresh.
 * Returns false while another thread of the child is doing that. */
static bool pool_adopt(struct pool *pool) {
    pid_t process = getpid();
    pid_t owner = atomic_load(&pool->process);
    if (owner == process)
        return true;
    if (owner == -process || !atomic_compare_exchange_strong(&pool->process, &owner, -process))
        return false;
    pool_reset(pool, process);
    return true;
}

strew_status pool_create(struct pool **pool) {
    *pool = calloc(1, sizeof **pool);
    if (!*pool)
        return FAIL_NO_MEMORY();
    pool_reset(*pool, getpid());
    return STREW_OK;
}

void pool_destroy(struct pool *pool) {
    pool_adopt(pool);
    pool_lock(pool);
    pool->stopping = true;
    atomic_store(&pool->idle, 0);
    pthread_cond_broadcast(&pool->posted);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->finished);
    pthread_cond_destroy(&pool->posted);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void pool_reserve(struct pool *pool, int threads) {
    if (threads < 2 || !pool_adopt(pool))
        return;
    pool_lock(pool);
    pool_grow(pool, (size_t)threads);
    pthread_mutex_unlock(&pool->lock);
}

/* The lock is held before and after, but not while it would keep the woken threads from starting.
 */
static void pool_wake(struct pool *pool, size_t threads) {
    bool wakes_all = threads >= (size_t)pool->thread_count;
    pthread_mutex_unlock(&pool->lock);
    if (wakes_all)
        pthread_cond_broadcast(&pool->posted);
    for (size_t i = 0; !wakes_all && i < threads; i++)
        pthread_cond_signal(&pool->posted);
    pool_lock(pool);
}

void pool_parallel_for(void *user, strew_task_fn *task, void *context, size_t count) {
    struct pool *pool = user;
    if (count < 2 || !pool_adopt(pool)) {
        for (size_t i = 0; i < count; i++)
            task(context, i);
        return;
    }
    struct request request = {
        .task = task, .context = context, .count = count, .unfinished = count};
    pool_lock(pool);
    pool_grow(pool, count);
    *request_link(pool, NULL) = &request;
    atomic_fetch_add(&pool->running, 1);
    atomic_store(&pool->idle, 0);
    pool_wake(pool, count - 1);
    while (request.claimed < count)
        request_serve(pool, &request);
    pthread_mutex_unlock(&pool->lock);

    if (spin_until_zero(pool, &request.unfinished))
        return;
    pool_lock(pool);
    while (atomic_load(&request.unfinished) != 0)
        pthread_cond_wait(&pool->finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

int pool_processors(void) {
    cpu_set_t mask[8]; /* the kernel refuses a mask smaller than its own */
    return sched_getaffinity(0, sizeof mask, mask) == 0 ? CPU_COUNT_S(sizeof mask, mask) : 1;
}
