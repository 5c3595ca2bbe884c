/* One run of NVRTC. */
#ifndef STREW_RUNTIME_JIT_NVRTC_COMPILE_H
#define STREW_RUNTIME_JIT_NVRTC_COMPILE_H

#include "runtime/jit/nvrtc/library.h"
#include "runtime/jit/source/source.h"
#include "runtime/settings/settings.h"

/* The options that shape the code, and so belong in its key. Without fused multiply-adds, products
 * round before they are added, as on the CPU. */
#define COMPILE_OPTIONS "-std=c++17 -default-device --fmad=false"

struct code_form {
    int sm;
    bool ptx;
};

/* Whether a driver can load what that version of NVRTC makes. Version 0 stands for any driver. */
bool driver_follows(int driver_version, int nvrtc_version, bool ptx);

/* Later cards of a generation run an earlier one's cubins. Embedded chips share none. */
bool cubin_runs_on(int cubin_sm, int sm);

/* The newest cubin that the target runs, else PTX. */
strew_status code_form_choose(const struct nvrtc *nvrtc, struct jit_target target,
                              struct code_form *form);

/* `label` names the kernel in messages. */
strew_status source_compile(const struct nvrtc *nvrtc, const struct settings *settings,
                            const struct source *source, const char *label, struct code_form form,
                            struct kernel_image *image);

#endif
