/* The back end's own threads. Any number of callers may share them, and each caller works too, so
 * a call finishes even if no thread could be started or all are busy. */
#ifndef STREW_RUNTIME_CPU_THREADS_POOL_H
#define STREW_RUNTIME_CPU_THREADS_POOL_H

#include <stddef.h>

#include "strew/config.h"
#include "strew/status.h"

enum { POOL_MAX_THREADS = 256 };

struct pool;

/* Starts no thread yet. */
strew_status pool_create(struct pool **pool);

/* Returns once every thread has ended. */
void pool_destroy(struct pool *pool);

/* Starts what is missing for `threads` to work at once, the caller among them. */
void pool_reserve(struct pool *pool, int threads);

/* A strew_parallel_for_fn whose `user` is a pool. In a forked child it starts new threads. */
void pool_parallel_for(void *user, strew_task_fn *task, void *context, size_t count);

/* The processors in the calling thread's affinity mask. */
int pool_processors(void);

#endif
