// Each block finds a bucket's entries and sorts them. Unless it is hot, it then reduces them, while
// other blocks are sorting theirs. The groups never reach global memory.
#include "bucket/collect.cuh"
#include "bucket/pick.cuh"
#include "grouped/join.cuh"
#include "grouped/reducer.cuh"

// Entries that were picked are listed as words already.
struct Listed {
    FromTiles tiles;

    bool was_split() const { return tiles.buckets.starts; }
    u32 word(u32 own) const { return was_split() ? tiles.word(own) : own; }
    u32 entry(u32 own, u32 word) const {
        return was_split() ? tiles.entry(own, word) : word & IN_TILE;
    }
};

struct ListedOrder {
    u32 begin;

    Key entry(Key position) const { return listed()[position - begin]; }
};

// Of the `count` entries that are listed. `rows` has an item for each pack, where the reducer's
// items may stand for several.
inline void reduce_bucket(const Reducer<ListedOrder> &reducer, const Walk<SLICE_RANK + 1> &rows,
                          const buckets_argument &buckets, const groups_argument &lists,
                          u32 count) {
    constexpr u32 ROOM = 2 * MOST_IN_BUCKET / RUN;
    __shared__ u32 offsets[MOST_BUCKETS + 1], piece_counts[LISTED_LEVELS];
    __shared__ Piece pieces[ROOM + ROOM / 2]; // level 1 has at most one for each run
    if (threadIdx.x < LISTED_LEVELS)
        piece_counts[threadIdx.x] = 0;
    u32 begin = reducer.order.begin;
    Bounds bounds(buckets, lists, blockIdx.x, offsets);
    Bucket(Listed{{buckets}}, count, bounds, begin).list([](u32 entry, u32) { return entry; });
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

extern "C" __global__ void __launch_bounds__(MOST_BUCKET_THREADS, 1)
    KERNEL(Operands operands, groups_argument lists, Walk<DESTINATION_RANK> destinations,
           Walk<SLICE_RANK + 1> items, Partials partials, Walk<ENTRY_RANK> entries,
           const Link *links, Walk<SLICE_RANK + 1> rows, buckets_argument buckets,
           IndexOf<INDEX, COMPONENTS, false> index) {
    Span span;
    if (!buckets.starts)
        span = pick(buckets, index, entries);
    else if (!collect(buckets, lists.state, &span))
        return;
    reduce_bucket({operands, destinations, items, partials, entries, links, {span.begin}}, rows,
                  buckets, lists, span.count);
}
