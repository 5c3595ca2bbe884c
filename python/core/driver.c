#include "python/core/driver.h"

#include <dlfcn.h>

enum { SUCCESS = 0, STREAM_PER_THREAD = 2 };

static struct {
    bool is_loaded;
    int (*stream_get_context)(void *stream, void **context);
    int (*context_get_id)(void *context, unsigned long long *id);
    int (*stream_get_capture)(void *stream, int *status, unsigned long long *id, void *graph,
                              void *dependencies, size_t *dependency_count);
    int (*alloc_async)(void **memory, size_t bytes, void *stream);
    int (*free_async)(void *memory, void *stream);
} driver;

#define FIND(field, symbol) (driver.field = (__typeof__(driver.field))dlsym(library, #symbol))

void driver_load(void) {
    void *library = driver.is_loaded ? NULL : dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (library)
        driver.is_loaded = FIND(stream_get_context, cuStreamGetCtx) &&
                           FIND(context_get_id, cuCtxGetId) &&
                           FIND(stream_get_capture, cuStreamGetCaptureInfo_v2) &&
                           FIND(alloc_async, cuMemAllocAsync) && FIND(free_async, cuMemFreeAsync);
}

bool driver_is_per_thread(void *stream) {
    return (uintptr_t)stream == STREAM_PER_THREAD;
}

uint64_t driver_context_of(void *stream) {
    void *context = NULL;
    unsigned long long id = 0;
    bool found = driver.is_loaded && driver.stream_get_context(stream, &context) == SUCCESS &&
                 driver.context_get_id(context, &id) == SUCCESS;
    return found ? id + 1 : 0;
}

uint64_t driver_capture_of(void *stream) {
    int status = 0;
    unsigned long long id = 0;
    bool found = driver.is_loaded &&
                 driver.stream_get_capture(stream, &status, &id, NULL, NULL, NULL) == SUCCESS;
    return found && status ? id + 1 : 0;
}

void *driver_alloc(void *stream, size_t bytes) {
    void *memory = NULL;
    return driver.alloc_async(&memory, bytes, stream) == SUCCESS ? memory : NULL;
}

void driver_free(void *stream, void *memory) {
    driver.free_async(memory, stream);
}
