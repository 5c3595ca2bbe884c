#include "runtime/jit/nvrtc/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/error.h"

enum { OLDEST_VERSION = 12000 };

strew_status nvrtc_check(const struct nvrtc *nvrtc, nvrtcResult result, const char *function) {
    if (result == NVRTC_SUCCESS)
        return STREW_OK;
    return FAIL(result == NVRTC_ERROR_OUT_OF_MEMORY ? STREW_ERROR_MEMORY : STREW_ERROR_COMPILER,
                "%s failed: %s", function, nvrtc->nvrtcGetErrorString(result));
}

static strew_status functions_find(void *library, const char *path, struct nvrtc *nvrtc) {
#define X(name)                                                                                    \
    if (!(nvrtc->name = (__typeof__(name) *)dlsym(library, #name)))                                \
        return FAIL(STREW_ERROR_COMPILER, "%s has no %s; strew needs NVRTC 12 or later", path,     \
                    #name);
    NVRTC_FUNCTIONS(X)
#undef X
    return STREW_OK;
}

static strew_status abilities_read(const char *path, struct nvrtc *nvrtc) {
    int major, minor;
    TRY(NVRTC_CALL(nvrtc, nvrtcVersion, &major, &minor));
    nvrtc->version = 1000 * major + 10 * minor;
    if (nvrtc->version < OLDEST_VERSION)
        return FAIL(STREW_ERROR_COMPILER, "%s is NVRTC %d.%d; strew needs 12 or later", path, major,
                    minor);
    TRY(NVRTC_CALL(nvrtc, nvrtcGetNumSupportedArchs, &nvrtc->architecture_count));
    if (nvrtc->architecture_count < 1 || nvrtc->architecture_count > NVRTC_MOST_ARCHITECTURES)
        return FAIL(STREW_ERROR_COMPILER, "%s claims to know %d architectures", path,
                    nvrtc->architecture_count);
    return NVRTC_CALL(nvrtc, nvrtcGetSupportedArchs, nvrtc->architectures);
}

static bool builtins_load_beside(const char *path, int version) {
    const char *slash = strrchr(path, '/');
    char builtins[PATH_MAX + 64];
    snprintf(builtins, sizeof builtins, "%.*slibnvrtc-builtins.so.%d.%d",
             slash ? (int)(slash + 1 - path) : 0, path, VERSION_PARTS(version));
    void *library = dlopen(builtins, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (library)
        dlclose(library);
    return library != NULL;
}

/* NVRTC opens its builtins by bare name, which fails off the loader's path unless they are already
 * loaded. If they are not beside it, its own search may still succeed. */
static void builtins_load(const char *path, int version) {
    char real[PATH_MAX];
    if (!builtins_load_beside(path, version) && realpath(path, real))
        builtins_load_beside(real, version);
}

strew_status nvrtc_load(const char *path, struct nvrtc *nvrtc) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return FAIL(STREW_ERROR_COMPILER, "cannot load NVRTC: %s", dlerror());
    strew_status status = functions_find(library, path, nvrtc);
    dlclose(library);
    TRY(status);
    TRY(abilities_read(path, nvrtc));
    builtins_load(path, nvrtc->version);
    return STREW_OK;
}
