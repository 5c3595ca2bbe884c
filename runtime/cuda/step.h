/* A problem with its strategy chosen and its kernels loaded. */
#ifndef STREW_RUNTIME_CUDA_STEP_H
#define STREW_RUNTIME_CUDA_STEP_H

#include "runtime/problem/backend.h"

strew_status cuda_step_create(struct device *device, const struct problem *problem,
                              struct terms terms, struct step **step);
void cuda_step_destroy(struct step *step);
strew_status cuda_step_explain(const struct step *base, const struct settings *settings,
                               bool with_source, struct text *text);
strew_status cuda_step_run(const struct step *step, struct queue *queue,
                           const struct problem *problem, const struct buffers *buffers);
void cuda_expect_passes(struct device *device, const struct passes *passes,
                        const struct settings *settings);

#endif
