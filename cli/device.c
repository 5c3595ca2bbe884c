#include "cli/device.h"

#include <string.h>

#include "cli/layout.h"

enum outcome runtime_open(const char *name, const strew_config *config, strew_runtime **runtime) {
    strew_status status = strew_runtime_create(name ? name : "auto", config, runtime);
    return status == STREW_ERROR_ARGUMENT ? MISUSE("%s", strew_last_error()) : outcome_of(status);
}

enum outcome device_open(struct device *device, const char *name, const strew_config *config) {
    TRY(runtime_open(name, config, &device->runtime));
    return outcome_of(strew_stream_create(device->runtime, &device->stream));
}

void device_close(struct device *device) {
    strew_stream_destroy(device->stream);
    strew_runtime_destroy(device->runtime);
    *device = (struct device){0};
}

bool device_is_cpu(const struct device *device) {
    return strcmp(strew_runtime_device(device->runtime), "cpu") == 0;
}

enum outcome device_copy(const struct device *device, void *to, const void *from, size_t bytes) {
    TRY_STREW(strew_copy(device->stream, to, from, bytes));
    return outcome_of(strew_stream_sync(device->stream));
}

enum outcome device_tensor_create(const struct device *device, const strew_tensor *layout,
                                  struct device_tensor *tensor) {
    struct span span = layout_span(layout);
    *tensor = (struct device_tensor){.tensor = *layout, .bytes = span.bytes};
    tensor->tensor.data = NULL;
    if (span.bytes == 0)
        return DONE;
    size_t offset = (span.origin + 255) / 256 * 256 + layout->alignment % 256;
    TRY_STREW(strew_alloc(device->runtime, offset - span.origin + span.bytes, &tensor->allocation));
    tensor->tensor.data = (char *)tensor->allocation + offset;
    tensor->lowest = (char *)tensor->allocation + (offset - span.origin);
    return DONE;
}

void device_tensor_destroy(const struct device *device, struct device_tensor *tensor) {
    strew_free(device->runtime, tensor->allocation);
    *tensor = (struct device_tensor){0};
}
