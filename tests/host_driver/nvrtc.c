/* The part of NVRTC's interface that strew uses. Parameters are named as in nvrtc.h. */
#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

#include <string.h>

#include "tests/host_driver/compiler.h"
#include "tests/host_driver/driver.h"

#define FAIL_IF_STRUCK()                                                                           \
    if (call_is_struck(__func__))                                                                  \
    return NVRTC_ERROR_INTERNAL_ERROR

static const int ARCHITECTURES[] = {75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121};

struct _nvrtcProgram {
    struct blob object;
    struct blob log;
    bool is_virtual; /* compiled for compute_NN, which gives PTX and no cubin */
    int file_count;
    struct source_file files[];
};

static int count_architectures(void) {
    int count = 0;
    for (size_t i = 0; i < sizeof ARCHITECTURES / sizeof *ARCHITECTURES; i++)
        count += ARCHITECTURES[i] <= host_control.nvrtc_highest_sm;
    return count;
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
    FAIL_IF_STRUCK();
    *major = host_control.nvrtc_version / 1000;
    *minor = host_control.nvrtc_version % 1000 / 10;
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) {
    if (result == NVRTC_ERROR_COMPILATION)
        return "NVRTC_ERROR_COMPILATION";
    return result == NVRTC_ERROR_INVALID_OPTION ? "NVRTC_ERROR_INVALID_OPTION"
                                                : "NVRTC_ERROR_INTERNAL_ERROR";
}

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs) {
    FAIL_IF_STRUCK();
    *numArchs = count_architectures();
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs) {
    FAIL_IF_STRUCK();
    memcpy(supportedArchs, ARCHITECTURES, count_architectures() * sizeof *supportedArchs);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name,
                               int numHeaders, const char *const *headers,
                               const char *const *includeNames) {
    FAIL_IF_STRUCK();
    (void)name;
    nvrtcProgram program =
        require_memory(1, sizeof *program + (1 + numHeaders) * sizeof *program->files);
    program->file_count = 1 + numHeaders;
    program->files[0].text = strdup(src);
    for (int i = 0; i < numHeaders; i++)
        program->files[1 + i] = (struct source_file){strdup(includeNames[i]), strdup(headers[i])};
    *prog = program;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog) {
    nvrtcProgram program = *prog;
    if (!program)
        return NVRTC_ERROR_INVALID_PROGRAM;
    for (int i = 0; i < program->file_count; i++) {
        free(program->files[i].name);
        free(program->files[i].text);
    }
    free(program->object.bytes);
    free(program->log.bytes);
    free(program);
    *prog = NULL;
    FAIL_IF_STRUCK();
    return NVRTC_SUCCESS;
}

/* The architecture that an option names, if it is supported, else 0. */
static int parse_architecture(const char *option) {
    const char *digits = strrchr(option, '_');
    int sm = digits ? (int)strtol(digits + 1, NULL, 10) : 0;
    for (int i = 0; i < count_architectures(); i++)
        if (ARCHITECTURES[i] == sm)
            return sm;
    return 0;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options) {
    FAIL_IF_STRUCK();
    int sm = 0;
    for (int i = 0; i < numOptions; i++) {
        if (strstr(options[i], "-arch")) {
            sm = parse_architecture(options[i]);
            prog->is_virtual = strstr(options[i], "compute_") != NULL;
        }
    }
    if (sm == 0)
        return NVRTC_ERROR_INVALID_OPTION;
    return compiler_build(prog->files, prog->file_count, sm, &prog->object, &prog->log)
               ? NVRTC_SUCCESS
               : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet) {
    FAIL_IF_STRUCK();
    *logSizeRet = prog->log.size + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log) {
    FAIL_IF_STRUCK();
    memcpy(log, prog->log.bytes ? prog->log.bytes : "", prog->log.size + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet) {
    FAIL_IF_STRUCK();
    *cubinSizeRet = prog->is_virtual ? 0 : prog->object.size;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin) {
    FAIL_IF_STRUCK();
    if (!prog->is_virtual)
        memcpy(cubin, prog->object.bytes, prog->object.size);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t *ptxSizeRet) {
    FAIL_IF_STRUCK();
    *ptxSizeRet = 2 * prog->object.size + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char *ptx) {
    FAIL_IF_STRUCK();
    for (size_t i = 0; i < prog->object.size; i++)
        (void)snprintf(ptx + 2 * i, 3, "%02x", (unsigned char)prog->object.bytes[i]);
    return NVRTC_SUCCESS;
}
