/* What stands behind a runtime's handle. */
#ifndef STREW_API_RUNTIME_RUNTIME_H
#define STREW_API_RUNTIME_RUNTIME_H

#include <stdatomic.h>

#include "runtime/problem/backend.h"
#include "strew.h"

struct strew_runtime {
    atomic_size_t references; /* the caller's, and one for each stream, plan and groups */
    struct device *device;
    struct counters counters;
    struct hooks hooks;
    /* Rises with each change of a setting, so that direct calls make new plans. */
    _Atomic uint64_t generation;
    atomic_bool shows_ranges;  /* `nvtx` is on, and a profiler listens */
    struct snapshot *snapshot; /* of the settings; replaced under the library lock */
};

strew_runtime *runtime_retain(strew_runtime *runtime);

/* The settings as they are now. Later changes leave them be, until they are released. */
const struct settings *runtime_hold_settings(strew_runtime *runtime);
void settings_release(const struct settings *settings);

#endif
