// Each block collects a bucket from the tiles and reduces it, unless it is hot.
#include "bucket/collect.cuh"
#include "bucket/reduce.cuh"

extern "C" __global__ void __launch_bounds__(MOST_BUCKET_THREADS, 1)
    KERNEL(Operands operands, groups_argument lists, Walk<DESTINATION_RANK> destinations,
           Walk<SLICE_RANK + 1> items, Partials partials, Walk<ENTRY_RANK> entries,
           const Link *links, Walk<SLICE_RANK + 1> rows, buckets_argument buckets) {
    Span span;
    if (collect(buckets, lists.state, &span))
        reduce_bucket({operands, destinations, items, partials, entries, links, {span.begin}}, rows,
                      buckets, lists, FromTiles{buckets}, span.count);
}
