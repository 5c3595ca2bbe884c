// Evaluating a FORMULA of formulas.h for LANES neighbours. Each operand has a type such as
// DATA_TYPE, which is void if it is absent. Those in the mask STILL are the same in all lanes.
#pragma once

#include "abi/formulas.h"
#include "access/walk.cuh"
#include "base/floats.cuh"

using Float = FLOAT;

struct Map : map_argument, operands_argument {};

template <class T> constexpr bool is_present = !is_same<T, void>;
template <class T> constexpr bool is_integer = is_same<T, i32> || is_same<T, i64>;

template <class T, int N = LANES> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Lanes {
    T lanes[N];
};

using Values = Lanes<Float>;

template <class T> auto number(T value) {
    if constexpr (is_integer<T>)
        return value;
    else
        return Float(exact(value));
}

// One operand's lanes, as they were loaded.
template <class T, bool IsStill> struct Operand {
    using Stored = Lanes<Select<is_present<T>, T, Float>, IsStill ? 1 : LANES>;
    Stored stored;

    void load(const void *base, Offset at) {
        if constexpr (is_present<T>)
            stored = *(const Stored *)((const T *)base + at);
    }

    auto get(int lane, Float otherwise) const {
        if constexpr (is_present<T>)
            return number(stored.lanes[IsStill ? 0 : lane]);
        else
            return otherwise;
    }
};

inline bool are_tied(Float p, Float q) {
    using Bits = Select<is_same<Float, f64>, u64, u32>;
    return bit_cast<Bits>(p) == bit_cast<Bits>(q) || (p != p && q != q);
}

// Where an entry leads. One that is skipped reads place 0, which keeps the loads free of branches.
struct Lead {
    Offset place = 0, source = 0;
    bool is_skipped = false;

    Lead() = default;

    template <class Place = INDEX_TYPE> Lead(const Map &map, At at) {
        if constexpr (is_present<Place>) {
            place = Offset(load_constant((const Place *)map.index + at.index));
            if constexpr (is_present<SOURCE_TYPE>)
                source = Offset(load_constant((const Place *)map.source_index + at.index));
            is_skipped = place < 0;
            place = greater(place, Offset(0));
            source = greater(source, Offset(0));
        }
    }

    At moved(At at, const Map &map, const Walk<PLACE_RANK> &places) const {
        at.updates += source * Offset(map.source_stride);
        return at + places.locate(Count(place));
    }
};

inline Float fill_of(const Map &map) {
    OUT_TYPE fill;
    memcpy(&fill, map.fill, sizeof fill);
    return Float(number(fill));
}

struct Inputs {
    Operand<UPDATES_TYPE, bool(STILL & 1)> xs;
    Operand<WEIGHTS_TYPE, bool(STILL & 2)> ys;
    Operand<DATA_TYPE, bool(STILL & 4)> as;
    Operand<ARG_TYPE, bool(STILL & 8)> bs;

    void load(const Map &map, At at) {
        xs.load(map.updates, at.updates);
        ys.load(map.weights, at.weights);
        as.load(map.data, at.data);
        bs.load(map.arg, at.arg);
    }

    Float evaluate(const Map &map, int lane, i64 ordinal) const {
        Float x = xs.get(lane, 0), y = ys.get(lane, 1), c = x * y;
        Float a = as.get(lane, 0), b = Float(bs.get(lane, 0));
        i64 n = is_integer<ARG_TYPE> ? i64(bs.get(lane, 0)) : 0;
#define VALUE_IF_CHOSEN(name, expression) FORMULA == FORMULA_##name ? Float(expression):
        Float value = FORMULAS(VALUE_IF_CHOSEN) 0;
        Float factor = map.factor == FACTOR_X ? x : y;
        return map.factor == FACTOR_NONE
                   ? value
                   : TIMES_FACTOR(FORMULA, value, factor, are_tied(c, b), n == ordinal);
    }
};

template <int N> void write(const Map &map, Offset at, Lanes<Float, N> values) {
    auto *out = (Lanes<OUT_TYPE, N> *)((OUT_TYPE *)map.out + at);
    Lanes<OUT_TYPE, N> result;
    if (map.adds) {
        result = *out;
#pragma unroll
        for (int i = 0; i < N; i++)
            values.lanes[i] += Float(number(result.lanes[i]));
    }
#pragma unroll
    for (int i = 0; i < N; i++)
        result.lanes[i] = rounded<OUT_TYPE>(values.lanes[i]);
    *out = result;
}
