// The front of a flat loop over a scatter's updates.
#pragma once

#include "index.cuh"
#include "pack.cuh"

constexpr Offset NOWHERE = Offset(Count(1) << (OFFSET_BITS - 1));

// One thread's packs, and the offsets in `out` that they go to.
struct Updates {
    Pack packs[IN_FLIGHT];
    Offset cells[IN_FLIGHT]; // NOWHERE if skipped, or past `end`

    // Takes the thread's share of the block's IN_FLIGHT rows of items from `first` on.
    Updates(const Tensors &tensors, const Index &index, const Walk<RANK> &items,
            const Walk<PLACE_RANK> &places, Count first, Count end) {
        auto item = [&](int k) { return first + k * blockDim.x + threadIdx.x; };
        At at[IN_FLIGHT];
        Entry entries[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            at[k] = items.locate(lesser(item(k), end - 1));
            entries[k] = index.load(at[k]);
            packs[k] = tensors.read_update(at[k].updates);
        }
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++) {
            Count place = index.resolve(entries[k], at[k]);
            bool arrives = place != SKIPPED && item(k) < end;
            cells[k] = arrives ? at[k].out + places.locate(place).out : NOWHERE;
        }
    }
};
