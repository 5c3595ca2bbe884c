// Finding a bucket's entries among so few that every block can read them all. It needs no split,
// so one launch does a whole scatter.
#pragma once

#include "access/index.cuh"
#include "bucket/bucket.cuh"

static_assert(MOST_IN_BUCKET <= 1 << SPLIT_TILE_BITS, "the entries make one tile");

inline u32 *found() { return listed() + BUCKET_SHARE * blockDim.x; }

// Lists the words of the block's own bucket, and returns their span.
inline Span pick(const buckets_argument &buckets, const IndexOf<INDEX, COMPONENTS, false> &index,
                 const Walk<ENTRY_RANK> &entries) {
    constexpr int BATCH = Bucket::BATCH;
    u32 count = buckets.entries, steps = Bucket::steps_for(count);
    u32 first = warp_id() * steps * WARP, first_key = blockIdx.x * buckets.places;

    // Each warp lists those of its stretch, which stay within that. The others only count if their
    // bucket is a lower one.
    u32 own = 0, lower = 0;
#pragma unroll 1
    for (u32 batch = first; batch < lesser(first + steps * WARP, count); batch += BATCH * WARP) {
        auto entry = [&](int k) { return batch + k * WARP + lane_id(); };
        Count keys[BATCH];
        index.resolve_keys(keys,
                           [&](int k) { return entries.locate(lesser(entry(k), count - 1)); });
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            u32 key = entry(k) < count ? u32(keys[k]) : NO_KEY;
            bool is_own = key - first_key < buckets.places;
            u32 lanes = warp_ballot(is_own);
            if (is_own)
                found()[first + own + count_ones(lanes & lower_lanes())] =
                    (key - first_key) << SPLIT_TILE_BITS | entry(k);
            own += count_ones(lanes);
            lower += key < first_key;
        }
    }
    u32 all, start = from_lane(sum_before(lower << 16 | (lane_id() ? 0 : own), &all), 0) & 0xffff;
    for (u32 i = lane_id(); i < own; i += WARP)
        listed()[start + i] = found()[first + i];
    return {all >> 16, all & 0xffff};
}
