// The running reduction of one pack, from its first contribution to its cell.
#pragma once

#include "arithmetic.cuh"
#include "walk.cuh"

// Aligned, so that partial totals move through memory in whole vectors.
struct alignas(LANES * sizeof(Wide) < 16 ? LANES * sizeof(Wide) : 16) Total {
    Wide lanes[LANES];
};

inline Total total_of(Total total) { return total; }

template <class T, class Word> Total total_of(PackOf<T, Word> pack) {
    Total total;
#pragma unroll
    for (int i = 0; i < LANES; i++)
        total.lanes[i] = widen(pack.lanes[i]);
    return total;
}

inline Total empty_total() {
    Total total;
#pragma unroll
    for (Wide &lane : total.lanes)
        lane = identity();
    return total;
}

inline Total combine(Total a, Total b) {
#pragma unroll
    for (int i = 0; i < LANES; i++)
        a.lanes[i] = combine(a.lanes[i], b.lanes[i]);
    return a;
}

// Whether `later` takes a minimum or a maximum from `earlier`. Ties stay, and so does a NaN.
template <class T> bool overtakes(T later, T earlier) {
    if constexpr (reduction != Reduce::min && reduction != Reduce::max)
        return true;
    else if constexpr (is_float<T>)
        return earlier == earlier && bits_of(combine(earlier, later)) != bits_of(earlier);
    else
        return combine(earlier, later) != earlier;
}

// Combines contributions from left to right. The fields that a kernel ignores cost it nothing.
struct Accumulator {
    Total total = empty_total();
    Count contributions = 0;
    Offset winners[LANES] = {};

    void add(const Accumulator &later) {
        if (has_source && later.contributions == 0)
            return;
#pragma unroll
        for (int i = 0; i < LANES && HAS_ARG; i++)
            if (contributions == 0 || overtakes(later.total.lanes[i], total.lanes[i]))
                winners[i] = later.winners[i];
        total = contributions == 0 && !has_identity ? later.total : combine(total, later.total);
        contributions += later.contributions;
    }

    // A pack or a total. `ordinal` is what arg calls it.
    template <class Contribution> void add(Contribution contribution, Offset ordinal = -1) {
        Accumulator later = {total_of(contribution), 1};
#pragma unroll
        for (Offset &winner : later.winners)
            winner = ordinal;
        add(later);
    }

    // Adds load(where(i)) for each i below `count`, which is not 0. Finding and loading are
    // separate steps so that `Width` of each are in flight together.
    template <int Width = IN_FLIGHT, class Where, class Load>
    void add_run(u32 count, Where where, Load load) {
#pragma unroll 1
        for (u32 first = 0; first < count; first += Width) {
            decltype(where(0)) addresses[Width];
            decltype(load(addresses[0])) values[Width];
#pragma unroll
            for (u32 k = 0; k < Width; k++)
                addresses[k] = where(lesser(first + k, count - 1));
#pragma unroll
            for (u32 k = 0; k < Width; k++)
                values[k] = load(addresses[k]);
#pragma unroll
            for (u32 k = 0; k < Width; k++)
                if (first + k < count)
                    add(values[k]);
        }
    }
};

inline bool counts_self(const Tensors &tensors) { return !assigns && !tensors.exclude_self; }

// Starts a cell's reduction with its own value, if that counts.
inline Accumulator begin_cell(const Tensors &tensors, At cell) {
    Accumulator accumulator;
    if (counts_self(tensors))
        accumulator.add(tensors.leftover == LEFTOVER_KEEP ? tensors.read_out(cell.out)
                                                          : tensors.read_data(cell.data));
    return accumulator;
}

// The value of a cell that `arrivals` updates reached.
inline Pack finished(const Tensors &tensors, Total total, u64 arrivals) {
    Pack pack;
#pragma unroll
    for (int i = 0; i < LANES; i++)
        pack.lanes[i] =
            rounded<Element>(conclude(total.lanes[i], arrivals + !tensors.exclude_self));
    return pack;
}

// What a cell holds before any update: in `out`, in `data`, or the fill.
inline Pack own_value(const Tensors &tensors, At cell) {
    return tensors.leftover == LEFTOVER_KEEP ? tensors.read_out(cell.out)
                                             : tensors.leftover_pack(cell.data);
}

// Settles a cell from the total of its updates alone, where the order is free.
inline void settle_cell(const Tensors &tensors, At cell, Pack own, Total updates, u64 arrivals) {
    Total total = tensors.exclude_self ? updates : combine(total_of(own), updates);
    if (arrivals || tensors.leftover != LEFTOVER_KEEP)
        tensors.write(cell.out, arrivals ? finished(tensors, total, arrivals) : own);
}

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
