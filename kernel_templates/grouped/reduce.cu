// Reduces each short group into its cell, and each piece of a long one into a partial total for
// grouped/join.cu.
#include "grouped/reducer.cuh"

// With offsets, a slot is a destination. Without, it is a sorted position, which stands for its
// group if it is the first there, or for assign the last. A long group's end may be cut short.
inline Group group_in_slot(const groups_argument &lists, const Groups &groups, Key slot) {
    if (const Key *offsets = (const Key *)lists.offsets)
        return {slot, load_constant(offsets + slot), load_constant(offsets + slot + 1)};
    Key key = groups.key(slot);
    if (key == NO_KEY || groups.key(takes_last ? slot + 1 : slot - 1) == key)
        return {0, 0, 0};
    if (takes_last || groups.key(slot + 1) != key)
        return {key, slot, slot + 1};
    return {key, slot, groups.search({key + 1, slot + 2, slot + RUN + 1})};
}

// After bucket/reduce.cu, only the places of the hot buckets are left to be slots.
inline Key hot_destination(const buckets_argument &buckets, u32 slot) {
    u32 hot = slot / buckets.places;
    return (buckets.hot[hot].bucket - hot) * buckets.places + slot;
}

// The first `piece_blocks` blocks loop over the pieces, whose number only the device knows. With a
// source they then take slots like the rest; without, there are no registers to spare for that.
extern "C" __global__ void __launch_bounds__(THREADS, blocks_for(is_lean ? 1536 : 1024, THREADS))
    KERNEL(Operands operands, groups_argument lists, Walk<DESTINATION_RANK> destinations,
           Walk<SLICE_RANK + 1> piece_items, Partials partials, Walk<ENTRY_RANK> entries,
           const Link *links, Walk<SLICE_RANK + 1> slot_items, u64 slot_item_count,
           u32 piece_blocks, buckets_argument buckets) {
    Reducer<Groups> reducer = {operands, destinations, piece_items,  partials,
                               entries,  links,        Groups(lists)};
    if (!takes_last && blockIdx.x < piece_blocks) {
        reducer.reduce_pieces(pieces_of(lists), blockIdx.x * THREADS + threadIdx.x,
                              piece_blocks * THREADS);
        if (!has_source)
            return;
    }

    u32 busy = has_source ? 0 : piece_blocks;
    Count item = Count(blockIdx.x - busy) * THREADS + threadIdx.x;
    if (!buckets.hot) {
        At at = slot_items.locate(item);
        if (item < slot_item_count)
            reducer.reduce_group(group_in_slot(lists, reducer.order, Key(at.key)), at);
        return;
    }
    Count item_count = lists.state->hot_count * buckets.places * reducer.row_threads();
    for (; item < item_count; item += (gridDim.x - busy) * THREADS) {
        At at = slot_items.locate(item);
        if (Key key = hot_destination(buckets, u32(at.key)); key < lists.destinations)
            reducer.reduce_group(group_in_slot(lists, reducer.order, key), at);
    }
}
