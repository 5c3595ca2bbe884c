// From an item's number to its offsets. OFFSET_BITS is 32 or 64.
#pragma once

#include "arguments.h"
#include "primitives.cuh"
#include "threads.cuh"

using Offset = Select<OFFSET_BITS == 64, i64, i32>;
using Count = Select<OFFSET_BITS == 64, u64, u32>;

struct At {
    Offset out, data, index, updates, position, key, pack, source, weights, arg, arrivals, ordinal;
};

inline At operator+(At a, At b) {
    return {a.out + b.out,         a.data + b.data,         a.index + b.index,
            a.updates + b.updates, a.position + b.position, a.key + b.key,
            a.pack + b.pack,       a.source + b.source,     a.weights + b.weights,
            a.arg + b.arg,         a.arrivals + b.arrivals, a.ordinal + b.ordinal};
}

inline At along(const axis_argument &axis, Count steps) {
    auto moved = [&](column column) { return Offset(steps) * Offset(axis.stride[column]); };
    return {moved(COLUMN_OUT),     moved(COLUMN_DATA),     moved(COLUMN_INDEX),
            moved(COLUMN_UPDATES), moved(COLUMN_POSITION), moved(COLUMN_KEY),
            moved(COLUMN_PACK),    moved(COLUMN_SOURCE),   moved(COLUMN_WEIGHTS),
            moved(COLUMN_ARG),     moved(COLUMN_ARRIVALS), moved(COLUMN_ORDINAL)};
}

// Row-major order over `Rank` axes. The columns that a kernel ignores cost it nothing.
template <int Rank> struct Walk {
    axis_argument axes[Rank];

    // `number` must be in range, which keeps its top bit clear for the division.
    At locate(Count number) const {
        At at = {};
#pragma unroll
        for (int i = Rank - 1; i > 0; i--) {
            const axis_argument &axis = axes[i];
            Count outer = (multiply_high(number, Count(axis.multiplier)) + number) >> axis.shift;
            at = at + along(axis, number - outer * Count(axis.extent));
            number = outer;
        }
        return at + along(axes[0], number);
    }
};

// A thread's share of the IN_FLIGHT rows of neighbouring items that its block takes from `first`
// on. Past the end it repeats the last item, which keeps loads free of branches.
template <int Threads> struct Share {
    Count end;
    Count first = Count(blockIdx.x) * (IN_FLIGHT * Threads);

    Count unclamped(int k) const { return first + k * Threads + threadIdx.x; }
    Count item(int k) const { return lesser(unclamped(k), end - 1); }
    bool has(int k) const { return unclamped(k) < end; }
};
