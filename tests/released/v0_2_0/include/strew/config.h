/* Settings by name. They change how work is done, never what a result means.
 * docs/settings.md lists them. One thread at a time may use a config. */
#ifndef STREW_CONFIG_H
#define STREW_CONFIG_H

#include <stddef.h>

#include "status.h"

typedef struct strew_config strew_config;

/* Flags of strew_config_create. */
enum {
    STREW_CONFIG_NO_FILE = 1,       /* do not read the user's settings file */
    STREW_CONFIG_NO_ENVIRONMENT = 2 /* do not read the STREW_* variables */
};

/* Starts from the defaults, then the settings file, then the environment. The file is the one that
 * STREW_CONFIG names, else strew/settings.ini under $XDG_CONFIG_HOME or ~/.config if it exists. */
STREW_API strew_status strew_config_create(unsigned flags, strew_config **config);
STREW_API void strew_config_destroy(strew_config *config);

/* Overrides the file and the environment. A refused value changes nothing. */
STREW_API strew_status strew_config_set(strew_config *config, const char *name, const char *value);

/* Reads an INI file. It overrides earlier files, but neither the environment nor strew_config_set.
 * A refused file changes nothing. */
STREW_API strew_status strew_config_load(strew_config *config, const char *path);

/* A setting's value as strew_config_set takes it, and its origin: "default", "FILE:LINE", the name
 * of a variable, or "code". Either pointer may be NULL. The strings last until `config` changes. */
STREW_API strew_status strew_config_get(const strew_config *config, const char *name,
                                        const char **value, const char **origin);

/* The name of the i-th setting and one line about it, or NULL past the last. */
STREW_API const char *strew_setting_name(size_t i);
STREW_API const char *strew_setting_help(size_t i);

typedef enum strew_log_level {
    STREW_LOG_OFF = 0,
    STREW_LOG_WARNING = 1,
    STREW_LOG_INFO = 2,
    STREW_LOG_DEBUG = 3
} strew_log_level;

/* May be called from any thread. `line` has no newline. */
typedef void strew_log_fn(void *user, strew_log_level level, const char *line);

/* Sends the lines that the `log` setting lets through to `log` instead of stderr. */
STREW_API void strew_config_set_logger(strew_config *config, strew_log_fn *log, void *user);

/* Scratch memory from the host program's allocator. `cuda_stream` is NULL on the CPU. Memory must
 * be aligned to 16 bytes, and NULL means that there is none. It is released as soon as the work
 * that uses it has been queued, so the allocator must be ordered by stream. */
typedef void *strew_acquire_fn(void *user, size_t bytes, void *cuda_stream);
typedef void strew_release_fn(void *user, void *memory, size_t bytes, void *cuda_stream);

STREW_API void strew_config_set_allocator(strew_config *config, strew_acquire_fn *acquire,
                                          strew_release_fn *release, void *user);

/* Runs task(context, i) for each i below `count`, in any order and on any threads, and returns
 * when all have finished. Tasks never wait for each other. */
typedef void strew_task_fn(void *context, size_t i);
typedef void strew_parallel_for_fn(void *user, strew_task_fn *task, void *context, size_t count);

/* Makes the CPU back end use the host program's threads instead of starting its own. */
STREW_API void strew_config_set_parallel_for(strew_config *config,
                                             strew_parallel_for_fn *parallel_for, void *user);

#endif
