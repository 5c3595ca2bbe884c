/* A CPU runtime, and a sum of rows whose exact result is known. */
#ifndef STREW_TESTS_CPU_FIXTURE_H
#define STREW_TESTS_CPU_FIXTURE_H

#include "strew.h"
#include "tests/support/require.h"

struct cpu {
    strew_runtime *runtime;
    strew_stream *stream;
};

/* A config that reads neither the user's file nor the environment. */
strew_config *cpu_config(int threads);

/* Destroys the config. */
struct cpu cpu_open_with(strew_config *config);
struct cpu cpu_open(int threads);
void cpu_close(struct cpu cpu);
void cpu_set(struct cpu cpu, const char *name, const char *value);

/* Forces a strategy, or with "" none, on all threads however small the call. */
void cpu_force(struct cpu cpu, const char *strategy);

/* A host's pool that has one thread. Raises the size_t at `most_tasks`, if given, to `count`. */
void run_backwards(void *most_tasks, strew_task_fn *task, void *context, size_t count);

/* out[index[e]] += updates[e] on zeros. The updates are small integers, so any order is exact. */
struct sum {
    int64_t out_shape[2];
    int64_t updates_shape[2];
    float *out;
    float *updates;
    float *expected;
    int64_t *index;
};

/* Half of the entries go to one place. */
struct sum sum_create(int64_t places, int64_t entries, int64_t width);
void sum_destroy(struct sum *sum);

/* Poisons `out` first. */
strew_status sum_run(const struct sum *sum, strew_stream *stream, bool deterministic);
bool sum_is_right(const struct sum *sum, strew_stream *stream);

#endif
