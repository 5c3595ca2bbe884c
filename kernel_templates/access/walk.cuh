// From an item's number to its offsets. OFFSET_BITS is 32 or 64.
#pragma once

#include "abi/arguments.h"
#include "base/primitives.cuh"
#include "base/threads.cuh"

using Offset = Select<OFFSET_BITS == 64, i64, i32>;
using Count = Select<OFFSET_BITS == 64, u64, u32>;

// A point's offset in each operand, and the numbers that go with it.
#define EACH_COLUMN(X) OPERANDS(X) X(_, position, _) X(_, ordinal, _) X(_, key, _) X(_, pack, _)
#define COLUMN_FIELD(id, name, ...) Offset name;
#define COLUMN_SUM(id, name, ...) a.name + b.name,
#define COLUMN_MOVE(id, name, ...) Offset(steps) * Offset(axis.stride[column++]),

struct At {
    EACH_COLUMN(COLUMN_FIELD)
};

static_assert(sizeof(At) == KERNEL_COLUMN_COUNT * sizeof(Offset));

inline At operator+(At a, At b) { return {EACH_COLUMN(COLUMN_SUM)}; }

inline At along(const axis_argument &axis, Count steps) {
    int column = 0;
    return {EACH_COLUMN(COLUMN_MOVE)};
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
