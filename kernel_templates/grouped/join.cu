// The tree over each long group. A thread joins up to 64 partial totals into the first of them. The
// last of 64 such threads to finish joins their results in turn, and so on up to the cell.
#include "grouped/partials.cuh"

// Few threads have work here, so each keeps more loads in flight than usual.
constexpr int WIDTH = has_arg || sizeof(Total) > 32 ? 4 : sizeof(Total) > 16 ? 8 : 16;

extern "C" __global__ void __launch_bounds__(JOIN_THREADS, blocks_for(512, JOIN_THREADS))
    KERNEL(Operands operands, groups_argument lists, Walk<DESTINATION_RANK> destinations,
           Walk<SLICE_RANK + 1> piece_items, Partials partials) {
    Count item_count = lists.state->piece_count[1] * Count(partials.row_packs);
    for (Count item = blockIdx.x * JOIN_THREADS + threadIdx.x; item < item_count;
         item += gridDim.x * JOIN_THREADS) {
        At at = piece_items.locate(item);
        Piece piece = pieces_at(lists, 1)[at.key];
        int level = 1;
        do {
            auto part = [&](u32 i) {
                return partials.slot(piece, piece.start + (Key(i) << RUN_BITS * level), at);
            };
            Accumulator accumulator;
            accumulator.add_run<WIDTH>(piece.part_count(level), part,
                                       [&](Count slot) { return partials.load(slot); });
            if (piece.is_whole(level)) {
                store_cell<ONCE>(operands, at + destinations.locate(Count(piece.key)), accumulator,
                                 piece.group_end - piece.group_begin);
                break;
            }
            partials.store(part(0), accumulator);
            piece = piece.raised_to(++level);
        } while (partials.completes(piece, level, at));
    }
}
