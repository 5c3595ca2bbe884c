/* The values of all settings, as plain data that is copied by assignment. */
#ifndef STREW_RUNTIME_SETTINGS_H
#define STREW_RUNTIME_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "strew/config.h"

/* The host program's callbacks. They are fixed when a runtime is created. */
struct hooks {
    strew_log_fn *log;
    void *log_user;
    strew_acquire_fn *acquire;
    strew_release_fn *release;
    void *allocator_user;
    strew_parallel_for_fn *parallel_for;
    void *parallel_for_user;
};

struct settings {
    struct hooks hooks;
    strew_log_level log;
    char cache_dir[PATH_MAX];
    char cuda_library[PATH_MAX];  /* empty: the system's */
    char nvrtc_library[PATH_MAX]; /* empty: search for it */
    char strategy[32];            /* of the GPU; empty: choose */
    char cpu_strategy[32];        /* empty: choose */
    bool deterministic;
    bool check_pointers;   /* refuse memory that the GPU cannot reach */
    bool wide_offsets;     /* use 64-bit kernels even where 32 bits would do */
    int64_t block_threads; /* 0: the strategy's choice */
    int64_t cpu_threads;   /* 0: all in the affinity mask */
    int64_t scratch_limit; /* in bytes; 0: none */
};

/* Changes one setting of a live runtime, and refuses those that are fixed at creation. */
strew_status settings_change(struct settings *settings, const char *name, const char *value);

__attribute__((format(printf, 3, 4))) void log_line(const struct settings *settings,
                                                    strew_log_level level, const char *format, ...);

#endif
