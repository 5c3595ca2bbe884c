// The reduce stage where order matters: one pack's running reduction, from left to right.
#pragma once

#include "reduce/arithmetic.cuh"

#ifndef ARG_TYPE
#define ARG_TYPE void
#endif

constexpr bool has_arg = !is_same<ARG_TYPE, void>;

// Aligned, so that partial results move through memory in whole vectors.
template <class T> struct alignas(LANES * sizeof(T) < 16 ? LANES * sizeof(T) : 16) Lanes {
    T lanes[LANES];

    // Of lane(i) for each i.
    template <class Lane> static Lanes of(Lane lane) {
        Lanes all;
#pragma unroll
        for (int i = 0; i < LANES; i++)
            all.lanes[i] = lane(i);
        return all;
    }
};

template <class T> Lanes<T> combine(Lanes<T> a, Lanes<T> b) {
    return Lanes<T>::of([&](int i) { return combine(a.lanes[i], b.lanes[i]); });
}

using Total = Lanes<Wide>;

inline Total total_of(Pack pack) {
    return Total::of([&](int i) { return widen(pack.lanes[i]); });
}
inline Total total_of(Update update) {
    return Total::of([&](int i) { return widen(update.lane(i)); });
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

// The fields that a kernel ignores cost it nothing.
struct Accumulator {
    Total total = Total::of([](int) { return identity(); });
    Count contributions = 0;
    Offset winners[LANES] = {};

    void add(const Accumulator &later) {
        if (has_source && later.contributions == 0)
            return;
#pragma unroll
        for (int i = 0; i < LANES && has_arg; i++)
            if (contributions == 0 || overtakes(later.total.lanes[i], total.lanes[i]))
                winners[i] = later.winners[i];
        total = contributions == 0 && !has_identity ? later.total : combine(total, later.total);
        contributions += later.contributions;
    }

    void add(Total value, Offset ordinal) {
        Accumulator later = {value, 1};
#pragma unroll
        for (Offset &winner : later.winners)
            winner = ordinal;
        add(later);
    }

    void add(const Update &update) {
        if (!update.is_skipped)
            add(total_of(update), update.ordinal);
    }

    // Another lane's. Only a source can leave that without contributions.
    Accumulator in_lane(u32 lane) const {
        Accumulator other = {from_lane(total, lane),
                             has_source ? from_lane(contributions, lane) : 1};
#pragma unroll
        for (int i = 0; i < LANES && has_arg; i++)
            other.winners[i] = from_lane(winners[i], lane);
        return other;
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
