// One level of the tree over a long group: joins up to 64 partial totals into the first of them,
// or into the cell if they are all that the group has.
#include "group_cell.cuh"

// Few threads have work here, so each keeps more loads in flight than usual.
constexpr int WIDTH = HAS_ARG || sizeof(Total) > 32 ? 4 : sizeof(Total) > 16 ? 8 : 16;

extern "C" __global__ void __launch_bounds__(JOIN_THREADS, blocks_for(512, JOIN_THREADS))
    KERNEL(Tensors tensors, groups_argument lists, Walk<DESTINATION_RANK> destinations,
           Walk<SLICE_RANK + 1> piece_items, Partials partials, tallies_argument tallies,
           int level) {
    int unit_bits = RUN_BITS * level;
    Count item_count = lists.state->piece_count[level] * Count(partials.row_packs);
    for (Count item = blockIdx.x * JOIN_THREADS + threadIdx.x; item < item_count;
         item += gridDim.x * JOIN_THREADS) {
        At at = piece_items.locate(item);
        Piece piece = pieces_at(lists, level)[at.key];
        auto part = [&](u32 i) {
            return partials.slot(piece, piece.start + (Key(i) << unit_bits), at);
        };
        Key parts_left = ((piece.group_end - piece.start - 1) >> unit_bits) + 1;

        Accumulator accumulator;
        accumulator.add_run<WIDTH>(u32(lesser(parts_left, Key(RUN))), part,
                                   [&](Count slot) { return partials.load(slot); });
        if (piece.start != piece.group_begin || parts_left > RUN)
            partials.store(part(0), accumulator);
        else
            finish_group(tensors, tallies, at + destinations.locate(Count(piece.key)), accumulator,
                         piece.group_end - piece.group_begin);
    }
}
