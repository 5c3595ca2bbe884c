#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "api/call/require.h"
#include "api/runtime/config.h"
#include "api/runtime/doubts.h"
#include "api/runtime/runtime.h"
#include "runtime/base/error.h"
#include "runtime/base/lock.h"
#include "runtime/labels/nvtx.h"
#include "runtime/spelling/nearest.h"

struct snapshot {
    struct settings settings;
    atomic_size_t references;
};

/* The number in a name such as "cuda:1" or "sm_90", or -1. */
static int number_after(const char *prefix, const char *name) {
    size_t length = strlen(prefix);
    if (strncmp(name, prefix, length) != 0 || !isdigit((unsigned char)name[length]))
        return -1;
    char *end = NULL;
    long number = strtol(name + length, &end, 10);
    return *end == '\0' && number <= INT16_MAX ? (int)number : -1;
}

static strew_status open_device(const char *name, strew_runtime *runtime) {
    const struct settings *settings = &runtime->snapshot->settings;
    struct counters *counters = &runtime->counters;
    int ordinal = number_after("cuda:", name);
    int sm = number_after("sm_", name);
    struct nearest nearest = {.word = name};
    if (nearest_matches(&nearest, "cpu"))
        return cpu_device_create(settings, counters, &runtime->device);
    if (nearest_matches(&nearest, "cuda") || ordinal >= 0)
        return cuda_device_create(ordinal, settings, counters, &runtime->device);
    if (sm >= 0)
        return cuda_target_create(sm, counters, &runtime->device);
    if (!nearest_matches(&nearest, "auto"))
        return REFUSE(
            "\"%.64s\" is not a device: use cpu, cuda, cuda:N, auto, or a target such as sm_90%s",
            name, nearest_hint(&nearest));

    strew_status status = cuda_device_create(-1, settings, counters, &runtime->device);
    if (status != STREW_ERROR_NO_DEVICE)
        return status;
    log_line(settings, STREW_LOG_INFO, "using the CPU: %s", strew_last_error());
    return cpu_device_create(settings, counters, &runtime->device);
}

/* It may load the profiler's library, so the library lock must not be held. */
static bool shows_ranges(const struct settings *settings) {
    return settings->nvtx && nvtx_attach();
}

strew_status strew_runtime_create(const char *device, const strew_config *config,
                                  strew_runtime **runtime) {
    REQUIRE(runtime);
    *runtime = NULL;
    REQUIRE(device);
    strew_runtime *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    made->snapshot = malloc(sizeof *made->snapshot);
    strew_status status =
        made->snapshot ? config_settings(config, &made->snapshot->settings) : FAIL_NO_MEMORY();
    if (status == STREW_OK)
        status = open_device(device, made);
    if (status != STREW_OK) {
        free(made->snapshot);
        free(made);
        return status;
    }
    doubt_folders(&made->snapshot->settings);
    doubt_idle_strategy(&made->snapshot->settings, made->device);
    made->shows_ranges = shows_ranges(&made->snapshot->settings);
    made->references = 1;
    made->snapshot->references = 1;
    made->hooks = made->snapshot->settings.hooks;
    *runtime = made;
    return STREW_OK;
}

strew_runtime *runtime_retain(strew_runtime *runtime) {
    runtime->references++;
    return runtime;
}

void strew_runtime_destroy(strew_runtime *runtime) {
    if (!runtime || --runtime->references > 0)
        return;
    runtime->device->backend->device_destroy(runtime->device);
    settings_release(&runtime->snapshot->settings);
    free(runtime);
}

const char *strew_runtime_device(const strew_runtime *runtime) {
    return runtime ? runtime->device->name : "";
}

const char *strew_runtime_description(const strew_runtime *runtime) {
    return runtime ? runtime->device->description : "";
}

strew_status strew_runtime_sync(strew_runtime *runtime) {
    REQUIRE(runtime);
    struct device *device = runtime->device;
    return device->backend->device_sync ? device->backend->device_sync(device) : STREW_OK;
}

const struct settings *runtime_hold_settings(strew_runtime *runtime) {
    library_lock();
    struct snapshot *snapshot = runtime->snapshot;
    snapshot->references++;
    library_unlock();
    return &snapshot->settings;
}

void settings_release(const struct settings *settings) {
    struct snapshot *snapshot = (struct snapshot *)settings;
    if (--snapshot->references == 0)
        free(snapshot);
}

/* Fails if another thread has changed the settings since `seen` was held. */
static bool replace_settings(strew_runtime *runtime, const struct settings *seen,
                             struct snapshot *changed) {
    bool will_show_ranges = shows_ranges(&changed->settings);
    library_lock();
    bool is_current = seen == &runtime->snapshot->settings;
    if (is_current) {
        runtime->snapshot->references--; /* never the last: the caller holds one */
        runtime->snapshot = changed;
        runtime->shows_ranges = will_show_ranges;
        runtime->generation++;
    }
    library_unlock();
    return is_current;
}

strew_status strew_runtime_set(strew_runtime *runtime, const char *name, const char *value) {
    REQUIRE(runtime);
    REQUIRE(name);
    REQUIRE(value);
    struct snapshot *changed = malloc(sizeof *changed);
    if (!changed)
        return FAIL_NO_MEMORY();
    changed->references = 1;
    strew_status status = STREW_OK;
    for (bool is_done = false; !is_done;) {
        const struct settings *seen = runtime_hold_settings(runtime);
        changed->settings = *seen;
        status = settings_change(&changed->settings, name, value);
        if (status == STREW_OK)
            doubt_idle_strategy(&changed->settings, runtime->device);
        is_done = status != STREW_OK || replace_settings(runtime, seen, changed);
        settings_release(seen);
    }
    if (status != STREW_OK)
        free(changed);
    return status;
}

const char *strew_counter_name(size_t i) {
    static const char *const names[] = {
#define X(constant, name) [constant] = (name),
        COUNTERS(X)
#undef X
    };
    return i < COUNTER_COUNT ? names[i] : NULL;
}

strew_status strew_runtime_counter(const strew_runtime *runtime, const char *name,
                                   uint64_t *value) {
    REQUIRE(runtime);
    REQUIRE(name);
    REQUIRE(value);
    struct nearest nearest = {.word = name};
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        if (nearest_matches(&nearest, strew_counter_name(i))) {
            *value = runtime->counters.values[i];
            return STREW_OK;
        }
    }
    return REFUSE("there is no counter \"%.64s\"%s", name,
                  *nearest_hint(&nearest) ? nearest_hint(&nearest)
                                          : "; strew_counter_name lists them");
}

strew_status strew_alloc(strew_runtime *runtime, size_t bytes, void **memory) {
    REQUIRE(memory);
    *memory = NULL;
    REQUIRE(runtime);
    return bytes ? runtime->device->backend->alloc(runtime->device, bytes, memory) : STREW_OK;
}

void strew_free(strew_runtime *runtime, void *memory) {
    if (runtime && memory)
        runtime->device->backend->free(runtime->device, memory);
}
