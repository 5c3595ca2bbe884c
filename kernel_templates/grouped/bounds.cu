// Finds where groups begin, and cuts the long ones into pieces. The blocks split into three roles;
// the two that search come first, so that the one that streams hides their latency. Where pieces
// are too many for that, they get a second launch, and look their groups up.
#include "grouped/pieces.cuh"

// The piece whose partial total is `row`, if there is one. `offsets` may be NULL.
inline Piece find_piece(const Groups &groups, const Key *offsets, Key row) {
    Key window = row / 2 * RUN;
    bool is_first = row % 2;
    Key inside = position_in_row(row);
    Key key = groups.key(inside);
    bool began_earlier = groups.key(window - 1) == key;
    bool may_be_long =
        (groups.key(inside - RUN / 2) == key) | (groups.key(inside + RUN / 2) == key);
    if (key == NO_KEY || began_earlier == is_first || !may_be_long)
        return {};

    // The two searches take turns, so that their loads overlap.
    Search begin = {key, is_first ? window : 0, inside};
    Search end = {key + 1, inside, groups.kept};
    if (offsets) {
        begin.low = begin.high = offsets[key];
        end.low = end.high = offsets[key + 1];
    }
    while (begin.low < begin.high || end.low < end.high) {
        Key seen[] = {groups.key(begin.middle()), groups.key(end.middle())};
        begin.narrow(seen[0]);
        end.narrow(seen[1]);
    }
    return piece_in_row(row, key, begin.low, end.low);
}

// Writes the offsets of a chunk of destinations, if no entry goes to any of them.
inline void bound_empty_chunk(const groups_argument &lists, const Groups &groups, u64 chunk) {
    u64 first = chunk * OFFSET_CHUNK;
    u64 end = lesser(first + OFFSET_CHUNK, lists.destinations + 1);
    if (first >= end)
        return;
    Key position = groups.search({Key(first), 0, groups.kept});
    if (groups.key(position) >= end)
        for (u64 destination = first; destination < end; destination++)
            ((Key *)lists.offsets)[destination] = position;
}

// Writes the offsets between two neighbouring keys, as far as they share a chunk with either.
inline void bound_gap(const groups_argument &lists, Key before, Key after, Key position) {
    Key *offsets = (Key *)lists.offsets;
    Key last = lesser(after, Key(lists.destinations));
    Key next = before + 1; // 0 if there is no key before
#pragma unroll 1
    for (; next <= last && next % OFFSET_CHUNK; next++)
        offsets[next] = position;
    if (after == NO_KEY)
        return;
#pragma unroll 1
    for (next = greater(next, after / OFFSET_CHUNK * OFFSET_CHUNK); next <= after; next++)
        offsets[next] = position;
}

extern "C" __global__ void __launch_bounds__(SORT_THREADS)
    KERNEL(groups_argument lists, u32 piece_blocks, u32 chunk_blocks, const Key *finished_offsets) {
    Groups groups(lists);
    u32 block = blockIdx.x;
    if (block < piece_blocks)
        return list_piece(pieces_of(lists), find_piece(groups, finished_offsets,
                                                       Key(block) * SORT_THREADS + threadIdx.x));
    block -= piece_blocks;
    if (block < chunk_blocks)
        return bound_empty_chunk(lists, groups, u64(block) * SORT_THREADS + threadIdx.x);
    block -= chunk_blocks;

    auto position = [&](int k) {
        return (Key(block) * KEYS_PER_THREAD + k) * SORT_THREADS + threadIdx.x;
    };
    Key before[KEYS_PER_THREAD];
    Key after[KEYS_PER_THREAD];
#pragma unroll
    for (int k = 0; k < KEYS_PER_THREAD; k++) {
        before[k] = groups.key(position(k) - 1);
        after[k] = groups.key(position(k));
    }
#pragma unroll
    for (int k = 0; k < KEYS_PER_THREAD; k++) {
        if (after[k] == before[k] + 1)
            ((Key *)lists.offsets)[after[k]] = position(k);
        else if (after[k] != before[k])
            bound_gap(lists, before[k], after[k], position(k));
        if (position(k) >= groups.kept && position(k) < lists.order_room)
            ((Key *)lists.sorted.order)[position(k)] = NO_KEY;
    }
}
