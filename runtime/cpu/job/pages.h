/* Mapping a new output in huge pages.
 *
 * A large output often comes straight from the system, with no memory behind it yet. Faulting it in
 * 4 KB at a time takes several times as long as writing it. */
#ifndef STREW_RUNTIME_CPU_JOB_PAGES_H
#define STREW_RUNTIME_CPU_JOB_PAGES_H

#include "runtime/cpu/job/job.h"

enum { HUGE_PAGE_BYTES = 2 << 20 };

/* The bytes of `out` if a run writes all of them and they have no gaps, else 0. */
int64_t pages_written(const struct problem *problem, const struct recipe *recipe);

/* Changes no value, and leaves alone memory that has been used before. */
void pages_prepare(struct job *job, bool is_written_in_order);

#endif
