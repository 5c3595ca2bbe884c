/* A program as CUDA, for the templates of kernel_templates/formula. */
#ifndef STREW_RUNTIME_CUDA_PROGRAM_GENERATE_H
#define STREW_RUNTIME_CUDA_PROGRAM_GENERATE_H

#include "runtime/jit/source/spec.h"
#include "runtime/problem/program.h"

/* The same with the kernels that serve all sizes and alignments, for when no other is to be had. */
static inline struct program program_made_general(struct program program) {
    program.lanes = 1;
    program.is_wide = true;
    return program;
}

/* A second kernel takes long groups, if there can be any. */
static inline int program_kernel_count(const struct program *program) {
    return program->entries > RUN ? 2 : 1;
}

/* Of one of those. Release its `formula` with free(). */
strew_status program_spec(const struct program *program, int kernel, struct kernel_spec *spec);

/* At least the size of its struct Totals. */
size_t program_totals_bytes(const struct program *program);

/* The columns that a thread takes. */
int program_pack(const struct program *program);

unsigned program_resident_threads(const struct program *program);
bool program_adds(const struct program *program);

#endif
