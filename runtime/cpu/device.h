/* The CPU's side of the back end's structs. */
#ifndef STREW_RUNTIME_CPU_DEVICE_H
#define STREW_RUNTIME_CPU_DEVICE_H

#include "runtime/base/bad_index.h"
#include "runtime/cpu/job/job.h"
#include "runtime/problem/backend.h"

struct cpu_device {
    struct device base;
    const struct loops *loops;
    struct pool *pool; /* NULL if the host program brought its own */
    struct team team;
};

struct cpu_queue {
    struct queue base;
    void *scratch;
    size_t scratch_size;
    bool has_bad_index;
    struct bad_index bad_index;
};

/* The threads that the settings and the calling thread's affinity mask allow. */
int cpu_threads(const struct settings *settings);

/* At least `bytes` of the queue's own memory, valid until the next call. */
strew_status cpu_queue_scratch(struct queue *base, size_t bytes, void **scratch);

/* Keeps the first bad index of the earliest call that has one. */
void cpu_queue_note_bad(struct cpu_queue *queue, struct bad_index bad);

/* The step and program functions of struct backend. */
strew_status cpu_step_create(struct device *device, const struct problem *problem,
                             struct terms terms, struct step **step);
void cpu_step_destroy(struct step *step);
strew_status cpu_step_explain(const struct step *step, const struct settings *settings,
                              bool with_source, struct text *text);
strew_status cpu_step_run(const struct step *base, struct queue *queue,
                          const struct problem *problem, const struct buffers *buffers);
strew_status cpu_program_create(struct device *device, const struct program *program,
                                struct terms terms, struct step **step);
void cpu_program_destroy(struct step *step);
strew_status cpu_program_explain(const struct step *step, const struct settings *settings,
                                 bool with_source, struct text *text);
strew_status cpu_program_run(const struct step *step, struct queue *queue, const int64_t *words,
                             void *workspace);

#endif
