/* Comparing a device's results with the CPU's. */
#ifndef STREW_CLI_COMPARE_H
#define STREW_CLI_COMPARE_H

#include "cli/device.h"

/* Floats may differ by rounding if `cpu` is given, which then works out how far apart they are. */
enum outcome compare_output(const struct device *device, const char *name,
                            const struct device_tensor *output, const struct device_tensor *on_cpu,
                            const struct device *cpu);

#endif
