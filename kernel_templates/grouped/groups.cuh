// Reading sorted pairs. A group is all the entries of one destination.
#pragma once

#include "sort/sort.cuh"

constexpr u64 span_of(int level) { return u64(RUN) << RUN_BITS * level; }

// Up to span_of(level) sorted entries of a group that has more than 64. Above level 0, its parts
// are the pieces of the level below.
struct alignas(16) Piece {
    Key key, start, group_begin, group_end;

    bool is_long() const { return group_end - group_begin > RUN; }
    bool is_whole(int level) const { return group_end - group_begin <= span_of(level); }
    bool starts_at(int level) const { return raised_to(level).start == start; }

    u32 part_count(int level) const {
        return u32(lesser((u64(group_end - start - 1) >> RUN_BITS * level) + 1, u64(RUN)));
    }

    // The piece of a higher level that holds this one.
    Piece raised_to(int level) const {
        return {key, start - Key((start - group_begin) & (span_of(level) - 1)), group_begin,
                group_end};
    }
};

static_assert(sizeof(Piece) == PIECE_KEYS * sizeof(Key));

// A list for each of the LISTED_LEVELS.
struct PieceLists {
    Piece *pieces;
    u32 *counts;
    u64 room; // of each

    Piece *at(int level) const { return pieces + level * room; }
};

inline PieceLists pieces_of(const groups_argument &groups) {
    return {(Piece *)groups.pieces, groups.state->piece_count, groups.pieces_per_level};
}

// A binary search for the first position in [low, high] whose key is at least `wanted`.
struct Search {
    Key wanted, low, high;

    Key middle() const { return low + (high - low) / 2; }

    void narrow(Key key_in_middle) {
        if (key_in_middle >= wanted)
            high = middle();
        else
            low = lesser(middle() + 1, high);
    }
};

struct Groups {
    const Key *keys;
    const Key *order; // NULL if the entries were in order already
    Key kept;

    explicit Groups(const groups_argument &groups) {
        bool was_sorted = load_constant(&groups.state->needs_sort);
        keys = (const Key *)(was_sorted ? groups.sorted.keys : groups.unsorted_keys);
        order = was_sorted ? (const Key *)groups.sorted.order : nullptr;
        kept = Key(load_constant(&groups.state->kept));
    }

    // NO_KEY beyond either end.
    Key key(Key position) const {
        return position < kept ? load_constant(keys + position) : NO_KEY;
    }
    Key entry(Key position) const { return order ? load_constant(order + position) : position; }

    Key search(Search search) const {
        while (search.low < search.high)
            search.narrow(key(search.middle()));
        return search.low;
    }
};

// Where the total of the piece at `start` is kept. At most two pieces start in any aligned run of
// positions: one of a group that began earlier, and the first of a later group.
inline Key partial_row(const Piece &of, Key start) {
    return start / RUN * 2 + (start == of.group_begin);
}
