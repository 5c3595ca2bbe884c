#include "benchmarks/bare_launch.h"

#include <cuda.h>
#include <dlfcn.h>
#include <err.h>

static const char empty_kernel[] = ".version 7.0\n"
                                   ".target sm_75\n"
                                   ".address_size 64\n"
                                   ".visible .entry nothing() { ret; }\n";

static void *driver;
static __typeof__(cuLaunchKernel) *launch;
static CUfunction function;

static void *find(const char *name) {
    void *symbol = dlsym(driver, name);
    if (!symbol)
        errx(1, "the CUDA driver has no %s", name);
    return symbol;
}

static void require(CUresult result, const char *name) {
    if (result != CUDA_SUCCESS)
        errx(1, "%s failed with error %d", name, (int)result);
}

/* None of the functions used here has a second version under another name. */
#define CALL(name, ...) require(((__typeof__(name) *)find(#name))(__VA_ARGS__), #name)

void bare_launch_prepare(void) {
    CUdevice device = 0;
    CUcontext context = NULL;
    CUmodule module = NULL;
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        errx(1, "%s", dlerror());
    CALL(cuInit, 0);
    CALL(cuDeviceGet, &device, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoadData, &module, empty_kernel);
    CALL(cuModuleGetFunction, &function, module, "nothing");
    launch = (__typeof__(launch))find("cuLaunchKernel");
}

void bare_launch(void *cuda_stream) {
    require(launch(function, 1, 1, 1, 32, 1, 1, 0, cuda_stream, NULL, NULL), "cuLaunchKernel");
}
