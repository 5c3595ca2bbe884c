/* The NVRTC library, loaded at run time. */
#ifndef STREW_RUNTIME_JIT_NVRTC_LIBRARY_H
#define STREW_RUNTIME_JIT_NVRTC_LIBRARY_H

#include <nvrtc.h>

#include "strew/status.h"

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcVersion)                                                                                \
    X(nvrtcGetErrorString)                                                                         \
    X(nvrtcGetNumSupportedArchs)                                                                   \
    X(nvrtcGetSupportedArchs)                                                                      \
    X(nvrtcCreateProgram)                                                                          \
    X(nvrtcDestroyProgram)                                                                         \
    X(nvrtcCompileProgram)                                                                         \
    X(nvrtcGetProgramLogSize)                                                                      \
    X(nvrtcGetProgramLog)                                                                          \
    X(nvrtcGetCUBINSize)                                                                           \
    X(nvrtcGetCUBIN)                                                                               \
    X(nvrtcGetPTXSize)                                                                             \
    X(nvrtcGetPTX)

enum { NVRTC_MOST_ARCHITECTURES = 128 };

struct nvrtc {
    int version; /* as the driver counts: 12040 for 12.4 */
    int architectures[NVRTC_MOST_ARCHITECTURES];
    int architecture_count;
#define X(name) __typeof__(name) *name;
    NVRTC_FUNCTIONS(X)
#undef X
};

/* The arguments for "%d.%d". */
#define VERSION_PARTS(version) (version) / 1000, (version) % 1000 / 10

/* It stays loaded until the process ends: NVRTC is slow to load and does not unload cleanly. */
strew_status nvrtc_load(const char *path, struct nvrtc *nvrtc);

strew_status nvrtc_check(const struct nvrtc *nvrtc, nvrtcResult result, const char *function);

#define NVRTC_CALL(nvrtc, function, ...)                                                           \
    nvrtc_check(nvrtc, (nvrtc)->function(__VA_ARGS__), #function)

#endif
