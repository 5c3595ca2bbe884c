/* Ranges on a profiler's timeline, through NVTX. */
#ifndef STREW_RUNTIME_LABELS_NVTX_H
#define STREW_RUNTIME_LABELS_NVTX_H

#include <stdbool.h>

/* Whether a profiler takes ranges. The first call loads its library, which then stays. */
bool nvtx_attach(void);

/* Only once that was true. Ranges nest within a thread. */
void nvtx_push(const char *name);
void nvtx_pop(void);

#endif
