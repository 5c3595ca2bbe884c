#include "runtime/bad_index.h"

#include <inttypes.h>

#include "runtime/error.h"

strew_status bad_index_report(const struct bad_index *bad) {
    bool is_negative = !bad->is_unsigned && bad->value < 0;
    uint64_t magnitude = is_negative ? 0 - (uint64_t)bad->value : (uint64_t)bad->value;
    return FAIL(STREW_ERROR_INDEX,
                "%s: index[%" PRId64 "] = %s%" PRIu64 " is outside axis %d of size %" PRId64
                " (call %" PRIu64 " on this stream); correct it, or choose other bounds",
                bad->op ? strew_op_name(bad->op) : "groups", bad->position, is_negative ? "-" : "",
                magnitude, bad->axis, bad->extent, bad->call);
}
