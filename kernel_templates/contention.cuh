// Combining into cells that other threads combine into as well.
#pragma once

#include "total.cuh"

// Returns what the cell became. T has 32 or 64 bits.
template <class T> T atomic_combine(T *cell, T value) {
    using Bits = decltype(bits_of(value));
    if constexpr (adds) {
        using Summed = Select<is_float<T>, T, Bits>;
        return add(T(atomic_add((Summed *)cell, Summed(value))), value);
    } else {
        // Most updates lose a minimum or a maximum, and those never write.
        for (Bits seen = load_fresh((Bits *)cell);;) {
            T combined = combine(bit_cast<T>(seen), value);
            Bits expected = seen;
            if (bits_of(combined) == seen ||
                (seen = atomic_compare_swap((Bits *)cell, seen, bits_of(combined))) == expected)
                return combined;
        }
    }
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
