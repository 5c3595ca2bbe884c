// From index values to places. INDEX is their type, and COMPONENTS how many name one place.
#pragma once

#include "walk.cuh"

constexpr Count SKIPPED = ~Count(0);

// Wide enough for any index type, and signed unless that is u64.
using Value = Select<is_same<INDEX, u64>, u64, i64>;

// Keeps the earliest call's lowest bad position. Threads that cannot improve on it never lock.
inline void report_bad_value(const index_argument &index, i64 position, Value value, i64 extent,
                             int component) {
    fault_claim *claim = index.claim;
    auto improves = [&] {
        u64 call = load_fresh(&claim->call);
        return call == 0 || (call == index.call && position < load_fresh(&claim->position));
    };
    for (; improves(); relax()) {
        if (load_fresh(&claim->lock) || atomic_compare_swap(&claim->lock, 0u, 1u))
            continue;
        fence();
        if (improves()) {
            store_fresh(&claim->position, position);
            fault_report *report = index.report;
            *report = {
                0,        position,           i64(value), extent, int(index.first_axis) + component,
                index.op, is_same<Value, u64>};
            fence();
            store_fresh(&claim->call, index.call);
            store_fresh(&report->call, index.call);
        }
        fence();
        store_fresh(&claim->lock, 0u);
        return;
    }
}

inline bool is_below_base(Value value, i64 base) {
    return is_same<Value, u64> && base < 0 ? false : value < Value(base);
}

// Whether value - base is in [0, extent) as an exact integer, not just modulo 2^64.
inline bool is_inside(Value value, i64 base, u64 extent) {
    u64 difference = u64(value) - u64(base);
    bool carried = is_same<Value, u64> && base < 0 && difference < u64(value);
    return difference < extent && !is_below_base(value, base) && !carried;
}

template <class T> u64 remainder_of(T value, i64 extent) {
    T remainder = value % T(extent);
    return remainder + (i64(remainder) < 0 ? extent : 0);
}

// Out of line: it is rare, and large enough to slow both the compiler and the common path.
inline __noinline__ Count resolve_outside(const index_argument &index, i64 position, Value value,
                                          i64 extent, int component) {
    bool is_below = is_below_base(value, index.base);
    if (index.from_end && is_below && i64(value) >= -extent)
        return Count(value + extent);
    if (index.outside == OUTSIDE_SKIP)
        return SKIPPED;
    if (index.outside == OUTSIDE_REPORT || extent == 0) {
        report_bad_value(index, position, value, extent, component);
        return SKIPPED;
    }
    if (index.outside == OUTSIDE_CLAMP)
        return Count(is_below ? 0 : extent - 1);
    u64 place = remainder_of(value, extent) + extent - remainder_of(index.base, extent);
    return Count(place < u64(extent) ? place : place - extent);
}

// One entry's values, as they were loaded.
struct Entry {
    INDEX values[COMPONENTS ? COMPONENTS : 1];
};

// Take it as `const __grid_constant__`, or the call out of line copies it to every thread's stack.
struct Index {
    index_argument rules;
    i64 extent[COMPONENTS ? COMPONENTS : 1];

    // Apart from `resolve`, so that a thread can have several loads in flight.
    Entry load(At at) const {
        Entry entry = {};
#pragma unroll
        for (int c = 0; c < COMPONENTS; c++)
            entry.values[c] = load_once((const INDEX *)rules.values +
                                        (at.index + c * Offset(rules.component_stride)));
        return entry;
    }

    // The place, or SKIPPED.
    Count resolve(Entry entry, At at) const {
        Count place = 0;
        bool is_skipped = false;
#pragma unroll
        for (int c = 0; c < COMPONENTS; c++) {
            Value value = entry.values[c];
            Count coordinate = Count(u64(value) - u64(rules.base));
            if (rules.has_padding && i64(value) == rules.padding)
                coordinate = SKIPPED;
            else if (!is_inside(value, rules.base, extent[c]))
                coordinate = resolve_outside(rules, i64(at.position) + c, value, extent[c], c);
            is_skipped |= coordinate == SKIPPED;
            place = place * Count(extent[c]) + coordinate;
        }
        return is_skipped ? SKIPPED : place;
    }

    // The number of the entry's destination among those of all batches, or SKIPPED.
    Count key(Entry entry, At at, u64 keys_per_place) const {
        Count place = resolve(entry, at);
        return place == SKIPPED ? SKIPPED : at.key + place * Count(keys_per_place);
    }
};
