#include "runtime/jit/nvrtc/compile.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/error.h"
#include "runtime/base/lock.h"

bool driver_follows(int driver_version, int nvrtc_version, bool ptx) {
    if (driver_version == 0)
        return true;
    return ptx ? driver_version >= nvrtc_version : driver_version / 1000 >= nvrtc_version / 1000;
}

/* NVIDIA's systems on a chip, whose numbers lie among those of the cards. */
static bool is_embedded(int sm) {
    return sm == 87 || sm == 88 || sm == 101 || sm == 110;
}

bool cubin_runs_on(int cubin_sm, int sm) {
    return cubin_sm == sm || (cubin_sm < sm && cubin_sm / 10 == sm / 10 && !is_embedded(cubin_sm) &&
                              !is_embedded(sm));
}

strew_status code_form_choose(const struct nvrtc *nvrtc, struct jit_target target,
                              struct code_form *form) {
    int best = 0;
    for (int i = 0; i < nvrtc->architecture_count; i++) {
        int sm = nvrtc->architectures[i];
        if (sm > best && (sm == target.sm || (sm < target.sm && !is_embedded(sm))))
            best = sm;
    }
    if (best == 0)
        return FAIL(STREW_ERROR_COMPILER,
                    "NVRTC %d.%d cannot compile for anything as old as sm_%d; use an older NVRTC",
                    VERSION_PARTS(nvrtc->version), target.sm);
    *form = (struct code_form){.sm = best, .ptx = !cubin_runs_on(best, target.sm)};
    if (form->ptx && target.driver_version == 0)
        return FAIL(STREW_ERROR_COMPILER, "NVRTC %d.%d does not know sm_%d; use a newer NVRTC",
                    VERSION_PARTS(nvrtc->version), target.sm);
    if (!driver_follows(target.driver_version, nvrtc->version, form->ptx))
        return FAIL(STREW_ERROR_COMPILER,
                    "the driver, for CUDA %d.%d, cannot load the %s that NVRTC %d.%d makes for "
                    "sm_%d; update the driver, or name another NVRTC in STREW_NVRTC_LIBRARY",
                    VERSION_PARTS(target.driver_version), form->ptx ? "PTX" : "code",
                    VERSION_PARTS(nvrtc->version), target.sm);
    return STREW_OK;
}

/* Options that leave the code as it is, each with the first version that knows it. */
static const struct {
    const char *option;
    int since;
} QUIET_OPTIONS[] = {
    {"--modify-stack-limit=false", 0}, /* it would call setrlimit; our threads bring their stacks */
    {"--no-source-include", 0},        /* it would read files of the working folder, unkeyed */
    {"--minimal", 12040},              /* skips the texture and device runtime declarations */
    {"--no-cache", 12090},             /* it would call cuInit, and keep a cache of its own */
};

enum { OPTIONS_SIZE = sizeof((struct settings *)0)->nvrtc_options + 256 };

struct options {
    char chars[OPTIONS_SIZE];
    const char *words[OPTIONS_SIZE / 2];
    int count;
};

static void options_make(int version, struct code_form form, const char *extra,
                         struct options *options) {
    snprintf(options->chars, sizeof options->chars, "--gpu-architecture=%s_%d %s %s",
             form.ptx ? "compute" : "sm", form.sm, COMPILE_OPTIONS, extra);
    options->count = 0;
    char *rest;
    for (char *word = strtok_r(options->chars, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        options->words[options->count++] = word;
    for (size_t i = 0; i < sizeof QUIET_OPTIONS / sizeof *QUIET_OPTIONS; i++)
        if (version >= QUIET_OPTIONS[i].since)
            options->words[options->count++] = QUIET_OPTIONS[i].option;
}

/* Some releases of NVRTC 12 change the process's locale. The last compile to end puts it back. */
static struct {
    int compiles;
    char name[1024];
} saved_locale;

static void locale_save(void) {
    library_lock();
    if (saved_locale.compiles++ == 0)
        snprintf(saved_locale.name, sizeof saved_locale.name, "%s", setlocale(LC_ALL, NULL));
    library_unlock();
}

static void locale_restore(void) {
    library_lock();
    if (--saved_locale.compiles == 0 && strcmp(saved_locale.name, setlocale(LC_ALL, NULL)) != 0)
        setlocale(LC_ALL, saved_locale.name);
    library_unlock();
}

/* NULL if it is empty or cannot be had. */
static char *log_fetch(const struct nvrtc *nvrtc, nvrtcProgram program) {
    size_t size;
    if (nvrtc->nvrtcGetProgramLogSize(program, &size) != NVRTC_SUCCESS || size <= 1)
        return NULL;
    char *log = malloc(size);
    if (log && nvrtc->nvrtcGetProgramLog(program, log) == NVRTC_SUCCESS)
        return log;
    free(log);
    return NULL;
}

static strew_status program_compile(const struct nvrtc *nvrtc, const struct settings *settings,
                                    nvrtcProgram program, const char *label,
                                    struct code_form form) {
    struct options options;
    options_make(nvrtc->version, form, settings->nvrtc_options, &options);
    locale_save();
    strew_status status =
        NVRTC_CALL(nvrtc, nvrtcCompileProgram, program, options.count, options.words);
    locale_restore();
    char *log = log_fetch(nvrtc, program);
    if (status != STREW_OK)
        error_set("NVRTC %d.%d did not compile %s: %s%s%s", VERSION_PARTS(nvrtc->version), label,
                  strew_last_error(), log ? "\n" : "", log ? log : "");
    else if (log)
        log_line(settings, STREW_LOG_INFO, "NVRTC on %s:\n%s", label, log);
    free(log);
    return status;
}

static strew_status image_fetch(const struct nvrtc *nvrtc, nvrtcProgram program, bool ptx,
                                struct kernel_image *image) {
    size_t size; /* of PTX, with its NUL */
    TRY(ptx ? NVRTC_CALL(nvrtc, nvrtcGetPTXSize, program, &size)
            : NVRTC_CALL(nvrtc, nvrtcGetCUBINSize, program, &size));
    if (size <= 1)
        return FAIL(STREW_ERROR_COMPILER, "NVRTC reported success but made no code");
    char *bytes = malloc(size);
    if (!bytes)
        return FAIL_NO_MEMORY();
    strew_status status = ptx ? NVRTC_CALL(nvrtc, nvrtcGetPTX, program, bytes)
                              : NVRTC_CALL(nvrtc, nvrtcGetCUBIN, program, bytes);
    if (status == STREW_OK)
        *image = (struct kernel_image){.bytes = bytes, .size = size};
    else
        free(bytes);
    return status;
}

strew_status source_compile(const struct nvrtc *nvrtc, const struct settings *settings,
                            const struct source *source, const char *label, struct code_form form,
                            struct kernel_image *image) {
    nvrtcProgram program;
    TRY(NVRTC_CALL(nvrtc, nvrtcCreateProgram, &program, source->main, "strew_kernel.cu",
                   source->count, source->texts, source->names));
    strew_status status = program_compile(nvrtc, settings, program, label, form);
    if (status == STREW_OK)
        status = image_fetch(nvrtc, program, form.ptx, image);
    nvrtc->nvrtcDestroyProgram(&program);
    return status;
}
