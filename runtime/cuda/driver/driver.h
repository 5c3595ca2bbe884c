/* The Driver API functions that strew uses, found in libcuda at run time. */
#ifndef STREW_RUNTIME_CUDA_DRIVER_DRIVER_H
#define STREW_RUNTIME_CUDA_DRIVER_DRIVER_H

#include <cuda.h>
#include <cudaTypedefs.h>

#include "strew/status.h"

/* Field, symbol, and the CUDA version of its signature. The versions are pinned because
 * cuGetProcAddress hands out changed signatures under old names. */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(init, cuInit, 2000)                                                                          \
    X(get_version, cuDriverGetVersion, 2020)                                                       \
    X(get_error_name, cuGetErrorName, 6000)                                                        \
    X(device_get_count, cuDeviceGetCount, 2000)                                                    \
    X(device_get, cuDeviceGet, 2000)                                                               \
    X(device_get_name, cuDeviceGetName, 2000)                                                      \
    X(device_get_attribute, cuDeviceGetAttribute, 2000)                                            \
    X(primary_context_retain, cuDevicePrimaryCtxRetain, 7000)                                      \
    X(primary_context_release, cuDevicePrimaryCtxRelease, 11000)                                   \
    X(context_get_current, cuCtxGetCurrent, 4000)                                                  \
    X(context_get_device, cuCtxGetDevice, 2000)                                                    \
    X(context_get_id, cuCtxGetId, 12000)                                                           \
    X(context_push, cuCtxPushCurrent, 4000)                                                        \
    X(context_pop, cuCtxPopCurrent, 4000)                                                          \
    X(context_sync, cuCtxSynchronize, 2000)                                                        \
    X(module_load, cuModuleLoadData, 2000)                                                         \
    X(module_unload, cuModuleUnload, 2000)                                                         \
    X(module_get_function, cuModuleGetFunction, 2000)                                              \
    X(function_get_attribute, cuFuncGetAttribute, 2020)                                            \
    X(function_set_attribute, cuFuncSetAttribute, 9000)                                            \
    X(launch, cuLaunchKernel, 4000)                                                                \
    X(launch_together, cuLaunchCooperativeKernel, 9000)                                            \
    X(mem_alloc, cuMemAlloc, 3020)                                                                 \
    X(mem_free, cuMemFree, 3020)                                                                   \
    X(mem_host_alloc, cuMemHostAlloc, 2020)                                                        \
    X(mem_free_host, cuMemFreeHost, 2000)                                                          \
    X(memcpy_async, cuMemcpyAsync, 4000)                                                           \
    X(memset_async, cuMemsetD8Async, 3020)                                                         \
    X(pointer_get_attribute, cuPointerGetAttribute, 4000)                                          \
    X(stream_create, cuStreamCreate, 2000)                                                         \
    X(stream_destroy, cuStreamDestroy, 4000)                                                       \
    X(stream_sync, cuStreamSynchronize, 2000)                                                      \
    X(stream_query, cuStreamQuery, 2000)                                                           \
    X(stream_get_context, cuStreamGetCtx, 9020)                                                    \
    X(stream_wait_event, cuStreamWaitEvent, 3020)                                                  \
    X(stream_get_capture_info, cuStreamGetCaptureInfo, 11030)                                      \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, 10010)                             \
    X(event_create, cuEventCreate, 2000)                                                           \
    X(event_destroy, cuEventDestroy, 4000)                                                         \
    X(event_record, cuEventRecord, 2000)                                                           \
    X(event_query, cuEventQuery, 2000)                                                             \
    X(user_object_create, cuUserObjectCreate, 11030)                                               \
    X(user_object_release, cuUserObjectRelease, 11030)                                             \
    X(graph_retain_user_object, cuGraphRetainUserObject, 11030)

struct driver {
#define X(field, symbol, version) PFN_##symbol##_v##version field;
    DRIVER_FUNCTIONS(X)
#undef X
    /* NULL in a driver without green contexts. Older headers lack its type too. */
    CUresult (*stream_get_green_context)(CUstream stream, void **green);
    int version;
};

/* Addresses are unified, so the two forms hold the same bits. */
static inline CUdeviceptr address_of(const void *pointer) {
    return (CUdeviceptr)pointer;
}

static inline void *pointer_from(CUdeviceptr address) {
    return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

/* Opens and initialises the library at `path`, or the system's if that is empty. It stays open:
 * a driver has threads of its own. Functions come from its `cuGetProcAddress_v2`. */
strew_status driver_open(const char *path, struct driver *driver);

/* Turns a failure of `what` into a status and a message. */
strew_status driver_fail(const struct driver *driver, CUresult result, const char *what);

static inline strew_status driver_check(const struct driver *driver, CUresult result,
                                        const char *what) {
    return result == CUDA_SUCCESS ? STREW_OK : driver_fail(driver, result, what);
}

/* DRIVER(cu, stream_sync, stream) calls that function and gives a strew_status. */
#define DRIVER(driver, field, ...) driver_check(driver, (driver)->field(__VA_ARGS__), #field)

#endif
