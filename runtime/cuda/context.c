/* Borrowing the calling thread for the device's context, and leaving it as it was found. */
#include "runtime/cuda/device.h"
#include "runtime/error.h"

strew_status context_enter(struct cuda_device *device, struct context_scope *scope) {
    const struct driver *driver = &device->driver;
    *scope = (struct context_scope){.driver = driver};
    if (!device->context)
        return FAIL(STREW_ERROR_UNSUPPORTED,
                    "a runtime for %s only compiles; make one for \"cuda\" to run",
                    device->base.name);
    CUcontext current = NULL;
    TRY(DRIVER(driver, context_get_current, &current));
    if (current == device->context)
        return STREW_OK;
    TRY(DRIVER(driver, context_push, device->context));
    scope->is_pushed = true;
    return STREW_OK;
}

strew_status context_enter_relaxed(struct cuda_device *device, struct context_scope *scope) {
    TRY(context_enter(device, scope));
    scope->capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    strew_status status = DRIVER(scope->driver, exchange_capture_mode, &scope->capture_mode);
    scope->is_relaxed = status == STREW_OK;
    return scope->is_relaxed ? STREW_OK : context_leave(scope, status);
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
