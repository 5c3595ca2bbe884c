/* The values of all settings, as plain data that is copied by assignment. */
#ifndef STREW_RUNTIME_SETTINGS_SETTINGS_H
#define STREW_RUNTIME_SETTINGS_SETTINGS_H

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

/* Every field after `hooks` has a row, under the same name, in the table in settings.c. */
struct settings {
    struct hooks hooks;
    strew_log_level log;
    bool cache;                     /* false: neither read nor write any folder */
    char cache_dir[PATH_MAX];       /* empty: no writable folder */
    char cache_read_dirs[PATH_MAX]; /* separated by colons */
    int64_t cache_max_bytes;        /* 0: no bound */
    int64_t cache_max_entries;      /* 0: no bound */
    int64_t cache_wait_ms;
    bool cache_only;
    char template_dir[PATH_MAX];  /* empty: the built-in templates alone */
    char dump_dir[PATH_MAX];      /* empty: no dumps */
    char manifest_file[PATH_MAX]; /* empty: record no problems */
    char nvrtc_options[512];      /* separated by single spaces */
    char cuda_library[PATH_MAX];  /* empty: the system's */
    char nvrtc_library[PATH_MAX]; /* empty: search for it */
    char strategy[32];            /* of the GPU; empty: choose */
    char cpu_strategy[32];        /* empty: choose */
    bool deterministic;
    bool nvtx;               /* show labelled calls to a profiler */
    bool check_pointers;     /* refuse memory that the GPU cannot reach */
    bool cpu_huge_pages;     /* advise them for large new outputs */
    bool cpu_always_split;   /* even the smallest work, among all threads */
    bool wide_offsets;       /* use 64-bit kernels even where 32 bits would do */
    bool cooperative_launch; /* run a kernel's phases in one launch */
    int64_t block_threads;   /* 0: the strategy's choice */
    int64_t compile_threads; /* 0: all in the affinity mask */
    int64_t cpu_threads;     /* 0: all in the affinity mask */
    int64_t scratch_limit;   /* in bytes; 0: none */
};

void settings_default(struct settings *settings);

/* Empty if there is neither an XDG_CACHE_HOME nor a HOME. */
void settings_default_cache_dir(char path[PATH_MAX]);

/* Changes one setting of a live runtime, and refuses those that are fixed at creation. */
strew_status settings_change(struct settings *settings, const char *name, const char *value);

__attribute__((format(printf, 3, 4))) void log_line(const struct settings *settings,
                                                    strew_log_level level, const char *format, ...);

#endif
