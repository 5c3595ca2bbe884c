/* Finding NVRTC's file and telling it from others without loading it, which takes up to 100 ms. */
#ifndef STREW_RUNTIME_JIT_NVRTC_LOCATE_H
#define STREW_RUNTIME_JIT_NVRTC_LOCATE_H

#include <limits.h>

#include "cache/cache.h"
#include "strew/status.h"

struct nvrtc_file {
    char path[PATH_MAX];
    char fingerprint[CACHE_DIGEST_SIZE]; /* the same for every copy of one build */
};

/* `wanted` is the nvrtc_library setting. With none, a version that the driver can follow is
 * preferred. STREW_ERROR_COMPILER means that there is no such file. */
strew_status nvrtc_locate(const char *wanted, int driver_version, struct nvrtc_file *file);

#endif
