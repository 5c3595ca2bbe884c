// What a fused scatter knows of an entry beside its destination.
#pragma once

#include "floats.cuh"
#include "index.cuh"
#include "options.cuh"

using SourceIndex = IndexOf<Select<has_source, SOURCE, i64>, 1, false>;
using Weight = Select<has_weights, WEIGHT, f32>;

struct alignas(8) Link {
    Count source;
    Weight weight;
};
