// A pass of atomics, with the phases around it that make one launch of a scatter into a new `out`,
// or of one in which the cells' own values must not count.
#include "atomic_pass.cuh"

inline void start_cells(const Tensors &tensors, const Walk<1> &cells) {
    for (Count cell = blockIdx.x * ATOMIC_THREADS + threadIdx.x; cell < Count(cells.axes[0].extent);
         cell += gridDim.x * ATOMIC_THREADS) {
        At at = cells.locate(cell);
        tensors.write_cached(at.out, tensors.leftover_pack(at.data));
    }
}

using Bits = decltype(bits_of(Wide()));

inline bool is_empty(Element value) { return bits_of(value) == bits_of(identity()); }

inline Bits *lane_at(const Tensors &tensors, Offset cell, int lane) {
    return (Bits *)tensors.out + (i64(cell) * LANES + lane);
}

// Sets the cells that updates reach to the identity. Looking first spares a hot cell a queue of
// equal stores.
inline void empty_cells(const Tensors &tensors, const Updates &updates) {
    Pack cells[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        if (updates.cells[k] != NOWHERE)
            cells[k] = tensors.read_out(updates.cells[k]);
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
#pragma unroll
        for (int i = 0; i < LANES && updates.cells[k] != NOWHERE; i++)
            if (!is_empty(cells[k].lanes[i]))
                *lane_at(tensors, updates.cells[k], i) = bits_of(identity());
}

// Turns a -0 that watch_zero guessed back into +0, wherever any other value arrived.
inline void mend_zeros(const Tensors &tensors, Updates &updates) {
    updates.consume([&](int, Pack update, Offset cell, Offset) {
        if (cell == NOWHERE)
            return;
        Pack held = tensors.read_out(cell);
#pragma unroll
        for (int i = 0; i < LANES; i++)
            if (is_empty(held.lanes[i]) && !is_empty(update.lanes[i]))
                *lane_at(tensors, cell, i) = 0;
    });
}

extern "C" __global__ void __launch_bounds__(ATOMIC_THREADS,
                                             blocks_for(ATOMIC_RESIDENT_THREADS, ATOMIC_THREADS))
    KERNEL(phases_argument phases, Tensors tensors, Index index, Walk<RANK> items,
           Walk<PLACE_RANK> places, atomic_argument atomic, Walk<1> cells) {
    constexpr exclusion excluding = exclusion(EXCLUSION);
    auto start = [&] { start_cells(tensors, cells); };
    auto combine = [&] {
        combine_updates<excluding == EXCLUDE_BY_WATCH>(tensors, index, items, places, atomic);
    };
    auto touch = [&] {
        if (excluding == EXCLUDE_BY_WATCH && *atomic.zero_watch != index.rules.call)
            return;
        for_each_share(atomic, [&](Share<ATOMIC_THREADS> share) {
            Updates updates(tensors, index, items, places, share);
            excluding == EXCLUDE_BY_WATCH ? mend_zeros(tensors, updates)
                                          : empty_cells(tensors, updates);
        });
    };
    if constexpr (excluding == EXCLUDE_BY_TOUCH)
        run_phases(phases, start, touch, combine);
    else if constexpr (excluding == EXCLUDE_BY_WATCH)
        run_phases(phases, start, combine, touch);
    else
        run_phases(phases, start, combine);
}
