/* Short-lived threads with stacks large enough for a compiler, which the caller's may not be. */
#ifndef STREW_RUNTIME_JIT_WORKERS_H
#define STREW_RUNTIME_JIT_WORKERS_H

#include <stddef.h>

/* Runs task(context, i) for each i below `count`, on as many threads as are worth starting, or on
 * the caller's if none will start. */
void workers_run(void (*task)(void *context, size_t i), void *context, size_t count);

#endif
