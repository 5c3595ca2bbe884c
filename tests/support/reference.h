/* What docs/operations.md defines, computed as plainly as possible on tensors in host memory.
 * It shares no code with the library, and takes valid calls only. */
#ifndef STREW_TESTS_SUPPORT_REFERENCE_H
#define STREW_TESTS_SUPPORT_REFERENCE_H

#include "tests/support/number.h"

enum report_operand { REPORT_INDEX, REPORT_OFFSETS, REPORT_SOURCE };

/* The bad value with the lowest position. */
struct reference_report {
    bool found;
    int64_t position;
    int128 value;
    int axis;
    int64_t extent; /* for offsets, the number of entries */
    enum report_operand operand;
};

struct reference_facts {
    struct reference_report report; /* of the index or the offsets */
    struct reference_report source_report;
    /* Of scatters: whether each promise would be true, and the most entries that met in a cell. */
    bool unique;
    bool sorted;
    int64_t longest_group;
};

/* Writes `out`, `arg` and `count`, reducing in the deterministic order. */
struct reference_facts reference_run(const strew_call *call);

/* Writes the `destinations` + 1 offsets of prepared groups, and the order of the entries kept. */
struct reference_report reference_groups(const strew_tensor *index, int64_t destinations,
                                         const strew_index_rules *rules, int64_t *offsets,
                                         int64_t *order);

#endif
