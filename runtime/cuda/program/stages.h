/* The load of a pass over groups, in two stages. One thread *finds* what depends on the entry
 * alone, such as the place that its index names. Every thread that has a pack of the group then
 * goes on from that. */
#ifndef STREW_RUNTIME_CUDA_PROGRAM_STAGES_H
#define STREW_RUNTIME_CUDA_PROGRAM_STAGES_H

#include "runtime/problem/program.h"

enum { IN_FIND = 1, IN_LOAD = 2, IS_FOUND = 4 /* it passes from the one to the other */ };

/* Sets those bits for each term. Without groups, the whole load is IN_LOAD. */
void stages_divide(const struct program *program, unsigned char *stages);

#endif
