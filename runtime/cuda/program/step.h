/* A formula's fused pass as a step: one kernel, and its launches. */
#ifndef STREW_RUNTIME_CUDA_PROGRAM_STEP_H
#define STREW_RUNTIME_CUDA_PROGRAM_STEP_H

#include "runtime/problem/backend.h"

strew_status cuda_program_create(struct device *device, const struct program *program,
                                 struct terms terms, struct step **step);
void cuda_program_destroy(struct step *step);
strew_status cuda_program_explain(const struct step *base, const struct settings *settings,
                                  bool with_source, struct text *text);
strew_status cuda_program_run(const struct step *step, struct queue *queue, const int64_t *words,
                              void *workspace);

#endif
