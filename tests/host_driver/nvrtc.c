/* The part of NVRTC's interface that strew uses. */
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

struct _nvrtcProgram { /* NOLINT(bugprone-reserved-identifier,cert-dcl*): nvrtc.h names it */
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

nvrtcResult nvrtcGetNumSupportedArchs(int *count) {
    FAIL_IF_STRUCK();
    *count = count_architectures();
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *architectures) {
    FAIL_IF_STRUCK();
    memcpy(architectures, ARCHITECTURES, count_architectures() * sizeof *architectures);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *created, const char *source, const char *name,
                               int header_count, const char *const *headers,
                               const char *const *header_names) {
    FAIL_IF_STRUCK();
    (void)name;
    nvrtcProgram program =
        require_memory(1, sizeof *program + (1 + header_count) * sizeof *program->files);
    program->file_count = 1 + header_count;
    program->files[0].text = strdup(source);
    for (int i = 0; i < header_count; i++)
        program->files[1 + i] = (struct source_file){strdup(header_names[i]), strdup(headers[i])};
    *created = program;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *destroyed) {
    nvrtcProgram program = *destroyed;
    if (!program)
        return NVRTC_ERROR_INVALID_PROGRAM;
    for (int i = 0; i < program->file_count; i++) {
        free(program->files[i].name);
        free(program->files[i].text);
    }
    free(program->object.bytes);
    free(program->log.bytes);
    free(program);
    *destroyed = NULL;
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

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int option_count,
                                const char *const *options) {
    FAIL_IF_STRUCK();
    int sm = 0;
    for (int i = 0; i < option_count; i++) {
        if (strstr(options[i], "-arch")) {
            sm = parse_architecture(options[i]);
            program->is_virtual = strstr(options[i], "compute_") != NULL;
        }
    }
    if (sm == 0)
        return NVRTC_ERROR_INVALID_OPTION;
    return compiler_build(program->files, program->file_count, sm, &program->object, &program->log)
               ? NVRTC_SUCCESS
               : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size) {
    FAIL_IF_STRUCK();
    *size = program->log.size + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
    FAIL_IF_STRUCK();
    memcpy(log, program->log.bytes ? program->log.bytes : "", program->log.size + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
    FAIL_IF_STRUCK();
    *size = program->is_virtual ? 0 : program->object.size;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin) {
    FAIL_IF_STRUCK();
    if (!program->is_virtual)
        memcpy(cubin, program->object.bytes, program->object.size);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *size) {
    FAIL_IF_STRUCK();
    *size = 2 * program->object.size + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *ptx) {
    FAIL_IF_STRUCK();
    for (size_t i = 0; i < program->object.size; i++)
        (void)snprintf(ptx + 2 * i, 3, "%02x", (unsigned char)program->object.bytes[i]);
    return NVRTC_SUCCESS;
}
