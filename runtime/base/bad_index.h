/* The report of an index value that was out of range. */
#ifndef STREW_RUNTIME_BASE_BAD_INDEX_H
#define STREW_RUNTIME_BASE_BAD_INDEX_H

#include <stdbool.h>
#include <stdint.h>

#include "strew/operations.h"

enum bad_operand { BAD_INDEX, BAD_OFFSETS, BAD_SOURCE };

/* In a formula, a *site* stands in for the operand. It is a place in the text, and what is checked
 * there. Above the 38 bits of a position, it orders a call's reports. */
enum site_kind { SITE_INDEX, SITE_U64_INDEX, SITE_OFFSETS, SITE_ROOM };
enum { SITE_KINDS = 4, SITE_COLUMNS = 1 << 10, SITE_LINES = 1 << 13 };

/* Stands in for the extent where a value is bad for `unique`. */
enum { EXTENT_OF_UNIQUE = -1 };

static inline int site_make(int line, int column, enum site_kind kind) {
    line = line < SITE_LINES ? line : SITE_LINES - 1;
    return (line * SITE_COLUMNS + (column < SITE_COLUMNS ? column : SITE_COLUMNS - 1)) *
               SITE_KINDS +
           (int)kind;
}

/* An operation that runs as a formula has no text. Its sites are on this line. */
enum { LINE_OF_OPERATIONS = 0, SITE_OPERATIONS = 16 };

static inline int site_column_of(strew_op op, int axis) {
    return axis * SITE_OPERATIONS + (int)op;
}

struct bad_index {
    uint64_t call; /* the stream's count of calls, from 1 */
    strew_op op;   /* 0 when groups were being built */
    int operand;   /* an enum bad_operand, or a site */
    int64_t position;
    int64_t value; /* as the index holds it; a u64 keeps its bits */
    bool is_unsigned;
    int axis;
    int64_t extent; /* for offsets: the number of entries */
};

/* Sets the message and returns STREW_ERROR_INDEX. */
strew_status bad_index_report(const struct bad_index *bad);

/* The order of one call's reports. */
static inline bool bad_index_precedes(const struct bad_index *a, const struct bad_index *b) {
    return a->operand < b->operand || (a->operand == b->operand && a->position < b->position);
}

#endif
