/* The report of an index value that was out of range. */
#ifndef STREW_RUNTIME_BASE_BAD_INDEX_H
#define STREW_RUNTIME_BASE_BAD_INDEX_H

#include <stdbool.h>
#include <stdint.h>

#include "strew/operations.h"

enum bad_operand { BAD_INDEX, BAD_OFFSETS, BAD_SOURCE };

struct bad_index {
    uint64_t call; /* the stream's count of calls, from 1 */
    strew_op op;   /* 0 when groups were being built */
    enum bad_operand operand;
    int64_t position;
    int64_t value; /* as the index holds it; a u64 keeps its bits */
    bool is_unsigned;
    int axis;
    int64_t extent; /* for offsets: the number of entries */
};

/* Sets the message and returns STREW_ERROR_INDEX. */
strew_status bad_index_report(const struct bad_index *bad);

#endif
