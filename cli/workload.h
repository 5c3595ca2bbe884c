/* A problem with random inputs on a device, ready to run. */
#ifndef STREW_CLI_WORKLOAD_H
#define STREW_CLI_WORKLOAD_H

#include "cli/device.h"
#include "cli/problems.h"
#include "cli/random_index.h"

/* Starts as {0}, and may be destroyed whether or not it was made. It must not be moved. */
struct workload {
    const struct device *device;
    strew_call call;
    strew_options options;
    struct device_tensor out, data, index, updates, offsets, source, weights, arg, count;
    strew_gradients gradients;
    struct device_tensor grad_out, grad_data, grad_updates, grad_weights;
    strew_groups *groups;
};

/* Every device gets the same values, chosen so that no result depends on the order of reducing,
 * but for softmax and gradients. A backward call's forward call has run. */
enum outcome workload_create(const struct device *device, const struct problem *problem,
                             const struct random_index *index, struct workload *workload);
void workload_destroy(struct workload *workload);

/* Puts the outputs back as they were made, runs the call once and waits. */
enum outcome workload_run_afresh(const struct workload *workload);

/* Fails if an output differs from that of the same workload on the CPU: at all, or for softmax and
 * gradients by more than rounding. */
enum outcome workload_compare(const struct workload *workload, const struct workload *on_cpu);

/* What the call must move at least: each input byte that matters, and each output byte, once. */
int64_t compulsory_bytes(const strew_call *call, const struct random_index *index);

/* Fills device memory with random values, none of them zero but for bools. */
enum outcome fill_randomly(const struct device *device, const struct device_tensor *tensor,
                           strew_reduce reduce, uint64_t seed);

#endif
