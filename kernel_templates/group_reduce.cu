// Reduces each group of up to 64 entries into its cell, and each piece of a longer group into a
// partial total for group_join.cu. A thread takes one pack, and goes through the entries in order.
#include "groups.cuh"
#include "total.cuh"

struct Sources {
    const Tensors &tensors;
    const Walk<ENTRY_RANK> &entries;
    Groups groups;

    void add_to(Accumulator &accumulator, At cell, Key start, u32 count) const {
        accumulator.add_run(
            count, [&](u32 i) { return groups.entry(start + i); },
            [&](Key entry) {
                return tensors.look_up_update(cell.updates + entries.locate(Count(entry)).updates);
            });
    }
};

struct Group {
    Key key, begin, end;
};

// With offsets, a slot is a destination. Without, it is a sorted position, which stands for its
// group if it is the first there, or for assign the last. A long group's end may be cut short.
inline Group group_in_slot(const groups_argument &lists, const Groups &groups, Key slot) {
    if (const Key *offsets = (const Key *)lists.offsets)
        return {slot, load_constant(offsets + slot), load_constant(offsets + slot + 1)};
    Key key = groups.key(slot);
    if (key == NO_KEY || groups.key(assigns ? slot + 1 : slot - 1) == key)
        return {0, 0, 0};
    if (assigns || groups.key(slot + 1) != key)
        return {key, slot, slot + 1};
    return {key, slot, groups.search({key + 1, slot + 2, slot + RUN + 1})};
}

// The first `piece_blocks` blocks loop over the pieces, whose number only the device knows.
extern "C" __global__ void __launch_bounds__(THREADS,
                                             blocks_for(sizeof(Total) <= 32 ? 1536 : 1024, THREADS))
    KERNEL(Tensors tensors, groups_argument lists, Walk<ENTRY_RANK> entries,
           Walk<DESTINATION_RANK> destinations, Walk<SLICE_RANK + 1> piece_items, Total *partials,
           u64 row_packs, Walk<SLICE_RANK + 1> slot_items, u64 slot_item_count, u32 piece_blocks) {
    Sources sources = {tensors, entries, Groups(lists)};

    if (!assigns && blockIdx.x < piece_blocks) {
        Count item_count = lists.state->piece_count[0] * Count(row_packs);
        for (Count item = blockIdx.x * THREADS + threadIdx.x; item < item_count;
             item += piece_blocks * THREADS) {
            At at = piece_items.locate(item);
            Piece piece = pieces_at(lists, 0)[at.key];
            At cell = at + destinations.locate(Count(piece.key));
            Accumulator accumulator =
                piece.start == piece.group_begin ? begin_cell(tensors, cell) : Accumulator();
            sources.add_to(accumulator, cell, piece.start,
                           u32(lesser(piece.group_end - piece.start, Key(RUN))));
            partials[partial_row(piece, piece.start) * Count(row_packs) + at.pack] =
                accumulator.total;
        }
        return;
    }

    Count item = Count(blockIdx.x - piece_blocks) * THREADS + threadIdx.x;
    if (item >= slot_item_count)
        return;
    At at = slot_items.locate(item);
    Group group = group_in_slot(lists, sources.groups, Key(at.key));
    At cell = at + destinations.locate(Count(group.key));
    if (group.begin == group.end)
        return tensors.leave(cell.out, cell.data);
    if (assigns)
        group.begin = group.end - 1;
    if (group.end - group.begin > RUN)
        return;
    Accumulator accumulator = begin_cell(tensors, cell);
    sources.add_to(accumulator, cell, group.begin, u32(group.end - group.begin));
    tensors.write(cell.out, finished(tensors, accumulator.total, group.end - group.begin));
}
