#include "runtime/cuda/driver/kernels.h"

#include <stdlib.h>

#include "runtime/base/error.h"
#include "runtime/base/lock.h"

struct loaded_kernel {
    struct loaded_kernel *next;
    uint64_t hash;
    struct kernel_spec spec;
    CUmodule module;
    CUfunction function;
};

/* Needs the library lock. */
static struct loaded_kernel *find(struct cuda_device *device, const struct kernel_spec *spec) {
    uint64_t hash = spec_hash(spec);
    struct loaded_kernel *kernel = device->kernels;
    while (kernel && (kernel->hash != hash || !spec_equal(&kernel->spec, spec)))
        kernel = kernel->next;
    return kernel;
}

static void unload(struct cuda_device *device, struct loaded_kernel *kernel) {
    struct context_scope scope;
    if (kernel->module && context_enter_relaxed(device, &scope) == STREW_OK) {
        device->driver.module_unload(kernel->module);
        context_leave(&scope, STREW_OK);
    }
    free(kernel);
}

struct jit_target kernels_target(const struct cuda_device *device) {
    return (struct jit_target){device->gpu.sm, device->driver.version};
}

/* The checksum held, so the entry is as it was stored, but this driver cannot run it. */
static bool is_refused_image(CUresult result) {
    return result == CUDA_ERROR_INVALID_IMAGE || result == CUDA_ERROR_NO_BINARY_FOR_GPU ||
           result == CUDA_ERROR_INVALID_PTX || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
           result == CUDA_ERROR_INVALID_SOURCE;
}

static strew_status load_module(struct cuda_device *device, const struct settings *settings,
                                struct loaded_kernel *kernel, const struct kernel_image *image) {
    const struct driver *driver = &device->driver;
    CUresult result = driver->module_load(&kernel->module, image->bytes);
    if (image->from_cache && is_refused_image(result)) {
        struct kernel_image fresh;
        kernel->module = NULL;
        TRY(jit_build(device->jit, settings, kernels_target(device), JIT_RECOMPILE, &kernel->spec,
                      1, &fresh));
        result = driver->module_load(&kernel->module, fresh.bytes);
        free(fresh.bytes);
    }
    if (result != CUDA_SUCCESS) {
        kernel->module = NULL;
        return driver_fail(driver, result, "module_load");
    }
    return DRIVER(driver, module_get_function, &kernel->function, kernel->module,
                  spec_entry_point(&kernel->spec).chars);
}

static strew_status load(struct cuda_device *device, const struct settings *settings,
                         struct loaded_kernel *kernel, const struct kernel_image *image) {
    if (!device->context)
        return STREW_OK;
    struct context_scope scope;
    TRY(context_enter_relaxed(device, &scope));
    return context_leave(&scope, load_module(device, settings, kernel, image));
}

static strew_status add(struct cuda_device *device, const struct settings *settings,
                        const struct kernel_spec *spec, const struct kernel_image *image) {
    struct loaded_kernel *kernel = malloc(sizeof *kernel);
    if (!kernel)
        return FAIL_NO_MEMORY();
    *kernel = (struct loaded_kernel){.hash = spec_hash(spec), .spec = *spec};
    /* Unlocked, since a load can wait for running kernels. Another thread may win meanwhile. */
    strew_status status = load(device, settings, kernel, image);
    library_lock();
    bool is_kept = status == STREW_OK && !find(device, spec);
    if (is_kept) {
        kernel->next = device->kernels;
        device->kernels = kernel;
        counters_add(device->base.counters, COUNTER_KERNELS_LOADED, 1);
    }
    library_unlock();
    if (!is_kept)
        unload(device, kernel);
    return status;
}

/* Returns how many are not loaded, and lists those. */
static int look_up(struct cuda_device *device, const struct kernel_spec *specs, int count,
                   CUfunction *functions, struct kernel_spec *missing) {
    int missing_count = 0;
    library_lock();
    for (int i = 0; i < count; i++) {
        const struct loaded_kernel *kernel = find(device, &specs[i]);
        if (kernel)
            functions[i] = kernel->function;
        else
            missing[missing_count++] = specs[i];
    }
    library_unlock();
    return missing_count;
}

strew_status kernels_get(struct cuda_device *device, const struct settings *settings,
                         const struct kernel_spec *specs, int count, CUfunction *functions) {
    struct kernel_spec missing[MAX_KERNELS];
    struct kernel_image images[MAX_KERNELS];
    int missing_count = look_up(device, specs, count, functions, missing);
    if (missing_count == 0)
        return STREW_OK;
    TRY(jit_build(device->jit, settings, kernels_target(device), JIT_CACHED_OR_COMPILE, missing,
                  (size_t)missing_count, images));
    strew_status status = STREW_OK;
    for (int i = 0; i < missing_count; i++) {
        if (status == STREW_OK)
            status = add(device, settings, &missing[i], &images[i]);
        free(images[i].bytes);
    }
    look_up(device, specs, count, functions, missing);
    return status;
}

bool kernels_are_out_of_reach(struct cuda_device *device, const struct settings *settings,
                              strew_status status) {
    return (status == STREW_ERROR_NOT_CACHED || status == STREW_ERROR_COMPILER) &&
           !jit_can_compile(device->jit, settings, kernels_target(device));
}

strew_status kernels_allow_shared(struct cuda_device *device, CUfunction function) {
    if (!function)
        return STREW_OK;
    struct context_scope scope;
    TRY(context_enter(device, &scope));
    int taken = 0;
    strew_status status = DRIVER(scope.driver, function_get_attribute, &taken,
                                 CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
    if (status == STREW_OK)
        status = DRIVER(scope.driver, function_set_attribute, function,
                        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                        device->gpu.shared_per_block - taken);
    return context_leave(&scope, status);
}

void kernels_unload(struct cuda_device *device) {
    while (device->kernels) {
        struct loaded_kernel *kernel = device->kernels;
        device->kernels = kernel->next;
        unload(device, kernel);
    }
}
