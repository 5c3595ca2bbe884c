#include "tests/support/rig.h"

#include <dlfcn.h>
#include <string.h>

#include "tests/support/folder.h"
#include "tests/support/require.h"

const char *rig_name(enum rig_kind kind) {
    return (const char *[]){[RIG_CPU] = "cpu", [RIG_HOST] = "host", [RIG_GPU] = "gpu"}[kind];
}

const char *rig_driver_path(enum rig_kind kind) {
    return kind == RIG_HOST ? "tests/host_driver/libhost_driver.so" : "libcuda.so.1";
}

bool rig_switch_is_on(const char *variable) {
    const char *value = getenv(variable);
    return value && strcmp(value, "1") == 0;
}

double rig_number(const char *variable, double otherwise) {
    const char *text = getenv(variable);
    if (!text || !*text)
        return otherwise;
    char *end = NULL;
    double value = strtod(text, &end);
    REQUIRE(*end == '\0' && value > 0, "%s=%s is not a positive number", variable, text);
    return value;
}

double rig_test_scale(void) {
    return rig_switch_is_on("STREW_TEST_LONG") ? 16 : rig_number("STREW_TEST_SCALE", 1);
}

void rig_use_empty_cache(struct rig *rig) {
    if (rig->owns_cache_dir)
        return;
    folder_create(rig->cache_dir);
    rig->owns_cache_dir = true;
    REQUIRE_OK(strew_config_set(rig->config, "cache_dir", rig->cache_dir));
}

/* Under Bazel the tests of one program share their kernels. */
static void choose_cache(struct rig *rig) {
    const char *shared = getenv("TEST_TMPDIR");
    if (!shared) {
        rig_use_empty_cache(rig);
        return;
    }
    (void)snprintf(rig->cache_dir, sizeof rig->cache_dir, "%s/%s", shared, rig_name(rig->kind));
    REQUIRE_OK(strew_config_set(rig->config, "cache_dir", rig->cache_dir));
}

static void choose_host_driver(struct rig *rig) {
    const char *path = rig_driver_path(RIG_HOST);
    void *library = dlopen(path, RTLD_NOW);
    REQUIRE(library, "%s", dlerror());
    rig->host = dlsym(library, "host_control");
    REQUIRE(rig->host, "%s", dlerror());
    REQUIRE_OK(strew_config_set(rig->config, "cuda_library", path));
    REQUIRE_OK(strew_config_set(rig->config, "nvrtc_library", path));
}

void rig_configure(struct rig *rig, enum rig_kind kind) {
    *rig = (struct rig){.kind = kind};
    REQUIRE_OK(strew_config_create(STREW_CONFIG_NO_FILE, &rig->config));
    choose_cache(rig);
    if (kind == RIG_HOST)
        choose_host_driver(rig);
}

bool rig_start(struct rig *rig) {
    strew_status status =
        strew_runtime_create(rig->kind == RIG_CPU ? "cpu" : "cuda", rig->config, &rig->runtime);
    if (status == STREW_ERROR_NO_DEVICE && rig->kind == RIG_GPU &&
        !rig_switch_is_on("STREW_TEST_REQUIRE_GPU")) {
        rig_close(rig);
        return false;
    }
    REQUIRE_OK(status);
    REQUIRE_OK(strew_stream_create(rig->runtime, &rig->stream));
    return true;
}

bool rig_open(struct rig *rig, enum rig_kind kind) {
    rig_configure(rig, kind);
    return rig_start(rig);
}

void rig_close(struct rig *rig) {
    strew_stream_destroy(rig->stream);
    strew_runtime_destroy(rig->runtime);
    strew_config_destroy(rig->config);
    if (rig->owns_cache_dir)
        folder_remove(rig->cache_dir);
    if (rig->host) {
        const char *leak = rig->host->find_leak();
        REQUIRE(!leak, "the host driver still holds a %s", leak);
    }
    *rig = (struct rig){0};
}

uint64_t rig_counter(const struct rig *rig, const char *name) {
    uint64_t value = 0;
    REQUIRE_OK(strew_runtime_counter(rig->runtime, name, &value));
    return value;
}

void *rig_upload(const struct rig *rig, const void *host, size_t bytes) {
    void *device = NULL;
    REQUIRE_OK(strew_alloc(rig->runtime, bytes, &device));
    REQUIRE_OK(strew_copy(rig->stream, device, host, bytes));
    REQUIRE_OK(strew_stream_sync(rig->stream));
    return device;
}

void rig_download(const struct rig *rig, void *host, const void *device, size_t bytes) {
    REQUIRE_OK(strew_copy(rig->stream, host, device, bytes));
    REQUIRE_OK(strew_stream_sync(rig->stream));
}
