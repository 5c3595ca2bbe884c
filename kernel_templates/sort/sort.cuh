// A stable sort of (destination, entry) pairs. KEY, u32 or u64, is the type of both.
#pragma once

#include "abi/arguments.h"
#include "base/threads.cuh"

using Key = KEY;

// Skipped entries have this key until the first pass drops them.
constexpr Key NO_KEY = ~Key(0);

inline u32 digit_of(Key key, const sort_argument &sort, int pass) {
    return u32(key >> (pass * sort.bits)) & ((1u << sort.bits) - 1);
}

// The lanes with a key that have this lane's digit. Ballots beat the match instruction here.
template <int Bits> u32 lanes_alike(u32 digit, bool has_key) {
    u32 lanes = warp_ballot(has_key);
#pragma unroll
    for (int bit = 0; bit < Bits; bit++) {
        bool is_set = digit >> bit & 1;
        lanes &= warp_ballot(is_set) ^ (is_set ? 0 : ~0u);
    }
    return lanes;
}
