/* What stands behind the public handles. */
#ifndef STREW_API_HANDLES_H
#define STREW_API_HANDLES_H

#include <stdatomic.h>

#include "api/plan_table.h"
#include "api/view.h"
#include "runtime/backend.h"
#include "strew.h"

struct strew_runtime {
    atomic_size_t references; /* the caller's, and one for each stream, plan and groups */
    struct device *device;
    struct counters counters;
    struct hooks hooks;
    /* Rises with each change of a setting, so that direct calls make new plans. */
    _Atomic uint64_t generation;
    struct snapshot *snapshot; /* of the settings; replaced under the library lock */
};

struct strew_stream {
    strew_runtime *runtime;
    struct queue *queue;
    struct plan_table plans;
};

struct strew_groups {
    strew_plan *build; /* holds the runtime */
    void *memory;
    struct groups arrays;
    struct shape index_shape; /* of the latest build */
    int64_t entries;
    int64_t destinations;
    int64_t offset_count;
    strew_tensor offsets;
    strew_tensor order;
};

strew_runtime *runtime_retain(strew_runtime *runtime);

/* The settings as they are now. Later changes leave them be, until they are released. */
const struct settings *runtime_hold_settings(strew_runtime *runtime);
void settings_release(const struct settings *settings);
void runtime_copy_settings(strew_runtime *runtime, struct settings *settings);

/* Refuses a NULL argument of a public function. */
#define REQUIRE(argument)                                                                          \
    do {                                                                                           \
        if (!(argument))                                                                           \
            return FAIL(STREW_ERROR_ARGUMENT, "%s: %s is NULL", __func__, #argument);              \
    } while (0)

#endif
