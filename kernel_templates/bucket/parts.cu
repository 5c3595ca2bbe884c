// Writes the groups of the hot buckets, which many blocks share. They count each part's entries by
// destination, add up the counts of each bucket's parts, and then put the entries in place.
#include "bucket/collect.cuh"

inline Bounds bounds_in_memory(const buckets_argument &buckets, const groups_argument &lists,
                               u32 bucket) {
    return {buckets, lists, bucket, (Key *)lists.offsets + bucket * buckets.places};
}

// Replaces a column's counts by the sums of those above them, and returns the sum of all.
inline u32 add_up_column(u32 *column, u32 rows, u32 stride) {
    constexpr u32 AT_ONCE = 16;
    u32 sum = 0;
    for (u32 first = 0; first < rows; first += AT_ONCE) {
        u32 counts[AT_ONCE];
#pragma unroll
        for (u32 k = 0; k < AT_ONCE; k++)
            counts[k] = column[lesser(first + k, rows - 1) * stride];
#pragma unroll
        for (u32 k = 0; k < AT_ONCE && first + k < rows; k++) {
            column[(first + k) * stride] = sum;
            sum += counts[k];
        }
    }
    return sum;
}

inline void add_up(const buckets_argument &buckets, const groups_argument &lists, hot_bucket hot) {
    Bounds bounds = bounds_in_memory(buckets, lists, hot.bucket);
    u32 *counts = buckets.part_counts + hot.first_part * buckets.places;
    for (u32 first = 0, begin = hot.begin, all; first <= bounds.places;
         first += blockDim.x, begin += all) {
        u32 place = first + threadIdx.x, parts = count_parts(buckets, hot.count);
        u32 size = place < bounds.places ? add_up_column(counts + place, parts, buckets.places) : 0;
        u32 offset = begin + sum_before(size, &all);
        if (place <= bounds.places)
            bounds.offsets[place] = offset;
    }
}

// `tallies` has a word for each place.
inline void count(const buckets_argument &buckets, u32 number, u32 *tallies) {
    Part part(buckets, number);
    for (u32 place = threadIdx.x; place < buckets.places; place += blockDim.x)
        tallies[place] = 0;
    block_sync();
    for (u32 first = threadIdx.x; first < part.span.count; first += IN_FLIGHT * blockDim.x) {
        u32 words[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            words[k] = FromTiles{buckets}.word(
                listed()[lesser(first + k * blockDim.x, part.span.count - 1)]);
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            if (first + k * blockDim.x < part.span.count)
                atomic_add(&tallies[words[k] >> SPLIT_TILE_BITS], 1u);
    }
    block_sync();
    for (u32 place = threadIdx.x; place < buckets.places; place += blockDim.x)
        buckets.part_counts[number * buckets.places + place] = tallies[place];
}

inline void put_in_place(const buckets_argument &buckets, const groups_argument &lists, u32 number,
                         u32 *offsets) {
    Part part(buckets, number);
    Bounds own(buckets, lists, part.hot.bucket, offsets),
        whole = bounds_in_memory(buckets, lists, part.hot.bucket);
    Bucket bucket(FromTiles{buckets}, part.span.count, own, 0);
    // From a position in the part to that among all entries.
    for (u32 place = threadIdx.x; place < own.places; place += blockDim.x)
        offsets[place] = whole.offsets[place] +
                         buckets.part_counts[number * buckets.places + place] - offsets[place];
    block_sync();
    bucket.for_each([&](u32 entry, u32 place, u32 position) {
        ((Key *)lists.sorted.order)[offsets[place] + position] = entry;
        if (lists.sorted.keys)
            ((Key *)lists.sorted.keys)[offsets[place] + position] = own.first_key + place;
    });
    whole.list_pieces(pieces_of(lists), part.span.begin, part.span.begin + part.span.count);
}

extern "C" __global__ void __launch_bounds__(MOST_BUCKET_THREADS, 1)
    KERNEL(phases_argument phases, buckets_argument buckets, groups_argument lists) {
    __shared__ u32 for_each_place[MOST_BUCKETS + 1];
    const sort_state &state = *lists.state;
    // The order of prepared groups ends in NO_KEY. No earlier kernel knew from where.
    for (u64 position = state.kept + blockIdx.x * blockDim.x + threadIdx.x;
         phases.first == 0 && position < lists.order_room; position += gridDim.x * blockDim.x)
        ((Key *)lists.sorted.order)[position] = NO_KEY;
    if (state.hot_count == 0)
        return;

    auto each_of = [&](u32 all, auto visit) {
        return [=] {
            for (u32 i = blockIdx.x; i < all; i += gridDim.x)
                visit(i);
        };
    };
    run_phases(
        phases, each_of(state.part_count, [&](u32 i) { count(buckets, i, for_each_place); }),
        each_of(state.hot_count, [&](u32 i) { add_up(buckets, lists, buckets.hot[i]); }),
        each_of(state.part_count, [&](u32 i) { put_in_place(buckets, lists, i, for_each_place); }));
}
