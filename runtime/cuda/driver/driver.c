#include "runtime/cuda/driver/driver.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#include "runtime/base/error.h"

static strew_status find_function(PFN_cuGetProcAddress_v12000 get_address, const char *symbol,
                                  int version, void *field) {
    void *address = NULL;
    CUresult result =
        get_address(symbol, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL);
    if (result != CUDA_SUCCESS || !address)
        return FAIL(STREW_ERROR_NO_DEVICE, "the CUDA driver lacks %s; upgrade it", symbol);
    memcpy(field, &address, sizeof address);
    return STREW_OK;
}

strew_status driver_open(const char *path, struct driver *driver) {
    path = path[0] ? path : "libcuda.so.1";
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return FAIL(
            STREW_ERROR_NO_DEVICE,
            "there is no CUDA driver (%s); install one, or name it in the cuda_library setting",
            dlerror());
    PFN_cuGetProcAddress_v12000 get_address =
        (PFN_cuGetProcAddress_v12000)dlsym(library, "cuGetProcAddress_v2");
    if (!get_address)
        return FAIL(STREW_ERROR_NO_DEVICE,
                    "%s is no driver for CUDA 12 or later; upgrade it, or name another in the "
                    "cuda_library setting",
                    path);
#define X(field, symbol, version) TRY(find_function(get_address, #symbol, version, &driver->field));
    DRIVER_FUNCTIONS(X)
#undef X
    if (DRIVER(driver, init, 0) != STREW_OK)
        return FAIL(STREW_ERROR_NO_DEVICE, "the CUDA driver has no usable device: %s",
                    strew_last_error());
    TRY(DRIVER(driver, get_version, &driver->version));
    enum { FIRST_WITH_GREEN_CONTEXTS = 12040 };
    return driver->version < FIRST_WITH_GREEN_CONTEXTS
               ? STREW_OK
               : find_function(get_address, "cuStreamGetGreenCtx", FIRST_WITH_GREEN_CONTEXTS,
                               &driver->stream_get_green_context);
}

/* After one of these, every call in the context fails until the process ends. */
static bool is_sticky(CUresult result) {
    /* The headers of CUDA 12.0 have no names for these. */
    enum { CONTAINED = 226, TENSOR_MEMORY_LEAK = 721 };
    switch ((int)result) {
    case CONTAINED:
    case TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_DEINITIALIZED:
        return true;
    default:
        return false;
    }
}

static const char *symbol_of(const char *field) {
#define X(name, symbol, version)                                                                   \
    if (strcmp(field, #name) == 0)                                                                 \
        return #symbol;
    DRIVER_FUNCTIONS(X)
#undef X
    return field;
}

strew_status driver_fail(const struct driver *driver, CUresult result, const char *what) {
    const char *name = NULL;
    if (driver->get_error_name(result, &name) != CUDA_SUCCESS || !name)
        name = "an unknown error";
    what = symbol_of(what);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return FAIL(STREW_ERROR_MEMORY, "out of device memory in %s", what);
    if (is_sticky(result))
        return FAIL(STREW_ERROR_CONTEXT_LOST,
                    "%s found the CUDA context dead, perhaps from earlier work in it: %s (%d); "
                    "only a new process can use the device",
                    what, name, (int)result);
    return FAIL(STREW_ERROR_DRIVER, "%s failed with %s (%d)", what, name, (int)result);
}
