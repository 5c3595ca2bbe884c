#include "cli/workload.h"

#include <stdlib.h>
#include <string.h>

#include "cli/compare.h"
#include "cli/layout.h"
#include "cli/random.h"

enum { SEED_OUT = 1, SEED_DATA, SEED_UPDATES, SEED_WEIGHTS, SEED_GRADIENT };

enum { PALETTE_SIZE = 64, MAX_ELEMENT_BYTES = 16 };

/* A prime, so that rows of any width differ from their neighbours in later copies of the block. */
enum { BLOCK_ELEMENTS = 262139 };

/* Floats are sixteenths up to 2, whose signed sums are exact in f32, or 1 and -1 in a product. */
static strew_scalar palette_value(strew_dtype dtype, strew_reduce reduce, int i) {
    int sign = i % 2 ? -1 : 1;
    int magnitude = i / 2 + 1;
    if (dtype == STREW_BOOL)
        return strew_int(i % 2);
    if (dtype <= STREW_U64)
        return strew_int(2 * i + 1); /* odd, so that products never wrap to zero */
    if (reduce == STREW_PROD)
        return strew_float(sign);
    if (dtype == STREW_C64 || dtype == STREW_C128)
        return strew_complex(sign * magnitude / 16.0, (2 * (i * 7 % 32) - 31) / 16.0);
    return strew_float(sign * magnitude / 16.0);
}

static enum outcome fill_block(char *block, size_t count, strew_dtype dtype, strew_reduce reduce,
                               uint64_t seed) {
    char palette[PALETTE_SIZE][MAX_ELEMENT_BYTES];
    size_t size = strew_dtype_size(dtype);
    for (int i = 0; i < PALETTE_SIZE; i++)
        TRY_STREW(strew_scalar_store(palette_value(dtype, reduce, i), dtype, palette[i]));
    for (size_t i = 0; i < count; i++)
        memcpy(block + i * size, palette[random_at(seed, i) % PALETTE_SIZE], size);
    return DONE;
}

/* One block is drawn on the host, and the device doubles it until the tensor is full. */
enum outcome fill_randomly(const struct device *device, const struct device_tensor *tensor,
                           strew_reduce reduce, uint64_t seed) {
    if (tensor->bytes == 0)
        return DONE;
    size_t size = strew_dtype_size(tensor->tensor.dtype);
    size_t filled = tensor->bytes < BLOCK_ELEMENTS * size ? tensor->bytes : BLOCK_ELEMENTS * size;
    char *block = malloc(filled);
    if (!block)
        return FAIL_NO_MEMORY();
    enum outcome outcome = fill_block(block, filled / size, tensor->tensor.dtype, reduce, seed);
    if (outcome == DONE)
        outcome = device_copy(device, tensor->lowest, block, filled);
    free(block);
    for (; outcome == DONE && filled < tensor->bytes; filled *= 2) {
        size_t left = tensor->bytes - filled;
        outcome = device_copy(device, tensor->lowest + filled, tensor->lowest,
                              left < filled ? left : filled);
    }
    return outcome;
}

static enum outcome add_values(struct workload *workload, const strew_tensor **operand,
                               struct device_tensor *tensor, uint64_t seed) {
    if (!*operand)
        return DONE;
    TRY(device_tensor_create(workload->device, *operand, tensor));
    *operand = &tensor->tensor;
    /* Weights are signs, like the factors of a product, which keeps sums exact. */
    strew_reduce reduce = seed == SEED_WEIGHTS ? STREW_PROD : workload->options.reduce;
    return fill_randomly(workload->device, tensor, reduce, seed);
}

static enum outcome add_integers(struct workload *workload, const strew_tensor **operand,
                                 struct device_tensor *tensor, const char *span) {
    if (!*operand)
        return DONE;
    TRY(device_tensor_create(workload->device, *operand, tensor));
    *operand = &tensor->tensor;
    return device_copy(workload->device, tensor->lowest, span, tensor->bytes);
}

static enum outcome prepare_groups(struct workload *workload) {
    strew_call *call = &workload->call;
    bool hides_table = call->op == STREW_SOFTMAX || call->op == STREW_LOG_SOFTMAX;
    TRY_STREW(strew_groups_create(workload->device->stream, call->index,
                                  hides_table ? workload->options.destinations
                                              : call->out->shape[addressed_axis(call)],
                                  &workload->options.index, &workload->groups));
    call->index = NULL;
    workload->options.index = (strew_index_rules){0};
    workload->options.groups = workload->groups;
    return outcome_of(strew_stream_sync(workload->device->stream));
}

/* Some gradients depend on the result of the forward call. */
static enum outcome prepare_backward(struct workload *workload) {
    strew_gradients *gradients = &workload->gradients;
    *gradients = *workload->options.gradients;
    workload->options.gradients = NULL;
    TRY_STREW(strew_run(workload->device->stream, &workload->call));
    workload->options.gradients = gradients;
    TRY(add_values(workload, &gradients->out, &workload->grad_out, SEED_GRADIENT));
    TRY(add_values(workload, &gradients->data, &workload->grad_data, SEED_OUT));
    TRY(add_values(workload, &gradients->updates, &workload->grad_updates, SEED_OUT));
    return add_values(workload, &gradients->weights, &workload->grad_weights, SEED_OUT);
}

