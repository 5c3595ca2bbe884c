/* Modules and launches. A cubin is a shared object with one kernel, and PTX is that in hex. */
#include <dlfcn.h>
#include <elf.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/host_driver/driver.h"
#include "tests/host_driver/fibres.h"
#include "tests/support/rng.h"

enum { SHARED_WITHOUT_OPT_IN = 48 << 10, MAX_PARAMETER_BYTES = 4096, PARAMETER_ALIGNMENT = 16 };

/* Its handle serves for its function too. */
struct CUmod_st {
    struct object object;
    int file; /* stays open, so that no other module gets its name while it is loaded */
    void *library;
    struct host_kernel *kernel;
    int static_shared;
    int max_dynamic_shared;
};

static void module_finish(void *object) {
    CUmodule module = object;
    if (module->library)
        dlclose(module->library);
    close(module->file);
}

static void write_ptx(int file, const char *hex) {
    size_t size = strlen(hex) / 2;
    unsigned char *bytes = require_memory(size, 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    REQUIRE(write(file, bytes, size) == (ssize_t)size, "cannot write a module");
    free(bytes);
}

static void write_cubin(int file, const void *image) {
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    size_t size = header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;
    REQUIRE(write(file, image, size) == (ssize_t)size, "cannot write a module");
}

/* ASan's gaps between the arrays do not count. */
static int measure_static_shared(const struct host_kernel *kernel) {
    int (*is_poisoned)(const void *) = dlsym(RTLD_DEFAULT, "__asan_address_is_poisoned");
    int bytes = 0;
    for (const unsigned char *at = kernel->static_shared_start; at < kernel->static_shared_end;
         at++)
        bytes += !is_poisoned || !is_poisoned(at);
    /* Nor do the padding of the section and a flag that ASan keeps there. */
    return bytes / 16 * 16;
}

static CUresult module_open(CUmodule module, const void *image) {
    bool is_ptx = strncmp(image, ELFMAG, SELFMAG) != 0;
    if (is_ptx)
        write_ptx(module->file, image);
    else
        write_cubin(module->file, image);
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", module->file);
    module->library = dlopen(path, RTLD_NOW);
    module->kernel = module->library ? dlsym(module->library, "host_kernel") : NULL;
    if (!module->kernel) {
        (void)fprintf(stderr, "host driver: %s\n", dlerror());
        return CUDA_ERROR_INVALID_IMAGE;
    }
    int sm = host_control.card.sm;
    if (module->kernel->sm > sm || (!is_ptx && module->kernel->sm / 10 != sm / 10))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    module->static_shared = measure_static_shared(module->kernel);
    module->max_dynamic_shared = SHARED_WITHOUT_OPT_IN - module->static_shared;
    return module->max_dynamic_shared >= 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult host_module_load(CUmodule *loaded, const void *image) {
    ENTER(CALL_IN_CONTEXT);
    streams_drain();
    CUmodule module = object_create(OBJECT_MODULE, sizeof *module, module_finish);
    module->file = memfd_create("kernel", MFD_CLOEXEC);
    CUresult result = module_open(module, image);
    if (result == CUDA_SUCCESS)
        *loaded = module;
    else
        object_destroy(module);
    return result;
}

CUresult host_module_unload(CUmodule module) {
    ENTER(CALL_IN_CONTEXT | CALL_RELEASES);
    streams_drain();
    REQUIRE(object_is(module, OBJECT_MODULE), "%p is no module", (void *)module);
    object_destroy(module);
    return entry.result;
}

CUresult host_module_get_function(CUfunction *function, CUmodule module, const char *name) {
    ENTER(CALL_IN_CONTEXT);
    if (!object_is(module, OBJECT_MODULE))
        return CUDA_ERROR_INVALID_HANDLE;
    if (strcmp(name, module->kernel->name) != 0)
        return CUDA_ERROR_NOT_FOUND;
    *function = (CUfunction)module;
    return CUDA_SUCCESS;
}

CUresult host_function_get_attribute(int *value, CUfunction_attribute attribute,
                                     CUfunction function) {
    ENTER(CALL_IN_CONTEXT);
    CUmodule module = (CUmodule)function;
    if (!object_is(module, OBJECT_MODULE))
        return CUDA_ERROR_INVALID_HANDLE;
    if (attribute != CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
        return CUDA_ERROR_INVALID_VALUE;
    *value = (int)module->static_shared;
    return CUDA_SUCCESS;
}

CUresult host_function_set_attribute(CUfunction function, CUfunction_attribute attribute,
                                     int value) {
    ENTER(CALL_IN_CONTEXT);
    CUmodule module = (CUmodule)function;
    if (!object_is(module, OBJECT_MODULE))
        return CUDA_ERROR_INVALID_HANDLE;
    if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        return CUDA_SUCCESS;
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value < 0 ||
        value > host_control.card.shared_per_block - module->static_shared)
        return CUDA_ERROR_INVALID_VALUE;
    module->max_dynamic_shared = value;
    return CUDA_SUCCESS;
}

struct launch {
    struct work work;
    uint64_t module_serial;
    struct grid grid;
    size_t offsets[HOST_MAX_PARAMETERS];
    _Alignas(PARAMETER_ALIGNMENT) unsigned char parameters[MAX_PARAMETER_BYTES];
};

static bool run_launch(const struct work *work) {
    struct launch *launch = (struct launch *)work;
    CUmodule module = object_by_serial(launch->module_serial);
    REQUIRE(module, "a graph runs a kernel that was unloaded");
    void *parameters[HOST_MAX_PARAMETERS];
    for (int i = 0; i < HOST_MAX_PARAMETERS; i++)
        parameters[i] = launch->parameters + launch->offsets[i];
    host_control.seed = rng_next(&(struct rng){host_control.seed});
    fibres_run(module->kernel, launch->grid, parameters, host_control.seed);
    return true;
}

static bool copy_parameters(struct launch *launch, const struct host_kernel *kernel, void **from) {
    size_t offset = 0;
    for (int i = 0; i < kernel->parameter_count; i++) {
        size_t size = kernel->parameter_sizes[i];
        if (offset + size > MAX_PARAMETER_BYTES)
            return false;
        memcpy(launch->parameters + offset, from[i], size);
        launch->offsets[i] = offset;
        offset += (size + PARAMETER_ALIGNMENT - 1) / PARAMETER_ALIGNMENT * PARAMETER_ALIGNMENT;
    }
    return true;
}

static bool grid_fits(CUmodule module, struct grid grid) {
    return grid.blocks > 0 && grid.blocks <= INT_MAX && grid.threads > 0 &&
           grid.threads <= HOST_MAX_THREADS &&
           grid.threads <= (unsigned)module->kernel->max_threads &&
           grid.dynamic_shared <= (unsigned)module->max_dynamic_shared;
}

CUresult host_launch(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                     unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                     CUstream handle, void **parameters, void **extra) {
    ENTER(CALL_IN_CONTEXT);
    REQUIRE(grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1 && !extra,
            "the host driver runs one-dimensional launches only");
    CUmodule module = (CUmodule)function;
    CUstream stream = stream_find(handle);
    if (!object_is(module, OBJECT_MODULE) || !stream ||
        module->object.context !=
            (stream->object.context ? stream->object.context : context_current()))
        return CUDA_ERROR_INVALID_HANDLE;
    struct launch launch = {.work = {.size = sizeof launch, .run = run_launch},
                            .module_serial = module->object.serial,
                            .grid = {grid_x, block_x, shared}};
    if (!grid_fits(module, launch.grid) || !copy_parameters(&launch, module->kernel, parameters))
        return CUDA_ERROR_INVALID_VALUE;
    return stream_submit(handle, &launch.work);
}

/* Blocks run one at a time, so the card holds no more than one. */
CUresult host_launch_together(CUfunction function, unsigned grid_x, unsigned grid_y,
                              unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                              unsigned shared, CUstream handle, void **parameters) {
    if (grid_x > 1)
        return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    return host_launch(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, handle,
                       parameters, NULL);
}
