// The front of a flat loop over a scatter's updates.
#pragma once

#include "access/load.cuh"

constexpr Offset NOWHERE = Offset(Count(1) << (OFFSET_BITS - 1));

// One thread's updates, and the offsets in `out` that they go to.
struct Updates {
    Update updates[IN_FLIGHT];
    Count found[IN_FLIGHT];  // their places
    Offset cells[IN_FLIGHT]; // NOWHERE if skipped, or past the end
    Offset rows[IN_FLIGHT];  // the part of that which the index decides

    template <int Threads>
    Updates(const Operands &operands, const Index &index, const Walk<RANK> &items,
            const Walk<PLACE_RANK> &places, Share<Threads> share) {
        auto at = [&](int k) { return items.locate(share.item(k)); };
        Offset outs[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            outs[k] = at(k).out;
        load_entries<ONCE>(operands, index, at, found, updates);
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            bool arrives = found[k] != SKIPPED && share.has(k);
            rows[k] = places.locate(arrives ? found[k] : 0).out;
            cells[k] = arrives ? outs[k] + rows[k] : NOWHERE;
        }
    }

    // Calls visit(update, cell, row), and uses the updates up. One copy of a long `visit` compiles
    // much faster than four. The arrays shift, as a variable subscript would take them out of
    // registers.
    template <class Visit> void consume(Visit visit) {
#pragma unroll 1
        for (int k = 0; k < IN_FLIGHT; k++) {
            visit(updates[0], cells[0], rows[0]);
#pragma unroll
            for (int j = 1; j < IN_FLIGHT; j++) {
                updates[j - 1] = updates[j];
                cells[j - 1] = cells[j];
                rows[j - 1] = rows[j];
            }
        }
    }
};
