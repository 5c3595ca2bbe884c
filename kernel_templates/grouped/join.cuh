// The tree over each long group. A thread joins up to 64 partial totals into the first of them. The
// last of 64 such threads to finish joins their results in turn, and so on up to the cell.
#pragma once

#include "grouped/partials.cuh"

// The thread takes every `stride`-th item from `first` on, with `Width` loads in flight.
template <int Width>
void join_pieces(const Operands &operands, const Walk<DESTINATION_RANK> &destinations,
                 const Walk<SLICE_RANK + 1> &items, const Partials &partials, PieceLists lists,
                 Count first, Count stride) {
    Count item_count = lists.counts[1] * Count(partials.row_packs);
    for (Count item = first; item < item_count; item += stride) {
        At at = items.locate(item);
        Piece piece = lists.at(1)[at.key];
        int level = 1;
        do {
            auto part = [&](u32 i) {
                return partials.slot(piece, piece.start + (Key(i) << RUN_BITS * level), at);
            };
            Accumulator accumulator;
            accumulator.add_run<Width>(piece.part_count(level), part,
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
