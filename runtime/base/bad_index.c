#include "runtime/base/bad_index.h"

#include <inttypes.h>

#include "runtime/base/error.h"

static strew_status site_report(const struct bad_index *bad, const char *sign, uint64_t magnitude) {
    enum site_kind kind = bad->operand % SITE_KINDS;
    if (kind == SITE_ROOM)
        error_set("unique found %" PRIu64 " values, and the tensor has room for %" PRId64,
                  magnitude, bad->extent);
    else if (bad->extent == EXTENT_OF_UNIQUE)
        error_set("index[%" PRId64 "] = %s%" PRIu64 " is %s for unique", bad->position, sign,
                  magnitude, *sign ? "negative, and so no place" : "too large");
    else
        error_set("%s[%" PRId64 "] = %s%" PRIu64 " %s %" PRId64,
                  kind == SITE_OFFSETS ? "offsets" : "index", bad->position, sign, magnitude,
                  kind == SITE_OFFSETS ? "falls, or is outside 0 to" : "is outside an axis of size",
                  bad->extent);
    return FAIL(STREW_ERROR_INDEX, "formula %d:%d: %s (call %" PRIu64 " on this stream); %s",
                bad->operand / SITE_KINDS / SITE_COLUMNS, bad->operand / SITE_KINDS % SITE_COLUMNS,
                strew_last_error(), bad->call,
                kind == SITE_ROOM      ? "the rest were dropped"
                : kind == SITE_OFFSETS ? "that call's outputs are undefined"
                                       : "correct it, or choose other bounds");
}

static strew_status operation_report(struct bad_index bad) {
    int kind = bad.operand % SITE_KINDS, column = bad.operand / SITE_KINDS;
    bad.op = (strew_op)(column % SITE_OPERATIONS);
    bad.axis = column / SITE_OPERATIONS;
    bad.is_unsigned |= kind == SITE_U64_INDEX;
    bad.operand = kind == SITE_OFFSETS ? BAD_OFFSETS : BAD_INDEX;
    return bad_index_report(&bad);
}

strew_status bad_index_report(const struct bad_index *bad) {
    bool is_site = bad->operand > BAD_SOURCE;
    if (is_site && bad->operand / SITE_KINDS / SITE_COLUMNS == LINE_OF_OPERATIONS)
        return operation_report(*bad);
    bool is_negative = !bad->is_unsigned &&
                       !(is_site && bad->operand % SITE_KINDS == SITE_U64_INDEX) && bad->value < 0;
    uint64_t magnitude = is_negative ? 0 - (uint64_t)bad->value : (uint64_t)bad->value;
    const char *op = bad->op ? strew_op_name(bad->op) : "groups";
    const char *sign = is_negative ? "-" : "";
    if (is_site)
        return site_report(bad, sign, magnitude);
    if (bad->operand == BAD_OFFSETS)
        return FAIL(STREW_ERROR_INDEX,
                    "%s: offsets[%" PRId64 "] = %s%" PRIu64 " falls, or is outside 0 to %" PRId64
                    " (call %" PRIu64 " on this stream); that call's outputs are undefined",
                    op, bad->position, sign, magnitude, bad->extent, bad->call);
    return FAIL(STREW_ERROR_INDEX,
                "%s: %s[%" PRId64 "] = %s%" PRIu64 " is outside axis %d of size %" PRId64
                " (call %" PRIu64 " on this stream); correct it, or choose other bounds",
                op, bad->operand == BAD_SOURCE ? "source_index" : "index", bad->position, sign,
                magnitude, bad->axis, bad->extent, bad->call);
}
