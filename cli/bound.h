/* A formula whose tensors have memory on a device. */
#ifndef STREW_CLI_BOUND_H
#define STREW_CLI_BOUND_H

#include "cli/device.h"

/* Starts as {0}, and may be destroyed whether or not it was made. It borrows the call's formula,
 * names and shapes. */
struct bound {
    const struct device *device;
    const strew_formula *formula;
    strew_formula_options options;
    /* All in the order of the call's bindings. */
    strew_binding bindings[STREW_FORMULA_MAX_NAMES + 1];
    struct device_tensor *memory[STREW_FORMULA_MAX_NAMES]; /* for each tensor of the binding */
    strew_tensor *tensors[STREW_FORMULA_MAX_NAMES];
    size_t counts[STREW_FORMULA_MAX_NAMES];
    strew_groups *groups[STREW_FORMULA_MAX_NAMES]; /* the maker's to set, and destroyed with it */
};

/* `call` has been checked, and has options. The memory holds anything. */
enum outcome bound_create(const struct device *device, const strew_formula_call *call,
                          struct bound *bound);
void bound_destroy(struct bound *bound);

strew_status bound_queue(strew_stream *stream, const void *bound);

/* Runs it once, and waits. */
enum outcome bound_run(const struct bound *bound);

/* The STREW_NAME_* flags of a name, which are 0 if the formula does not have it. */
unsigned formula_uses(const strew_formula *formula, const char *name);

#endif
