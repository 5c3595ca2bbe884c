// A block that has sorted a bucket reduces it at once, while other blocks are sorting theirs. The
// groups never reach global memory.
#pragma once

#include "bucket/bucket.cuh"
#include "grouped/join.cuh"
#include "grouped/reducer.cuh"

struct ListedOrder {
    u32 begin;

    Key entry(Key position) const { return listed()[position - begin]; }
};

// Of the `count` entries that are listed. `rows` has an item for each pack, where the reducer's
// items may stand for several.
template <class Source>
void reduce_bucket(const Reducer<ListedOrder> &reducer, const Walk<SLICE_RANK + 1> &rows,
                   const buckets_argument &buckets, const groups_argument &lists, Source source,
                   u32 count) {
    constexpr u32 ROOM = 2 * MOST_IN_BUCKET / RUN;
    __shared__ u32 offsets[MOST_BUCKETS + 1], piece_counts[LISTED_LEVELS];
    __shared__ Piece pieces[ROOM + ROOM / 2]; // level 1 has at most one for each run
    if (threadIdx.x < LISTED_LEVELS)
        piece_counts[threadIdx.x] = 0;
    u32 begin = reducer.order.begin;
    Bounds bounds(buckets, lists, blockIdx.x, offsets);
    Bucket(source, count, bounds, begin).list([](u32 entry, u32) { return entry; });
    PieceLists long_groups = {pieces, piece_counts, ROOM};
    if (!takes_last && count > RUN)
        bounds.list_pieces(long_groups, begin, begin + count);

    for (Count item = threadIdx.x; item < bounds.places * reducer.row_threads();
         item += blockDim.x) {
        At at = reducer.items.locate(item);
        reducer.reduce_group({bounds.first_key + u32(at.key), offsets[at.key], offsets[at.key + 1]},
                             at);
    }
    if constexpr (!takes_last) {
        block_sync();
        reducer.reduce_pieces(long_groups, threadIdx.x, blockDim.x);
        block_sync();
        join_pieces<IN_FLIGHT>(reducer.operands, reducer.destinations, rows, reducer.partials,
                               long_groups, threadIdx.x, blockDim.x);
    }
}
