/* Threads that last for one batch of compiles. */
#ifndef STREW_RUNTIME_JIT_WORKERS_H
#define STREW_RUNTIME_JIT_WORKERS_H

#include <stdbool.h>
#include <stddef.h>

/* Runs task(context, i) for each i below `count`, on threads with stacks of that size: at `most`
 * so many, or for 0 one on each processor. Returns false, having run none, if no thread starts. */
bool workers_run(void (*task)(void *context, size_t i), void *context, size_t count, size_t most,
                 size_t stack_bytes);

#endif
