// A pass of atomics, with the phases around it that make one launch of a scatter into a new `out`,
// or of one in which the cells' own values must not count.
#include "atomic/pass.cuh"

inline void start_cells(const Operands &operands, const Walk<1> &cells) {
    for (Count cell = blockIdx.x * ATOMIC_THREADS + threadIdx.x; cell < Count(cells.axes[0].extent);
         cell += gridDim.x * ATOMIC_THREADS) {
        At at = cells.locate(cell);
        operands.write<AGAIN>(at.out, operands.leftover_pack(at));
    }
}

using Bits = decltype(bits_of(Wide()));

inline Bits *lane_at(const Operands &operands, Offset cell, int lane) {
    return (Bits *)operands.out + (i64(cell) * LANES + lane);
}

// Sets the cells that updates reach to the identity. Looking first spares a hot cell a queue of
// equal stores.
inline void empty_cells(const Operands &operands, const Updates &updates) {
    Pack cells[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        if (updates.cells[k] != NOWHERE)
            cells[k] = operands.read_out(updates.cells[k]);
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
#pragma unroll
        for (int i = 0; i < LANES && updates.cells[k] != NOWHERE; i++)
            if (!is_identity(cells[k].lanes[i]))
                *lane_at(operands, updates.cells[k], i) = bits_of(identity());
}

// Turns a -0 that watch_zero guessed back into +0, wherever any other value arrived.
inline void mend_zeros(const Operands &operands, Updates &updates) {
    updates.consume([&](Update update, Offset cell, Offset) {
        if (cell == NOWHERE)
            return;
        Pack held = operands.read_out(cell);
#pragma unroll
        for (int i = 0; i < LANES; i++)
            if (is_identity(held.lanes[i]) && !is_identity(widen(update.lane(i))))
                *lane_at(operands, cell, i) = 0;
    });
}

extern "C" __global__ void __launch_bounds__(ATOMIC_THREADS,
                                             blocks_for(ATOMIC_RESIDENT_THREADS, ATOMIC_THREADS))
    KERNEL(phases_argument phases, Operands operands, Index index, Walk<RANK> items,
           Walk<PLACE_RANK> places, atomic_argument atomic, Walk<1> cells) {
    constexpr exclusion excluding = exclusion(EXCLUSION);
    auto start = [&] { start_cells(operands, cells); };
    auto combine = [&] {
        combine_updates<excluding == EXCLUDE_BY_WATCH>(operands, index, items, places, atomic);
    };
    auto touch = [&] {
        if (excluding == EXCLUDE_BY_WATCH && *atomic.zero_watch != index.rules.call)
            return;
        for_each_share(atomic, [&](Share<ATOMIC_THREADS> share) {
            Updates updates(operands, index, items, places, share);
            excluding == EXCLUDE_BY_WATCH ? mend_zeros(operands, updates)
                                          : empty_cells(operands, updates);
        });
    };
    if constexpr (excluding == EXCLUDE_BY_TOUCH)
        run_phases(phases, start, touch, combine);
    else if constexpr (excluding == EXCLUDE_BY_WATCH)
        run_phases(phases, start, combine, touch);
    else
        run_phases(phases, start, combine);
}
