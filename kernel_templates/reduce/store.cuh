// The store: what becomes of a cell's result. It is concluded, rounded and written, and so are any
// arg and count.
#pragma once

#include "reduce/total.cuh"

#ifndef ARRIVALS_TYPE
#define ARRIVALS_TYPE void
#endif

constexpr bool has_count = !is_same<ARRIVALS_TYPE, void>;
constexpr Offset OWN_VALUE = -1; // in arg, where no update won

// Without a source that may be skipped, an assign knows its winner without looking at the others.
constexpr bool takes_last = assigns && !has_source;

inline bool counts_self(const Operands &operands) { return !assigns && !operands.exclude_self; }

// Starts a cell's reduction with its own value, if that counts.
inline Accumulator begin_cell(const Operands &operands, At cell) {
    Accumulator accumulator;
    if (counts_self(operands))
        accumulator.add(total_of(operands.leftover == LEFTOVER_KEEP
                                     ? operands.read_out(cell.out)
                                     : operands.read<ONCE, Pack>(operands.data, cell.data)),
                        OWN_VALUE);
    return accumulator;
}

// winner(i) is the ordinal of the update that won lane i.
template <class Winner>
void store_tallies(const Operands &operands, At cell, u64 arrivals, Winner winner) {
    if (has_count)
        ((i64 *)operands.count)[cell.count] = i64(arrivals);
#pragma unroll
    for (int i = 0; i < LANES && has_arg; i++)
        ((i64 *)operands.arg)[cell.arg + i * operands.arg_lane_stride] =
            arrivals ? winner(i) : OWN_VALUE;
}

// The value of a cell that `arrivals` updates reached.
inline Pack finished(const Operands &operands, Total total, u64 arrivals) {
    Pack pack;
#pragma unroll
    for (int i = 0; i < LANES; i++)
        pack.lanes[i] =
            rounded<Element>(conclude(total.lanes[i], arrivals + !operands.exclude_self));
    return pack;
}

// Stores a cell that began with begin_cell, and has taken all `entries` that were meant for it.
template <Caching C>
void store_cell(const Operands &operands, At cell, const Accumulator &accumulator, u64 entries) {
    u64 arrivals =
        has_source && entries ? accumulator.contributions - counts_self(operands) : entries;
    if (arrivals)
        operands.write<C>(cell.out, finished(operands, accumulator.total, arrivals));
    else if (operands.leftover != LEFTOVER_KEEP)
        operands.write<C>(cell.out, operands.leftover_pack(cell));
    store_tallies(operands, cell, arrivals, [&](int i) { return accumulator.winners[i]; });
}
