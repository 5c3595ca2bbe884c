/* From a kernel spec to code that the driver can load, through the disk cache and NVRTC. */
#ifndef STREW_RUNTIME_JIT_JIT_H
#define STREW_RUNTIME_JIT_JIT_H

#include <stdbool.h>
#include <stddef.h>

#include "runtime/counters.h"
#include "runtime/settings.h"
#include "runtime/text.h"

/* The generated source is any reducer, then a #define for each of `defines`, then
 * `#define KERNEL strew_<name>`, then `#include "<name>.cu"`. The first two fields tell kernels
 * apart. The others may be NULL, and are read only while a kernel is built. */
struct kernel_spec {
    const char *name;         /* of the template; a static string */
    char defines[512];        /* "ELEMENT=f32 REDUCE=Sum RANK=2"; no value holds a space */
    const char *reducer;      /* the source of a custom reduction */
    const char *reducer_type; /* its T, as C++ spells it */
    const char *problem;      /* for a failure to name */
};

struct jit_target {
    int sm;             /* 90 for sm_90 */
    int driver_version; /* as cuDriverGetVersion gives it; 0 if there is no driver */
};

/* A cubin, or PTX with its final NUL. Release `bytes` with free(). */
struct kernel_image {
    void *bytes;
    size_t size;
    bool from_cache;
};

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
