// A group's reduction between kernels, and at its end.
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

// Writes a cell, and its arg and count, from all `length` entries of its group.
inline void finish_group(const Tensors &tensors, const tallies_argument &tallies, At cell,
                         const Accumulator &accumulator, u64 length) {
    u64 arrivals = has_source && length ? accumulator.contributions - counts_self(tensors) : length;
    if (arrivals)
        tensors.write(cell.out, finished(tensors, accumulator.total, arrivals));
    else
        tensors.leave(cell.out, cell.data);
    if (HAS_COUNT)
        tallies.count[cell.arrivals] = i64(arrivals);
#pragma unroll
    for (int i = 0; i < LANES && HAS_ARG; i++)
        tallies.arg[cell.arg + i * tallies.arg_lane_stride] =
            arrivals ? accumulator.winners[i] : -1;
}
