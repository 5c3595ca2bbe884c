#include "cli/workload.h"

#include <stdlib.h>
#include <string.h>

#include "cli/layout.h"
#include "cli/random.h"

enum { SEED_OUT = 1, SEED_DATA, SEED_UPDATES };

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
    return fill_randomly(workload->device, tensor, workload->options.reduce, seed);
}

static enum outcome prepare_groups(struct workload *workload) {
    strew_call *call = &workload->call;
    TRY_STREW(strew_groups_create(workload->device->stream, call->index,
                                  call->out->shape[addressed_axis(call)], &workload->options.index,
                                  &workload->groups));
    call->index = NULL;
    workload->options.index = (strew_index_rules){0};
    workload->options.groups = workload->groups;
    return outcome_of(strew_stream_sync(workload->device->stream));
}

enum outcome workload_create(const struct device *device, const struct problem *problem,
                             const struct random_index *index, struct workload *workload) {
    *workload = (struct workload){device, *problem->call, .options = *problem->call->options};
    strew_call *call = &workload->call;
    call->options = &workload->options;

    TRY(add_values(workload, &call->out, &workload->out, SEED_OUT));
    if (call->data == problem->call->out)
        call->data = call->out;
    else
        TRY(add_values(workload, &call->data, &workload->data, SEED_DATA));
    TRY(add_values(workload, &call->updates, &workload->updates, SEED_UPDATES));

    TRY(device_tensor_create(device, call->index, &workload->index));
    call->index = &workload->index.tensor;
    TRY(device_copy(device, workload->index.lowest, index->span, workload->index.bytes));
    return problem->groups ? prepare_groups(workload) : DONE;
}

void workload_destroy(struct workload *workload) {
    if (!workload->device)
        return;
    strew_groups_destroy(workload->groups);
    device_tensor_destroy(workload->device, &workload->out);
    device_tensor_destroy(workload->device, &workload->data);
    device_tensor_destroy(workload->device, &workload->index);
    device_tensor_destroy(workload->device, &workload->updates);
    *workload = (struct workload){0};
}

enum outcome workload_run_afresh(const struct workload *workload) {
    TRY(fill_randomly(workload->device, &workload->out, workload->options.reduce, SEED_OUT));
    TRY_STREW(strew_run(workload->device->stream, &workload->call));
    return outcome_of(strew_stream_sync(workload->device->stream));
}

/* The sign of a zero in a complex product is the one thing that the order of reducing decides. */
static bool elements_agree(strew_dtype dtype, const void *a, const void *b) {
    if (dtype == STREW_C64)
        return *(const float _Complex *)a == *(const float _Complex *)b;
    if (dtype == STREW_C128)
        return *(const double _Complex *)a == *(const double _Complex *)b;
    return false;
}

static enum outcome compare_spans(strew_dtype dtype, const char *found, const char *expected,
                                  size_t bytes) {
    size_t size = strew_dtype_size(dtype);
    size_t wrong = 0;
    size_t first = 0;
    if (memcmp(found, expected, bytes) == 0)
        return DONE;
    for (size_t at = 0; at < bytes; at += size)
        if (memcmp(found + at, expected + at, size) != 0 &&
            !elements_agree(dtype, found + at, expected + at) && wrong++ == 0)
            first = at / size;
    return wrong == 0 ? DONE
                      : FAIL("WRONG: %zu of %zu elements differ from the CPU's, the first at %zu",
                             wrong, bytes / size, first);
}

enum outcome workload_compare(const struct workload *workload, const struct workload *on_cpu) {
    const struct device_tensor *out = &workload->out;
    if (out->bytes == 0)
        return DONE;
    char *found = malloc(out->bytes);
    if (!found)
        return FAIL_NO_MEMORY();
    enum outcome outcome = device_copy(workload->device, found, out->lowest, out->bytes);
    if (outcome == DONE)
        outcome = compare_spans(out->tensor.dtype, found, on_cpu->out.lowest, out->bytes);
    free(found);
    return outcome;
}

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

int64_t compulsory_bytes(const strew_call *call, const struct random_index *index) {
    int64_t size = (int64_t)strew_dtype_size(call->out->dtype);
    int64_t reached = index->reached * size;
    int64_t out = layout_stored_bytes(call->out);
    int64_t bytes = layout_stored_bytes(call->index);
    if (!call->updates)
        return bytes + least(reached, layout_stored_bytes(call->data)) + out;

    /* An assignment needs only the winning updates, and the element form only their corner. */
    bool assigns = call->options->reduce == STREW_ASSIGN;
    const strew_tensor *used = call->op == STREW_SCATTER_ELEMENTS ? call->index : call->updates;
    bytes +=
        least(assigns ? reached : layout_elements(used) * size, layout_stored_bytes(call->updates));

    int64_t written = call->data == call->out ? reached : out;
    int64_t overwritten = assigns || call->options->exclude_self ? reached : 0;
    if (call->data)
        bytes += least(written - overwritten, layout_stored_bytes(call->data));
    return bytes + written;
}
