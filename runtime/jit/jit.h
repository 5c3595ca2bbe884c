/* From a kernel spec to code that the driver can load, through the disk cache and NVRTC. */
#ifndef STREW_RUNTIME_JIT_JIT_H
#define STREW_RUNTIME_JIT_JIT_H

#include <stdbool.h>
#include <stddef.h>

#include "runtime/base/counters.h"
#include "runtime/base/text.h"
#include "runtime/jit/source/spec.h"
#include "runtime/settings/settings.h"

enum jit_mode {
    JIT_CACHED_OR_COMPILE,
    JIT_RECOMPILE, /* the driver refused the cached image: compile it again and replace it */
    JIT_STORE, /* as the first, but it is an error if the disk does not take what was compiled */
    JIT_LOOK,  /* compile and count nothing: the image of a kernel that is not cached is empty */
};

/* Any number of threads. Its calls' settings may differ, but only in live ones. */
struct jit;

/* Opens neither NVRTC nor any file yet. `counters` must outlive it. */
strew_status jit_create(struct counters *counters, struct jit **jit);
void jit_destroy(struct jit *jit);

/* Fills `images`, compiling side by side those that are not cached. On failure it fills none.
 * STREW_ERROR_NOT_CACHED means that one is missing and the settings forbid compiling;
 * STREW_ERROR_COMPILER, that NVRTC is missing, too old or failed. */
strew_status jit_build(struct jit *jit, const struct settings *settings, struct jit_target target,
                       enum jit_mode mode, const struct kernel_spec *specs, size_t count,
                       struct kernel_image *images);

/* Tells a kernel that NVRTC refused from one that it never saw. Keeps the last error's message. */
bool jit_can_compile(struct jit *jit, const struct settings *settings, struct jit_target target);

/* Appends the generated source, with the templates that it includes. */
strew_status jit_source(const struct settings *settings, const struct kernel_spec *spec,
                        struct text *text);

#endif
