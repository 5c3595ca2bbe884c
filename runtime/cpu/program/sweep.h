/* One run of a program: cutting its domain into chunks, and sharing those among threads. */
#ifndef STREW_RUNTIME_CPU_PROGRAM_SWEEP_H
#define STREW_RUNTIME_CPU_PROGRAM_SWEEP_H

#include "runtime/cpu/program/machine.h"

int64_t sweep_workspace_bytes(const struct code *code, int workers);

/* `workspace` is aligned to a cache line. Returns the first bad index, or one without an operand.
 */
struct bad_index sweep_run(const struct code *code, struct team team, int workers,
                           const int64_t *words, char *workspace);

#endif
