// Checks the caller's offsets, copies them as keys, and cuts long groups into pieces.
#include "access/offsets.cuh"
#include "grouped/pieces.cuh"

extern "C" __global__ void __launch_bounds__(SORT_THREADS)
    KERNEL(Offsets offsets, groups_argument lists, u32 piece_blocks) {
    if (blockIdx.x < piece_blocks) {
        Key row = Key(blockIdx.x) * SORT_THREADS + threadIdx.x;
        Count place = offsets.place_of(position_in_row(row), lists.destinations);
        if (place == SKIPPED)
            return list_piece(pieces_of(lists), Piece());
        Key begin = Key(offsets.clamped(place)), end = Key(offsets.clamped(place + 1));
        return list_piece(pieces_of(lists), piece_in_row(row, Key(place), begin, end));
    }

    u64 place = u64(blockIdx.x - piece_blocks) * SORT_THREADS + threadIdx.x;
    if (place > lists.destinations)
        return;
    ((Key *)lists.offsets)[place] = Key(offsets.clamped(place));
    offsets.check(place);
}
