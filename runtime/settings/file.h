/* INI files as people and their editors save them. */
#ifndef STREW_RUNTIME_SETTINGS_FILE_H
#define STREW_RUNTIME_SETTINGS_FILE_H

#include <stddef.h>

#include "strew/status.h"

/* `origin` is "FILE:LINE". */
typedef strew_status settings_pair_fn(void *user, const char *name, const char *value,
                                      const char *origin);

/* Calls `take` for each `name = value`. The first failure ends it, and gains the file and line. */
strew_status settings_file_read(const char *path, settings_pair_fn *take, void *user);

/* The same for a file's bytes. */
strew_status settings_file_parse(const char *path, const void *bytes, size_t size,
                                 settings_pair_fn *take, void *user);

#endif
