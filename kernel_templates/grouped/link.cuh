// An entry's source beside its weight. reduce.cu meets the entries out of order, and so goes to
// memory once for both. A source that is not plain is left for it to resolve, as SKIPPED.
#pragma once

#include "access/load.cuh"

struct alignas(8) Link {
    Count source;
    Weight weight;
};
