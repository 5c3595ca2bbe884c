// Finding a bucket's entries: they lie in one run of each tile.
#pragma once

#include "bucket/bucket.cuh"

// A team of threads shares a run, and each takes every `team`-th entry.
struct Run {
    u32 tile, team, member;
    u32 start, length;
    u32 position; // of its first entry, among those met so far
};

// Calls visit(run) in every thread, for the runs from `tile` on, until they have `enough` entries.
// The span's begin is right if it went through all.
template <class Visit>
Span for_each_run(const buckets_argument &buckets, u32 bucket, u32 tile, u32 enough, Visit visit) {
    Span span = {};
    u32 team = 1 << buckets.team_bits;
    for (; tile < buckets.tiles && span.count < enough; tile += blockDim.x >> buckets.team_bits) {
        Run run = {tile + (threadIdx.x >> buckets.team_bits), team, threadIdx.x & (team - 1)};
        if (run.tile < buckets.tiles) {
            const u16 *starts = buckets.starts + run.tile * buckets.row + bucket;
            run.start = load_constant(starts);
            run.length = load_constant(starts + 1) - run.start;
        }
        // A run starts after its tile's entries of all lower buckets, so the starts add up too.
        u64 own = run.member == team - 1 ? u64(run.start) << 32 | run.length : 0, both;
        run.position = span.count + u32(sum_before(own, &both));
        span = {span.begin + u32(both >> 32), span.count + u32(both)};
        visit(run);
    }
    return span;
}

// Lists where the entries lie in `words`: after `skip` of them, as many as there is `room` for.
inline void list_addresses(const buckets_argument &buckets, Run run, u32 skip, u32 room) {
    constexpr u32 FEW_ROUNDS = 32;
    u32 low = greater(run.position, skip) - skip;
    u32 high = lesser(greater(run.position + run.length, skip) - skip, room);
    u32 origin = (run.tile << buckets.tile_bits) + run.start + skip - run.position;
    bool is_long = run.team < WARP && high > low + FEW_ROUNDS * run.team;
#pragma unroll 1
    for (u32 i = low + run.member; i < high && !is_long; i += run.team)
        listed()[i] = origin + i;
    for (u32 lanes = warp_ballot(is_long && run.member == 0); lanes; lanes &= lanes - 1) {
        u32 lane = lowest_one(lanes), end = from_lane(high, lane), theirs = from_lane(origin, lane);
#pragma unroll 1
        for (u32 i = from_lane(low, lane) + lane_id(); i < end; i += WARP)
            listed()[i] = theirs + i;
    }
}

// What is listed stands for an entry and its destination in the bucket. A carried update is known
// by its address. Without words, a bucket is one destination.
struct FromTiles {
    const buckets_argument &buckets;

    u32 word(u32 address) const {
        return buckets.words ? load_constant(buckets.words + address) : 0;
    }

    u32 entry(u32 address, u32 word) const {
        return buckets.carried
                   ? address
                   : address >> buckets.tile_bits << buckets.tile_bits | (word & IN_TILE);
    }
};

inline u32 count_parts(const buckets_argument &buckets, u32 entries) {
    return (entries + (1 << buckets.part_bits) - 1) >> buckets.part_bits;
}

// Lists the parts of a hot bucket, for the kernel that follows.
inline void leave_to_parts(const buckets_argument &buckets, sort_state *state, Span span) {
    __shared__ u32 hot, first_part;
    if (threadIdx.x == 0) {
        hot = atomic_add(&state->hot_count, 1u);
        first_part = atomic_add(&state->part_count, count_parts(buckets, span.count));
        buckets.hot[hot] = {blockIdx.x, span.begin, span.count, first_part};
    }
    for_each_run(buckets, blockIdx.x, 0, ~0u, [&](Run run) {
#pragma unroll 1
        for (u32 part = count_parts(buckets, run.position) + run.member;
             part < count_parts(buckets, run.position + run.length); part += run.team)
            buckets.parts[first_part + part] = {hot, run.tile,
                                                (part << buckets.part_bits) - run.position};
    });
}

// Lists the entries of the block's own bucket, and finds their span. False if it is hot.
inline bool collect(const buckets_argument &buckets, sort_state *state, Span *span) {
    *span = for_each_run(buckets, blockIdx.x, 0, ~0u,
                         [&](Run run) { list_addresses(buckets, run, 0, buckets.hot_limit); });
    if (blockIdx.x == buckets.count - 1 && threadIdx.x == 0)
        state->kept = span->begin + span->count;
    if (span->count > buckets.hot_limit)
        leave_to_parts(buckets, state, *span);
    return span->count <= buckets.hot_limit;
}

// Making one lists its entries.
struct Part {
    hot_bucket hot;
    Span span; // as many positions of its bucket, though the entries belong anywhere in that

    Part(const buckets_argument &buckets, u32 number) {
        bucket_part part = buckets.parts[number];
        hot = buckets.hot[part.hot];
        u32 earlier = (number - hot.first_part) << buckets.part_bits;
        span = {hot.begin + earlier, lesser(hot.count - earlier, 1u << buckets.part_bits)};
        for_each_run(buckets, hot.bucket, part.tile, part.skip + span.count,
                     [&](Run run) { list_addresses(buckets, run, part.skip, span.count); });
    }
};
