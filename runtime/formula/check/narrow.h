/* Where a sort costs more than the values do. */
#ifndef STREW_RUNTIME_FORMULA_NARROW_H
#define STREW_RUNTIME_FORMULA_NARROW_H

#include "runtime/formula/check/graph.h"

/* Such rows take no more scratch than their sort would, and the six operations scatter them faster.
 */
static inline bool has_narrow_rows(const struct graph *graph, int value, int entry_rank) {
    enum { NARROW_BYTES = 24 };
    return extents_size(shape_of(graph, value), entry_rank) <=
           NARROW_BYTES / (graph->nodes[value].type == STREW_F32 ? 4 : 8);
}

#endif
