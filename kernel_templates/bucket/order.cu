// Each block writes the groups of a bucket, unless that is hot.
#include "bucket/collect.cuh"

inline void write_listed(void *to, Span span) {
    for (u32 i = threadIdx.x; i < span.count; i += blockDim.x)
        ((Key *)to)[span.begin + i] = listed()[i];
}

extern "C" __global__ void __launch_bounds__(MOST_BUCKET_THREADS, 1)
    KERNEL(buckets_argument buckets, groups_argument lists) {
    __shared__ u32 offsets[MOST_BUCKETS + 1];
    Span span;
    if (!collect(buckets, lists.state, &span))
        return;
    Bounds bounds(buckets, lists, blockIdx.x, offsets);
    Bucket bucket(FromTiles{buckets}, span.count, bounds, span.begin);
    bucket.list([](u32 entry, u32) { return entry; });
    write_listed(lists.sorted.order, span);
    if (lists.sorted.keys) {
        block_sync();
        bucket.list([&](u32, u32 place) { return bounds.first_key + place; });
        write_listed(lists.sorted.keys, span);
    }
    for (u32 place = threadIdx.x; place <= bounds.places; place += blockDim.x)
        ((Key *)lists.offsets)[bounds.first_key + place] = offsets[place];
    bounds.list_pieces(pieces_of(lists), span.begin, span.begin + span.count);
}
