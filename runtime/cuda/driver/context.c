/* Borrowing the calling thread for the device's context, and leaving it as it was found. */
#include "runtime/cuda/driver/context.h"
#include "runtime/base/error.h"

strew_status context_enter_other(struct cuda_device *device, CUcontext context,
                                 struct context_scope *scope) {
    const struct driver *driver = &device->driver;
    *scope = (struct context_scope){.driver = driver};
    if (!context)
        return FAIL(STREW_ERROR_UNSUPPORTED,
                    "a runtime for %s only compiles; make one for \"cuda\" to run",
                    device->base.name);
    CUcontext current = NULL;
    TRY(DRIVER(driver, context_get_current, &current));
    if (current == context)
        return STREW_OK;
    TRY(DRIVER(driver, context_push, context));
    scope->is_pushed = true;
    return STREW_OK;
}

strew_status context_enter(struct cuda_device *device, struct context_scope *scope) {
    return context_enter_other(device, device->context, scope);
}

strew_status context_relax(struct context_scope *scope) {
    scope->capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    strew_status status = DRIVER(scope->driver, exchange_capture_mode, &scope->capture_mode);
    scope->is_relaxed = status == STREW_OK;
    return scope->is_relaxed ? STREW_OK : context_leave(scope, status);
}

strew_status context_enter_relaxed(struct cuda_device *device, struct context_scope *scope) {
    TRY(context_enter(device, scope));
    return context_relax(scope);
}

strew_status context_leave(struct context_scope *scope, strew_status status) {
    const struct driver *driver = scope->driver;
    CUcontext popped = NULL;
    CUresult mode =
        scope->is_relaxed ? driver->exchange_capture_mode(&scope->capture_mode) : CUDA_SUCCESS;
    CUresult pop = scope->is_pushed ? driver->context_pop(&popped) : CUDA_SUCCESS;
    TRY(status);
    TRY(driver_check(driver, mode, "exchange_capture_mode"));
    return driver_check(driver, pop, "context_pop");
}

strew_status context_is_green(const struct driver *driver, CUstream stream, bool *is_green) {
    void *green = NULL;
    if (driver->stream_get_green_context)
        TRY(DRIVER(driver, stream_get_green_context, stream, &green));
    *is_green = green != NULL;
    return STREW_OK;
}

strew_status context_is_green_part(struct cuda_device *device, CUstream stream, bool *is_part) {
    const struct driver *driver = &device->driver;
    TRY(context_is_green(driver, stream, is_part));
    CUdevice card = -1;
    if (*is_part)
        TRY(DRIVER(driver, context_get_device, &card));
    *is_part = card == device->handle;
    if (!*is_part || device->is_primary)
        return STREW_OK;
    /* The green context keeps the primary one alive, so this look creates nothing. */
    CUcontext primary = NULL;
    TRY(DRIVER(driver, primary_context_retain, &primary, card));
    *is_part = primary == device->context;
    return DRIVER(driver, primary_context_release, card);
}

strew_status cuda_alloc(struct device *device, size_t bytes, void **memory) {
    struct context_scope scope;
    TRY(context_enter_relaxed(cuda_device_of(device), &scope));
    CUdeviceptr address = 0;
    strew_status status = DRIVER(scope.driver, mem_alloc, &address, bytes);
    if (status == STREW_ERROR_MEMORY)
        error_set("out of device memory: %s has no room for %zu more bytes", device->name, bytes);
    status = context_leave(&scope, status);
    *memory = pointer_from(address);
    if (status != STREW_OK && address) {
        cuda_free(device, *memory);
        *memory = NULL;
    }
    return status;
}

void cuda_free(struct device *device, void *memory) {
    struct context_scope scope;
    if (!memory || context_enter_relaxed(cuda_device_of(device), &scope) != STREW_OK)
        return;
    scope.driver->mem_free(address_of(memory));
    context_leave(&scope, STREW_OK);
}
