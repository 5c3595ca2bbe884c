/* A runtime, one stream on it, and tensors in its memory. */
#ifndef STREW_CLI_DEVICE_H
#define STREW_CLI_DEVICE_H

#include "cli/outcome.h"

/* Starts as {0}, and may be closed whether or not it opened. */
struct device {
    strew_runtime *runtime;
    strew_stream *stream;
};

/* In both, a NULL name is "auto". */
enum outcome runtime_open(const char *name, const strew_config *config, strew_runtime **runtime);
enum outcome device_open(struct device *device, const char *name, const strew_config *config);
void device_close(struct device *device);
bool device_is_cpu(const struct device *device);

/* Copies in any direction, and waits. */
enum outcome device_copy(const struct device *device, void *to, const void *from, size_t bytes);

/* Starts as {0}. The tensor borrows its shape and strides. */
struct device_tensor {
    strew_tensor tensor;
    void *allocation;
    char *lowest; /* the span from the lowest element to the end of the highest */
    size_t bytes;
};

/* Allocates for `layout`, at an address that has its alignment and no more. */
enum outcome device_tensor_create(const struct device *device, const strew_tensor *layout,
                                  struct device_tensor *tensor);
void device_tensor_destroy(const struct device *device, struct device_tensor *tensor);

#endif
