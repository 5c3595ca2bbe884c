// From index values to places.
#pragma once

#include "access/report.cuh"
#include "access/walk.cuh"

constexpr Count SKIPPED = ~Count(0);

// The non-negative remainder. The quotient is at most one too low.
template <class T> u64 wrapped(T value, const component_argument &component) {
    bool is_negative = T(-1) < T(0) && i64(value) < 0;
    u64 extent = component.extent, magnitude = u64(is_negative ? ~value : value);
    u64 remainder = magnitude - multiply_high(magnitude, component.reciprocal) * extent;
    remainder -= remainder < extent ? 0 : extent;
    return is_negative ? extent - 1 - remainder : remainder;
}

// All the rules, on exact integers.
template <class Value>
Count resolve_value(const index_argument &index, const component_argument &component, Value value,
                    i64 position, int number) {
    u64 extent = component.extent;
    if (index.has_padding && i64(value) == index.padding)
        return SKIPPED;
    bool base_is_lower = is_same<Value, u64> && index.base < 0; // than any value
    bool is_below = !base_is_lower && value < Value(index.base);
    u64 difference = u64(value) - u64(index.base);
    bool has_carried = base_is_lower && difference < u64(value);
    if (!is_below && !has_carried && difference < extent)
        return Count(difference);
    if (index.from_end && is_below && i64(value) >= -i64(extent))
        return Count(value + extent);
    if (index.outside == OUTSIDE_SKIP)
        return SKIPPED;
    if (index.outside == OUTSIDE_REPORT || extent == 0) {
        report_bad_value(index, position, value, extent, number);
        return SKIPPED;
    }
    if (index.outside == OUTSIDE_CLAMP)
        return Count(is_below ? 0 : extent - 1);
    u64 place = wrapped(value, component) + component.wrap_shift;
    return Count(place < extent ? place : place - extent);
}

// `Components` values of type T name one place. An index that `Yields` leaves the caches to a
// table. That costs up to a tenth, as its lines may then be dropped before all of their values are
// read.
template <class T, int Components, bool Yields = true> struct IndexOf {
    using Value = Select<is_same<T, u64>, u64, i64>; // wide enough for any T

    index_argument rules;
    component_argument components[Components ? Components : 1];

    Value load(At at, int c) const {
        const T *value = (const T *)rules.values + (at.index + c * Offset(rules.component_stride));
        return Yields ? load_once(value) : load_constant(value);
    }

    // Whether a value only needs the base subtracted.
    bool is_plain(u64 value, int c) const {
        return (value - rules.base < components[c].plain_extent) & (value != rules.padding);
    }

    Count resolve_in_full(At at) const {
        Count place = 0;
        bool is_skipped = false;
#pragma unroll
        for (int c = 0; c < Components; c++) {
            Count coordinate =
                resolve_value(rules, components[c], load(at, c), i64(at.position) + c, c);
            is_skipped |= coordinate == SKIPPED;
            place = place * Count(components[c].extent) + coordinate;
        }
        return is_skipped ? SKIPPED : place;
    }

    // Sets places[k] to the place of the entry at(k), or to SKIPPED.
    //
    // Plain values take a path without branches, on which all loads are in flight together. Any
    // other sends the thread through the full rules, one at a time. Those report nothing for an
    // entry whose bit in `wanted` is clear.
    template <int N, class Locate>
    void resolve(Count (&places)[N], Locate at, u32 wanted = ~0u) const {
        bool all_are_plain = true;
#pragma unroll
        for (int k = 0; k < N; k++) {
            places[k] = 0;
#pragma unroll
            for (int c = 0; c < Components; c++) {
                u64 value = load(at(k), c);
                all_are_plain &= is_plain(value, c);
                places[k] = places[k] * Count(components[c].extent) + Count(value - rules.base);
            }
        }
#pragma unroll 1
        for (int k = 0; k < N && !all_are_plain; k++) {
            Count place = wanted >> k & 1 ? resolve_in_full(at(k)) : SKIPPED;
            // A variable subscript would move the array out of registers.
#pragma unroll
            for (int j = 0; j < N; j++)
                places[j] = j == k ? place : places[j];
        }
    }

    // The same for keys, which number the destinations of all batches.
    template <int N, class Locate> void resolve_keys(Count (&keys)[N], Locate at) const {
        resolve(keys, at);
#pragma unroll
        for (int k = 0; k < N; k++)
            keys[k] =
                keys[k] == SKIPPED ? SKIPPED : at(k).key + keys[k] * Count(rules.keys_per_place);
    }
};

#ifdef INDEX
using Index = IndexOf<INDEX, COMPONENTS>;
#endif
