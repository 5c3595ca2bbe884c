/* A kernel's source: a few generated lines, and the templates that they reach. */
#ifndef STREW_RUNTIME_JIT_SOURCE_SOURCE_H
#define STREW_RUNTIME_JIT_SOURCE_SOURCE_H

#include "runtime/base/text.h"
#include "runtime/jit/source/spec.h"

enum { SOURCE_MOST_TEMPLATES = 64 };

struct source {
    char *main;
    int count;
    const char *names[SOURCE_MOST_TEMPLATES];
    const char *texts[SOURCE_MOST_TEMPLATES];
    char *owned[SOURCE_MOST_TEMPLATES]; /* the name and text of one that was read from a file */
};

/* Files in `folder`, unless that is empty, override the built-in templates.
 * Release `source` even after a failure. */
strew_status source_gather(const struct kernel_spec *spec, const char *folder,
                           struct source *source);
void source_release(struct source *source);

/* Appends it as one file, with each template in the place of its first #include. */
void source_flatten(const struct source *source, struct text *text);

#endif
