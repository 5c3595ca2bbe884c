// Combining into cells that other threads combine into as well.
#pragma once

#include "reduce/state.cuh"

// Moves a cell, which did not start as a NaN, to a value that beats it.
template <class T> void atomic_improve(T *cell, T value) {
    constexpr bool rises = reduction == Reduce::max;
    if constexpr (is_float<T>) {
        // Positive floats order like signed integers, and negative ones like unsigned ones in
        // reverse. A NaN gets the bits that nothing beats.
        using Bits = decltype(bits_of(value));
        using Signed = Select<sizeof(T) == 8, i64, i32>;
        Bits bits = value == value ? bits_of(value) : ~Bits(0) >> rises;
        if (Signed(bits) >= 0)
            rises ? atomic_max((Signed *)cell, Signed(bits))
                  : atomic_min((Signed *)cell, Signed(bits));
        else
            rises ? atomic_min((Bits *)cell, bits) : atomic_max((Bits *)cell, bits);
    } else {
        rises ? atomic_max(cell, value) : atomic_min(cell, value);
    }
}

// Returns a value that the cell has reached or passed. T has 32 or 64 bits.
template <class T> T atomic_combine(T *cell, T value) {
    using Bits = decltype(bits_of(value));
    if constexpr (adds) {
        using Summed = Select<is_float<T>, T, Bits>;
        return add(T(atomic_add((Summed *)cell, Summed(value))), value);
    } else if constexpr (reduction == Reduce::prod) {
        for (Bits seen = load_fresh((Bits *)cell);;) {
            T product = combine(bit_cast<T>(seen), value);
            Bits expected = seen;
            if (bits_of(product) == seen ||
                (seen = atomic_compare_swap((Bits *)cell, seen, bits_of(product))) == expected)
                return product;
        }
    } else {
        T seen = bit_cast<T>(load_fresh((Bits *)cell));
        if (overtakes(value, seen)) // most updates do not, and never write
            atomic_improve(cell, value);
        return combine(seen, value);
    }
}

inline Standing atomic_combine(Standing *cell, Standing standing) {
    if (standing.bits > load_fresh(&cell->bits))
        atomic_max(&cell->bits, standing.bits);
    return standing;
}

// Each addition to an f32 total errs in proportion to the total so far. So in a long sum each
// thread parks once: it takes the total out of a cell that it has just reached, and adds it back
// when it has finished. Cells are emptied as often as they are reached, and stay small meanwhile.
// A spec asks for that with PARKS.
//
// This spreads the parkers over `span` turns. With no span, their turn never comes.
inline u32 parking_turn(u32 parker, u32 span) {
    u32 mixed = (parker + 1) * 0x9e3779b1u;
    return span ? multiply_high((mixed ^ mixed >> 15) * 0x85ebca6bu, span) : ~0u;
}

// Whether enough lanes look alike that folding them beats letting them collide.
inline bool is_crowded(bool looks_alike, int enough = 4) {
    return count_ones(warp_ballot(looks_alike)) >= enough;
}

// Folds the values of lanes with equal keys into the lowest of them, by pointer jumping. Returns
// how many lanes this one now stands for: 0 in the others.
template <class Key, class T> u32 fold_equal_lanes(Key key, T &value) {
    u32 equal = warp_match(key);
    u32 higher = equal & ~lower_lanes() & ~(1u << lane_id());
    u32 next = higher ? u32(lowest_one(higher)) : u32(WARP);
    while (warp_ballot(next < WARP)) {
        T other = from_lane(value, next);
        u32 after_next = from_lane(next, next);
        if (next < WARP) {
            value = combine(value, other);
            next = after_next;
        }
    }
    return equal & lower_lanes() ? 0 : count_ones(equal);
}
