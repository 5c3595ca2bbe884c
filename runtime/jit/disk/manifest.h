/* A file of the problems that programs have met, one to a line, for `strew compile` to read. */
#ifndef STREW_RUNTIME_JIT_DISK_MANIFEST_H
#define STREW_RUNTIME_JIT_DISK_MANIFEST_H

#include "runtime/settings/settings.h"

/* Adds `line` to manifest_file unless it is there. Any number of threads and processes may do so at
 * once. A failure is only logged. */
void manifest_add(const struct settings *settings, const char *line);

#endif
