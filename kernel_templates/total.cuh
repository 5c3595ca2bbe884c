// The running reduction of one pack, from its first contribution to its cell.
#pragma once

#include "arithmetic.cuh"
#include "walk.cuh"

// Aligned, so that partial totals move through memory in whole vectors.
struct alignas(LANES * sizeof(Wide) < 16 ? LANES * sizeof(Wide) : 16) Total {
    Wide lanes[LANES];
};

inline Total total_of(Total total) { return total; }

inline Total total_of(Pack pack) {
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

// Combines contributions from left to right.
struct Accumulator {
    Total total = empty_total();
    bool is_empty = true;

    template <class Contribution> void add(Contribution contribution) {
        Total next = total_of(contribution);
        total = is_empty && !has_identity ? next : combine(total, next);
        is_empty = false;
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
                if (first + k < count)
                    values[k] = load(addresses[k]);
#pragma unroll
            for (u32 k = 0; k < Width; k++)
                if (first + k < count)
                    add(values[k]);
        }
    }
};

// Starts a cell's reduction with its own value, if that counts.
inline Accumulator begin_cell(const Tensors &tensors, At cell) {
    Accumulator accumulator;
    if (!assigns && !tensors.exclude_self)
        accumulator.add(tensors.leftover == LEFTOVER_KEEP ? tensors.read_out(cell.out)
                                                          : tensors.read_data(cell.data));
    return accumulator;
}

// The value of a cell that `arrivals` updates reached.
inline Pack finished(const Tensors &tensors, Total total, u64 arrivals) {
    Pack pack;
#pragma unroll
    for (int i = 0; i < LANES; i++)
        pack.lanes[i] = narrow(conclude(total.lanes[i], arrivals + !tensors.exclude_self));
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
