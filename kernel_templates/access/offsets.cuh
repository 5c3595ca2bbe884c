// The caller's CSR offsets, of type INDEX. Bad ones are clamped, so that whatever follows stays
// inside the operands.
#pragma once

#include "access/index.cuh"

struct Offsets : Index {
    u64 entry_count() const { return components[0].extent; }

    Value given(u64 place) const {
        return load_constant((const INDEX *)rules.values + i64(place) * rules.component_stride);
    }

    u64 clamped(u64 place) const { return lesser(u64(given(place)), entry_count()); }

    void check(u64 place) const {
        if (u64(given(place)) > entry_count() || (place > 0 && given(place) < given(place - 1)))
            report_bad_value(rules, i64(place), given(place), i64(entry_count()), 0);
    }

    // The place that takes an entry, or SKIPPED. Groups of one size, which are common, need no
    // search.
    Count place_of(u64 entry, u64 destinations) const {
        u64 guess = u64((f64(entry) + 0.5) / f64(entry_count()) * f64(destinations));
        if (guess < destinations && (clamped(guess) <= entry) & (entry < clamped(guess + 1)))
            return Count(guess);
        u64 low = 0, high = destinations + 1; // of the first offset beyond the entry
        while (low < high) {
            u64 middle = low + (high - low) / 2;
            if (clamped(middle) > entry)
                high = middle;
            else
                low = middle + 1;
        }
        return low > 0 && low <= destinations ? Count(low - 1) : SKIPPED;
    }
};
