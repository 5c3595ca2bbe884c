// Reduces the groups that bucket/parts.cu has written. It leaves the long ones to grouped/join.cu.
#include "grouped/reducer.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, blocks_for(is_lean ? 1536 : 1024, THREADS))
    KERNEL(Operands operands, groups_argument lists, Walk<DESTINATION_RANK> destinations,
           Walk<SLICE_RANK + 1> items, Partials partials, Walk<ENTRY_RANK> entries,
           const Link *links, buckets_argument buckets) {
    Reducer<Groups> reducer = {operands, destinations, items,        partials,
                               entries,  links,        Groups(lists)};
    Count first = blockIdx.x * THREADS + threadIdx.x, stride = gridDim.x * THREADS;
    reducer.reduce_pieces(pieces_of(lists), first, stride);

    const Key *offsets = (const Key *)lists.offsets;
    Count item_count = lists.state->hot_count * buckets.places * reducer.row_threads();
    for (Count item = first; item < item_count; item += stride) {
        At at = items.locate(item);
        u32 slot = u32(at.key), hot = slot / buckets.places;
        Key key = (buckets.hot[hot].bucket - hot) * buckets.places + slot;
        if (key < lists.destinations)
            reducer.reduce_group({key, offsets[key], offsets[key + 1]}, at);
    }
}
