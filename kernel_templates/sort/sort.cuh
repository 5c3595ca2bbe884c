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
