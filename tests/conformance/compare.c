#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "tests/conformance/check.h"
#include "tests/support/points.h"
#include "tests/support/require.h"

bool outcome_fail(struct outcome *outcome, const char *format, ...) {
    if (outcome->failure[0])
        return false;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(outcome->failure, sizeof outcome->failure, format, arguments);
    va_end(arguments);
    return false;
}

bool compare_report(const struct rig *rig, const char *op, const struct reference_report *report,
                    struct outcome *outcome) {
    strew_status status = strew_stream_sync(rig->stream);
    const char *message = status == STREW_OK ? "nothing" : strew_last_error();
    if (!report->found)
        return status == STREW_OK || outcome_fail(outcome, "the sync reported: %s", message);

    char wanted[256];
    struct number_text value = number_print(STREW_I64, (struct number){.integer = report->value});
    int length =
        report->operand == REPORT_OFFSETS
            ? snprintf(wanted, sizeof wanted,
                       "%s: offsets[%" PRId64 "] = %s falls, or is outside 0 to %" PRId64, op,
                       report->position, value.chars, report->extent)
            : snprintf(wanted, sizeof wanted,
                       "%s: %s[%" PRId64 "] = %s is outside axis %d of size %" PRId64, op ? op : "",
                       report->operand == REPORT_SOURCE ? "source_index" : "index",
                       report->position, value.chars, report->axis, report->extent);
    const char *start = op ? message : message + strcspn(message, ":");
    if (status == STREW_ERROR_INDEX && strncmp(start, wanted, length) == 0 &&
        !isdigit((unsigned char)start[length]))
        return true;
    return outcome_fail(outcome, "the sync reported \"%s\", not \"%s\"", message, wanted);
}

static bool parts_match(double a, double b, bool any_zero) {
    return (isnan(a) && isnan(b)) || (a == b && (any_zero || !signbit(a) == !signbit(b)));
}

/* For elements whose bits differ. */
static bool elements_match(const struct trial *trial, struct number wanted, struct number got) {
    const strew_options *options = &trial->options;
    bool only_moves = options->reduce == STREW_ASSIGN && !isnan(options->fill.real) &&
                      !trial_has(trial, WITH_CONVERSION | WITH_WEIGHTS);
    if (number_is_whole(trial->dtype) || only_moves)
        return false;
    /* The sign of a zero part of a complex product depends on the order of the factors. */
    bool any_zero = number_type(trial->dtype)->kind == NUMBER_COMPLEX &&
                    options->reduce == STREW_PROD && !options->deterministic;
    return parts_match(wanted.real, got.real, any_zero) &&
           parts_match(wanted.imag, got.imag, any_zero);
}

bool compare_output(const struct trial *trial, enum trial_operand operand,
                    const strew_tensor *expected, unsigned char *wanted, const unsigned char *got,
                    bool any_values, struct outcome *outcome) {
    const char *name = trial_operand_name(operand);
    size_t bytes = trial->arrays[operand].bytes;
    size_t size = number_type(expected->dtype)->size;
    if (memcmp(wanted, got, bytes) == 0)
        return true;
    FOR_EACH_POINT(point, expected) {
        ptrdiff_t at = point_element(expected, point.at) - wanted;
        struct number right = number_load(expected->dtype, wanted + at);
        struct number found = number_load(expected->dtype, got + at);
        if (!any_values && memcmp(wanted + at, got + at, size) != 0 &&
            (operand != TRIAL_OUT || !elements_match(trial, right, found)))
            return outcome_fail(outcome, "element %" PRId64 " of %s is %s, not %s%s", point.number,
                                name, number_print(expected->dtype, found).chars,
                                number_print(expected->dtype, right).chars,
                                memcmp(trial->arrays[operand].host + at, got + at, size)
                                    ? ""
                                    : ": it is unchanged");
        memcpy(wanted + at, got + at, size);
    }
    for (size_t at = 0; at < bytes; at++)
        if (wanted[at] != got[at])
            return outcome_fail(outcome, "byte %zu of %s's block is no element, but changed", at,
                                name);
    return true;
}

static bool compare_integers(const struct rig *rig, const char *name, const strew_tensor *tensor,
                             const int64_t *wanted, int64_t count, struct outcome *outcome) {
    if (tensor->dtype != STREW_I32 || tensor->rank != 1 || tensor->shape[0] < count)
        return outcome_fail(outcome, "the groups' %s are not %" PRId64 " of i32", name, count);
    int32_t *got = require_memory(count, sizeof *got);
    rig_download(rig, got, tensor->data, count * sizeof *got);
    int64_t i = 0;
    while (i < count && got[i] == wanted[i])
        i++;
    if (i < count)
        outcome_fail(outcome, "the groups' %s[%" PRId64 "] is %d, not %" PRId64, name, i, got[i],
                     wanted[i]);
    free(got);
    return i == count;
}

bool compare_groups(const struct trial *trial, const struct rig *rig, const strew_groups *groups,
                    const strew_tensor *index, struct outcome *outcome) {
    int64_t places = trial_count(trial, AXES_ADDRESSED);
    int64_t *offsets = require_memory(places + 1, sizeof *offsets);
    int64_t *order = require_memory(points_count(index->rank, index->shape), sizeof *order);
    struct reference_report report =
        reference_groups(index, places, &trial->options.index, offsets, order);
    bool passed =
        compare_report(rig, NULL, &report, outcome) &&
        compare_integers(rig, "offsets", strew_groups_offsets(groups), offsets, places + 1,
                         outcome) &&
        compare_integers(rig, "order", strew_groups_order(groups), order, offsets[places], outcome);
    free(order);
    free(offsets);
    return passed;
}
