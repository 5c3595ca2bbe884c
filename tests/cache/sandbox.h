/* Files and processes for tests of the cache and of what uses it. Any failure aborts. */
#ifndef STREW_TESTS_CACHE_SANDBOX_H
#define STREW_TESTS_CACHE_SANDBOX_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Makes a new, empty folder the working folder and HOME, and unsets STREW_* and XDG_*. */
void sandbox_enter(void);
void sandbox_leave(void);

/* Absolute paths: of `name` in the sandbox, and of a file of the test's own data. Each lasts until
 * the sandbox is left. */
const char *sandbox_path(const char *name);
const char *sandbox_data_path(const char *name);

void file_save(const char *path, const void *bytes, size_t size);
void file_save_text(const char *path, const char *text);

/* With a NUL after it. `size` may be NULL. Release it with free(). */
char *file_load(const char *path, size_t *size);

void file_backdate(const char *path, int seconds);
mode_t file_mode(const char *path);

struct matches {
    size_t count, bytes;
    char first[PATH_MAX];
};

/* The files that a glob(3) pattern matches. */
struct matches files_match(const char *pattern);

/* Runs `body` in a forked process, which exits with 0 if it returns true. */
pid_t child_start(bool (*body)(int number), int number);
bool child_succeeded(pid_t child);
void child_kill(pid_t child);

/* Starts `count` of them at the same moment, and says whether all succeeded. */
bool children_race(bool (*body)(int number), int count);

#endif
