// One level of the tree over a long group: joins up to 64 partial totals into the first of them,
// or into the cell if they are all that the group has.
#include "groups.cuh"
#include "total.cuh"

extern "C" __global__ void __launch_bounds__(JOIN_THREADS)
    KERNEL(Tensors tensors, groups_argument lists, Walk<DESTINATION_RANK> destinations,
           Walk<SLICE_RANK + 1> piece_items, Total *partials, u64 row_packs, int level) {
    int unit_bits = RUN_BITS * level;
    Count item_count = lists.state->piece_count[level] * Count(row_packs);
    for (Count item = blockIdx.x * JOIN_THREADS + threadIdx.x; item < item_count;
         item += gridDim.x * JOIN_THREADS) {
        At at = piece_items.locate(item);
        Piece piece = pieces_at(lists, level)[at.key];
        auto part = [&](u32 i) {
            return partials +
                   partial_row(piece, piece.start + (Key(i) << unit_bits)) * Count(row_packs) +
                   at.pack;
        };
        Key parts_left = ((piece.group_end - piece.start - 1) >> unit_bits) + 1;

        // Few threads have work here, so each keeps more loads in flight than usual.
        Accumulator accumulator;
        accumulator.add_run<sizeof(Total) <= 16   ? 16
                            : sizeof(Total) <= 32 ? 8
                                                  : 2>(u32(lesser(parts_left, Key(RUN))), part,
                                                       [](const Total *total) { return *total; });
        if (piece.start != piece.group_begin || parts_left > RUN) {
            *part(0) = accumulator.total;
            continue;
        }
        At cell = at + destinations.locate(Count(piece.key));
        tensors.write(cell.out,
                      finished(tensors, accumulator.total, piece.group_end - piece.group_begin));
    }
}
