#include "cli/compare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What another order of adding may change, as a part of the largest value. */
static double tolerance_of(strew_dtype dtype) {
    switch (dtype) {
    case STREW_F64: /* which may hold results that were worked out in f32 */
    case STREW_F32:
        return 1e-4;
    case STREW_F16:
    case STREW_BF16:
        return 1e-2;
    default:
        return 0;
    }
}

/* Sets `*wide` to the floats of a span as f64, to be released with free() in any case. */
static enum outcome widen(const struct device *cpu, strew_dtype dtype, void *span, int64_t count,
                          double **wide) {
    int64_t first = 0;
    *wide = calloc((size_t)count, sizeof **wide);
    if (!*wide)
        return FAIL_NO_MEMORY();
    return outcome_of(strew_gather(cpu->stream, &STREW_TENSOR(*wide, STREW_F64, 1, count),
                                   &STREW_TENSOR(span, dtype, 1, count),
                                   &STREW_TENSOR(&first, STREW_I64, 1), NULL));
}

/* Overwrites each element that is close to the expected one with that. */
static enum outcome forgive_rounding(const struct device *cpu, char *found,
                                     const struct device_tensor *expected) {
    strew_dtype dtype = expected->tensor.dtype;
    size_t size = strew_dtype_size(dtype), count = expected->bytes / size;
    double *a = NULL, *b = NULL, largest = 0;
    enum outcome outcome = widen(cpu, dtype, found, (int64_t)count, &a);
    if (outcome == DONE)
        outcome = widen(cpu, dtype, expected->lowest, (int64_t)count, &b);
    for (size_t i = 0; outcome == DONE && i < count; i++)
        largest = isfinite(b[i]) ? fmax(largest, fabs(b[i])) : largest;
    for (size_t i = 0; outcome == DONE && i < count; i++)
        if (fabs(a[i] - b[i]) <= tolerance_of(dtype) * largest || (isnan(a[i]) && isnan(b[i])))
            memcpy(found + i * size, expected->lowest + i * size, size);
    free(b);
    free(a);
    return outcome;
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

enum outcome compare_output(const struct device *device, const char *name,
                            const struct device_tensor *output, const struct device_tensor *on_cpu,
                            const struct device *cpu) {
    if (output->bytes == 0)
        return DONE;
    char *found = malloc(output->bytes);
    if (!found)
        return FAIL_NO_MEMORY();
    enum outcome outcome = device_copy(device, found, output->lowest, output->bytes);
    if (outcome == DONE && cpu && tolerance_of(output->tensor.dtype) > 0)
        outcome = forgive_rounding(cpu, found, on_cpu);
    if (outcome == DONE)
        outcome = compare_spans(output->tensor.dtype, found, on_cpu->lowest, output->bytes);
    free(found);
    return outcome == DONE ? DONE : FAIL("%s: %s", name, message_get());
}