enum outcome workload_create(const struct device *device, const struct problem *problem,
                             const struct random_index *index, struct workload *workload) {
    *workload = (struct workload){device, *problem->call, .options = *problem->call->options};
    strew_call *call = &workload->call;
    strew_options *options = &workload->options;
    call->options = options;

    TRY(add_values(workload, &call->out, &workload->out, SEED_OUT));
    if (call->data == problem->call->out)
        call->data = call->out;
    else
        TRY(add_values(workload, &call->data, &workload->data, SEED_DATA));
    TRY(add_values(workload, &call->updates, &workload->updates, SEED_UPDATES));
    TRY(add_values(workload, &options->weights, &workload->weights, SEED_WEIGHTS));
    TRY(add_values(workload, &options->arg, &workload->arg, SEED_OUT));
    TRY(add_values(workload, &options->count, &workload->count, SEED_OUT));

    TRY(add_integers(workload, &call->index, &workload->index, index->span));
    TRY(add_integers(workload, &options->offsets, &workload->offsets, index->span));
    TRY(add_integers(workload, &options->source_index, &workload->source, index->source_span));
    if (problem->groups)
        TRY(prepare_groups(workload));
    return options->gradients ? prepare_backward(workload) : DONE;
}

void workload_destroy(struct workload *workload) {
    if (!workload->device)
        return;
    strew_groups_destroy(workload->groups);
    struct device_tensor *tensors[] = {
        &workload->out,         &workload->data,     &workload->index,     &workload->updates,
        &workload->offsets,     &workload->source,   &workload->weights,   &workload->arg,
        &workload->count,       &workload->grad_out, &workload->grad_data, &workload->grad_updates,
        &workload->grad_weights};
    for (size_t i = 0; i < sizeof tensors / sizeof(void *); i++)
        device_tensor_destroy(workload->device, tensors[i]);
    *workload = (struct workload){0};
}

enum outcome workload_run_afresh(const struct workload *workload) {
    const struct device_tensor *forward[] = {&workload->out, &workload->arg, &workload->count};
    const struct device_tensor *backward[] = {&workload->grad_data, &workload->grad_updates,
                                              &workload->grad_weights};
    for (int i = 0; i < 3; i++)
        TRY(fill_randomly(workload->device, (workload->options.gradients ? backward : forward)[i],
                          workload->options.reduce, SEED_OUT));
    TRY_STREW(strew_run(workload->device->stream, &workload->call));
    return outcome_of(strew_stream_sync(workload->device->stream));
}

enum outcome workload_compare(const struct workload *workload, const struct workload *on_cpu) {
    const struct device *device = workload->device, *cpu = on_cpu->device;
    TRY(compare_output(device, "out", &workload->out, &on_cpu->out,
                       workload->call.op >= STREW_SOFTMAX ? cpu : NULL));
    TRY(compare_output(device, "arg", &workload->arg, &on_cpu->arg, NULL));
    TRY(compare_output(device, "count", &workload->count, &on_cpu->count, NULL));
    TRY(compare_output(device, "grad-data", &workload->grad_data, &on_cpu->grad_data, cpu));
    TRY(compare_output(device, "grad-updates", &workload->grad_updates, &on_cpu->grad_updates,
                       cpu));
    return compare_output(device, "grad-weights", &workload->grad_weights, &on_cpu->grad_weights,
                          cpu);
}

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t all_bytes(const strew_tensor *tensor) {
    return tensor ? layout_stored_bytes(tensor) : 0;
}

static int64_t some_bytes(const strew_tensor *tensor, int64_t elements) {
    return tensor ? least(elements * (int64_t)strew_dtype_size(tensor->dtype), all_bytes(tensor))
                  : 0;
}

/* An assignment needs only the winning updates, and the element form only their corner. */
static int64_t update_bytes(const strew_call *call, const struct random_index *index) {
    const strew_options *options = call->options;
    const strew_tensor *corner = call->op == STREW_SCATTER_ELEMENTS ? call->index : call->updates;
    int64_t used = options->source_index ? index->source_reached : layout_elements(corner);
    if (options->reduce == STREW_ASSIGN && call->op < STREW_SOFTMAX)
        return some_bytes(call->updates, least(used, index->reached));
    return some_bytes(call->updates, used) + all_bytes(options->weights);
}

/* It leaves out the forward call's values, which only some gradients need. */
static int64_t gradient_bytes(const strew_call *call, const struct random_index *index) {
    const strew_gradients *gradients = call->options->gradients;
    bool is_read_whole = !call->updates || gradients->data || call->op >= STREW_SOFTMAX;
    return (is_read_whole ? all_bytes(gradients->out)
                          : some_bytes(gradients->out, index->reached)) +
           all_bytes(gradients->data) + all_bytes(gradients->updates) +
           all_bytes(gradients->weights);
}

int64_t compulsory_bytes(const strew_call *call, const struct random_index *index) {
    const strew_options *options = call->options;
    int64_t bytes = all_bytes(call->index) + all_bytes(options->offsets) +
                    all_bytes(options->source_index) + all_bytes(options->arg) +
                    all_bytes(options->count);
    if (options->gradients)
        return bytes + all_bytes(options->weights) + gradient_bytes(call, index);
    if (!call->updates)
        return bytes + some_bytes(call->data, index->reached) + all_bytes(call->out);

    int64_t written = call->data == call->out ? index->reached : layout_elements(call->out);
    bool overwrites = options->reduce == STREW_ASSIGN || options->exclude_self;
    if (call->data)
        bytes += some_bytes(call->data, written - (overwrites ? index->reached : 0));
    return bytes + update_bytes(call, index) + some_bytes(call->out, written);
}
