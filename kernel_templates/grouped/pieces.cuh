// Listing the pieces of long groups. A thread stands for one row of partial totals.
#pragma once

#include "grouped/groups.cuh"

// A position that the row's piece, if it has one, is sure to share a group with.
inline Key position_in_row(Key row) { return row / 2 * RUN + (row % 2 ? RUN - 1 : 0); }

// The row's piece of the group that holds that position, or one of no entries.
inline Piece piece_in_row(Key row, Key key, Key begin, Key end) {
    Key window = row / 2 * RUN;
    bool is_first = row % 2;
    Key start = is_first ? begin : window + (begin - window) % RUN;
    bool exists = is_first == (begin >= window) && start < end && end - begin > RUN;
    return exists ? Piece{key, start, begin, end} : Piece();
}

// Lists a piece at each level where it starts one. A warp reserves room for all its lanes at once.
inline void list_piece(const PieceLists &lists, Piece piece) {
#pragma unroll 1
    for (int level = 0; level < LISTED_LEVELS; level++) {
        bool starts = piece.is_long() && piece.starts_at(level);
        u32 starters = warp_ballot(starts);
        if (!starters)
            return;
        u32 first = lane_id() ? 0 : atomic_add(&lists.counts[level], u32(count_ones(starters)));
        first = from_lane(first, 0);
        if (starts)
            lists.at(level)[first + count_ones(starters & lower_lanes())] = piece;
    }
}
