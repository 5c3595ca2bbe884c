#include "runtime/base/bad_index.h"

#include <inttypes.h>

#include "runtime/base/error.h"

strew_status bad_index_report(const struct bad_index *bad) {
    bool is_negative = !bad->is_unsigned && bad->value < 0;
    uint64_t magnitude = is_negative ? 0 - (uint64_t)bad->value : (uint64_t)bad->value;
    const char *op = bad->op ? strew_op_name(bad->op) : "groups";
    const char *sign = is_negative ? "-" : "";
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
