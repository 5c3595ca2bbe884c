/* One kernel's source and its place in the cache. */
#ifndef STREW_RUNTIME_JIT_KERNEL_H
#define STREW_RUNTIME_JIT_KERNEL_H

#include "cache/cache.h"
#include "runtime/jit/nvrtc/compile.h"

struct kernel {
    const struct kernel_spec *spec;
    struct jit_target target;
    struct source source;
    char label[608]; /* "gather ELEMENT=f32 for sm_90" */
    char *key;
};

/* Release `kernel` even after a failure. */
strew_status kernel_init(struct kernel *kernel, const struct kernel_spec *spec,
                         struct jit_target target, const struct settings *settings);
void kernel_release(struct kernel *kernel);

/* The same source for another architecture. */
strew_status kernel_retarget(struct kernel *kernel, int sm, const struct settings *settings);

/* Writes its source into dump_dir. A failure is only logged. */
void kernel_dump(const struct kernel *kernel, const struct settings *settings);

/* Takes code that the driver can load. From the writable folder it takes only that of the NVRTC
 * with this fingerprint, unless it is NULL. */
bool kernel_fetch(const struct kernel *kernel, const struct cache *cache, const char *fingerprint,
                  struct kernel_image *image);

/* How a kernel was compiled. */
struct provenance {
    int version;
    const char *fingerprint;
    bool ptx;
};

bool kernel_store(const struct kernel *kernel, const struct cache *cache,
                  struct provenance provenance, const struct kernel_image *image);

#endif
