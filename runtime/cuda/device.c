#include "runtime/backend.h"
#include "runtime/error.h"

strew_status cuda_device_create(int ordinal, const struct settings *settings,
                                struct counters *counters, struct device **device) {
    (void)ordinal, (void)settings, (void)counters, (void)device;
    return FAIL(STREW_ERROR_NO_DEVICE, "this build has no CUDA back end");
}

strew_status cuda_target_create(int sm, const struct settings *settings, struct counters *counters,
                                struct device **device) {
    return cuda_device_create(sm, settings, counters, device);
}
