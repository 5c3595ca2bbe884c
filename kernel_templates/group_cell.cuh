// A group's reduction between kernels.
#pragma once

#include "groups.cuh"
#include "total.cuh"

// Only sources can leave a group with fewer arrivals than entries, so only then are they stored.
struct Partials : group_partials_argument {
    Count slot(const Piece &piece, Key start, At at) const {
        return Count(partial_row(piece, start)) * Count(row_packs) + at.pack;
    }

    void store(Count slot, const Accumulator &accumulator) const {
        ((Total *)totals)[slot] = accumulator.total;
        if (has_source)
            contributions[slot] = accumulator.contributions;
#pragma unroll
        for (int i = 0; i < LANES && HAS_ARG; i++)
            winners[u64(slot) * LANES + i] = accumulator.winners[i];
    }

    Accumulator load(Count slot) const {
        Accumulator accumulator = {((const Total *)totals)[slot],
                                   has_source ? Count(contributions[slot]) : 1};
#pragma unroll
        for (int i = 0; i < LANES && HAS_ARG; i++)
            accumulator.winners[i] = Offset(winners[u64(slot) * LANES + i]);
        return accumulator;
    }
};
